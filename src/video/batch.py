"""Working on several videos at once, and passing over the bad ones."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from ..core.console import progress
from ..core.errors import SetupError, ShotlabError, describe
from ..core.threads import map_ahead
from .folders import output_names, videos_in
from .source import Video

Result = TypeVar("Result")
Failure = ShotlabError | OSError


@dataclass(frozen=True)
class Problem:
    video: Path
    reason: str

    @classmethod
    def of(cls, video: Path, error: Failure) -> "Problem":
        return cls(video, describe(error).removeprefix(f"{video}: "))


@dataclass(frozen=True)
class Results(Generic[Result]):
    """A result for each good video, in the order given, and the reason for each bad one.

    Attributes:
        names: a relative path for each file, without a suffix, that tells its outputs from the others'.
    """

    videos: list[Result]
    failed: list[Problem]
    names: dict[Path, str] = field(default_factory=dict, repr=False)


@contextmanager
def each_video(
    files: Sequence[Path], work: Callable[[Video], Result], description: str
) -> Iterator[Iterator[tuple[Path, Result | Failure]]]:
    """Each file with the result of `work` or, if it is bad, its error. They come in order."""
    locks: WeakValueDictionary[str, AbstractContextManager[object]] = WeakValueDictionary()
    finding_lock = Lock()

    def attempt(path: Path) -> tuple[Path, Result | Failure]:
        try:
            video = Video.at(path)
            with finding_lock:
                lock = locks.setdefault(video.digest, Lock())
            with lock:  # of two files with one content, the second then finds its results in the cache
                return path, work(video)
        except SetupError:
            raise
        except (ShotlabError, OSError) as error:
            return path, error.with_traceback(None)  # its frames would keep decoded pictures in memory

    def counted() -> Iterator[tuple[Path, Result | Failure]]:
        for done, outcome in enumerate(outcomes, 1):
            yield outcome
            report(done)

    with (
        progress(description, len(files)) as report,
        map_ahead(attempt, files) as outcomes,
    ):
        yield counted()


def every_video(
    files: Sequence[Path], work: Callable[[Video], Result], description: str
) -> Generator[Result]:
    """`work` on each file, where all are needed. The first bad one ends it."""
    with each_video(files, work, description) as outcomes:
        for _, outcome in outcomes:
            if isinstance(outcome, ShotlabError | OSError):
                raise outcome
            yield outcome


def over_videos(paths: Sequence[Path], work: Callable[[Video], Result], description: str) -> Results[Result]:
    """`work` on these files, and on the videos in these folders."""
    files = videos_in(paths)
    results: Results[Result] = Results([], [], output_names(files, paths))
    with each_video(files, work, description) as outcomes:
        for path, outcome in outcomes:
            if isinstance(outcome, ShotlabError | OSError):
                results.failed.append(Problem.of(path, outcome))
            else:
                results.videos.append(outcome)
    return results
