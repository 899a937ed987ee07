"""Working on several videos at once, and passing over the bad ones."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

from ..core.cache.claims import Busy, without_waiting
from ..core.console import messages, progress
from ..core.errors import SetupError, ShotlabError, describe, leave_out
from ..core.threads import map_ahead
from .folders import output_names, videos_in
from .source import Video

Failure = ShotlabError | OSError


@dataclass(frozen=True)
class Problem:
    video: Path
    reason: str

    @classmethod
    def of(cls, video: Path, error: Failure) -> Problem:
        return cls(video, describe(error).removeprefix(f"{video}: "))


@dataclass(frozen=True)
class Results[Result]:
    """A result for each good video, in the order given, and the reason for each bad one.

    Attributes:
        names: a relative path for each file, without a suffix, that tells its outputs from the others'.
    """

    videos: list[Result]
    failed: list[Problem]
    names: dict[Path, str] = field(default_factory=dict, repr=False)


@contextmanager
def each_video[Result](
    files: Sequence[Path], work: Callable[[Video], Result], description: str
) -> Iterator[Iterator[tuple[Path, Result | Failure]]]:
    """Each file with the result of `work` or, if it is bad, its error. They come in order."""
    locks: WeakValueDictionary[str, AbstractContextManager[object]] = WeakValueDictionary()
    finding_lock = Lock()

    def work_on(path: Path) -> Result:
        video = Video.at(path)
        with finding_lock:
            lock = locks.setdefault(video.digest, Lock())
        with lock:  # of two files with one content, the second then finds its results in the cache
            return work(video)

    def outcome_of(path: Path) -> tuple[Path, Result | Failure]:
        return path, attempt(partial(work_on, path))

    def counted() -> Iterator[tuple[Path, Result | Failure]]:
        for done, outcome in enumerate(outcomes, 1):
            yield outcome
            report(done)

    with progress(description, len(files)) as report, map_ahead(outcome_of, files) as outcomes:
        yield counted()


def every_video[Result](
    files: Sequence[Path], work: Callable[[Video], Result], description: str, skip_bad: bool = False
) -> Generator[tuple[Path, Result]]:
    """Each good file with the result of `work`, for making a data set. The bad ones are all named at the end."""
    faults = []
    with each_video(files, work, description) as outcomes:
        for path, outcome in outcomes:
            if isinstance(outcome, Failure):
                faults.append(describe(outcome))
            else:
                yield path, outcome
    if faults:
        messages.print(f"warning: {leave_out(faults, skip_bad, '--skip-bad')}")


def attempt_each[Result](
    jobs: Sequence[Callable[[], Result]], description: str, threads: int = 1
) -> tuple[dict[int, Result], list[str]]:
    """The results of the jobs that succeed, by position, and the different faults of the others.

    A job whose cache entry another process is making is put off to the end, so such processes share the work.
    """

    def unless_busy(job: Callable[[], Result]) -> Result | Failure | Busy:
        try:
            with without_waiting():
                return attempt(job)
        except Busy as busy:
            return busy.with_traceback(None)

    outcomes: dict[int, Result | Failure] = {}
    with progress(description, len(jobs)) as report:
        with map_ahead(unless_busy, jobs, threads) as first_tries:
            for number, outcome in enumerate(first_tries):
                if not isinstance(outcome, Busy):
                    outcomes[number] = outcome
                    report(len(outcomes))
        put_off = [number for number in range(len(jobs)) if number not in outcomes]
        with map_ahead(attempt, [jobs[number] for number in put_off], threads) as second_tries:
            outcomes |= zip(put_off, second_tries, strict=True)
    in_order = sorted(outcomes.items())
    results = {number: outcome for number, outcome in in_order if not isinstance(outcome, Failure)}
    faults = [describe(outcome) for _, outcome in in_order if isinstance(outcome, Failure)]
    return results, list(dict.fromkeys(faults))


def attempt[Result](job: Callable[[], Result]) -> Result | Failure:
    """Run a job, and return its result or its file's fault. A fault that every file would meet is raised."""
    try:
        return job()
    except SetupError:
        raise
    except (ShotlabError, OSError) as error:
        return error.with_traceback(None)  # its frames would keep decoded pictures in memory


def over_videos[Result](
    paths: Sequence[Path], work: Callable[[Video], Result], description: str
) -> Results[Result]:
    """Run `work` on these files and on the videos in these folders, passing over the bad ones."""
    files = videos_in(paths)
    results: Results[Result] = Results([], [], output_names(files, paths))
    with each_video(files, work, description) as outcomes:
        for path, outcome in outcomes:
            if isinstance(outcome, Failure):
                results.failed.append(Problem.of(path, outcome))
            else:
                results.videos.append(outcome)
    return results
