"""Whether a library holds some files already. Nothing is added to it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..core.files import Location, Locations, as_paths
from ..library.comparisons import Segment
from ..library.damage import refuse_damage, warn_of_unread
from ..library.files import FileFacts, StoredFile
from ..library.opening import open_library
from ..library.videos import Description
from ..video.batch import Failure, Problem, attempt, each_video
from ..video.folders import videos_in
from ..video.source import Video
from .lookup import LibraryLookup
from .matches import Match
from .scores import DEFAULT_MIN_SCORE


@dataclass(frozen=True)
class CheckedVideo:
    """A video that was looked up. In each match, `a` is this video and `b` is the library's file.

    Attributes:
        status: `held` if one file of the library has all of its footage and its sound; `partly held` if any has some
            of it, or may have; and otherwise `new`.
    """

    video: Path
    status: str
    matches: list[Match]


@dataclass(frozen=True)
class Intake:
    """The result of `check`. `files` describes the library's files that the matches name."""

    videos: list[CheckedVideo]
    failed: list[Problem]
    files: list[FileFacts]


def check_videos(paths: Locations, library: Location) -> Intake:
    """Which of these files, and of the videos in these folders, a library holds. A bad file is passed over."""
    given, videos, failed = videos_in(as_paths(paths)), [], []
    with open_library(Path(library)) as store:
        refuse_damage(store)
        warn_of_unread(store)
        lookup, stored = LibraryLookup(store), store.files.all()
        held = {file.digest: file.video for file in stored}

        def read(video: Video) -> tuple[Video, Description | int]:
            """Describe a video, in any thread, or give its number if the library holds its very bytes."""
            return video, held.get(video.digest) or lookup.encoder.describe(video)

        check = partial(_check, lookup)
        with each_video(given, read, "Checking") as outcomes:
            for path, outcome in outcomes:
                checked = outcome if isinstance(outcome, Failure) else attempt(partial(check, *outcome))
                if isinstance(checked, Failure):
                    failed.append(Problem.of(path, checked))
                else:
                    videos.append(checked)
    named = {match.b for video in videos for match in video.matches}
    return Intake(videos, failed, [file.shown for file in stored if file.path in named])


def _check(lookup: LibraryLookup, video: Video, known: Description | int) -> CheckedVideo:
    if isinstance(known, int):
        files = lookup.store.files.of(known)
        return CheckedVideo(video.path, "held", [_identical(video, file) for file in files])
    found = lookup.matches(video, known, DEFAULT_MIN_SCORE)
    is_held = any(_holds_all(match, known, file) for file, match in found)
    status = "held" if is_held else "partly held" if found else "new"
    return CheckedVideo(video.path, status, [match for _, match in found])


def _identical(video: Video, file: StoredFile) -> Match:
    whole = [Segment.whole(file.duration_s)]
    linked = file.is_unchanged() and video.path.samefile(file.path)
    return Match(video.path, file.path, 1.0, "duplicate", whole, identical=True, linked=linked)


def _holds_all(match: Match, asked: Description, file: StoredFile) -> bool:
    """Whether the file has all of the asked video. People delete what is `held`, so any doubt counts against it."""
    lacks_sound = bool(asked.facts.sound) and match.sound is None and not (file.facts and file.facts.sound)
    has_footage = match.kind in ("duplicate", "partial") and not match.only_a
    is_damaged = bool(file.facts and file.facts.damage)
    return has_footage and match.sound != "different" and not (lacks_sound or is_damaged)
