"""Whether a library holds some files already. Nothing is added to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..core.files import Location, Locations, as_paths
from ..core.spans import Span, total_s
from ..library.comparisons import Segment
from ..library.damage import refuse_damage, warn_of_unread
from ..library.files import FileFacts, StoredFile
from ..library.fixity import Condition, condition_of
from ..library.opening import open_library
from ..library.videos import Description
from ..video.batch import Failure, Problem, attempt, each_video
from ..video.folders import videos_in
from ..video.source import Video
from .findings import Timeline
from .lookup import LibraryLookup
from .matches import Match, place_on_disk
from .scores import DEFAULT_MIN_SCORE

SAME_RATE = 0.99  # so that 29.97 frames a second hold 30
SAME_SPEED = 0.95  # a short segment's ends are not exact
UNSAFE = {
    Condition.CHANGED: "has changed since it was indexed",
    Condition.MISSING: "is offline",
    Condition.UNREADABLE: "cannot be read",
}


@dataclass(frozen=True)
class CheckedVideo:
    """A video that was looked up. In each match, `a` is this video and `b` is the library's file.

    Attributes:
        status: `held` if `copy` has all of it and is intact; `partly held` if any file has some of it, or may have;
            and otherwise `new`.
        copy: the library's file that holds it, or comes nearest to that.
        reason: why `copy` does not hold it.
        new: the stretches that no file of the library was shown to have.
    """

    video: Path
    status: str
    matches: list[Match]
    copy: Path | None
    reason: str | None
    new: list[Span]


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

        check = partial(_check, lookup, _Safety(given))
        with each_video(given, read, "Checking") as outcomes:
            for path, outcome in outcomes:
                checked = outcome if isinstance(outcome, Failure) else attempt(partial(check, *outcome))
                if isinstance(checked, Failure):
                    failed.append(Problem.of(path, checked))
                else:
                    videos.append(checked)
    named = {match.b for video in videos for match in video.matches}
    return Intake(videos, failed, [file.shown for file in stored if file.path in named])


class _Safety:
    """Tells whether a library's file would remain, intact, if all the `checked` files were wiped."""

    def __init__(self, checked: Sequence[Path]) -> None:
        self._checked = set(map(place_on_disk, checked))
        self._conditions: dict[Path, Condition] = {}

    def doubt(self, file: StoredFile) -> str | None:
        if place_on_disk(file.path) in self._checked:
            return "is one of the checked files"
        if file.path not in self._conditions:
            self._conditions[file.path] = condition_of(file)
        return UNSAFE.get(self._conditions[file.path])


def _check(lookup: LibraryLookup, safety: _Safety, video: Video, known: Description | int) -> CheckedVideo:
    lacks: list[str | None]
    if isinstance(known, int):
        found = [(file, _identical(video, file)) for file in lookup.store.files.of(known)]
        lacks, new = [None] * len(found), []
    else:
        found = lookup.matches(video, known, DEFAULT_MIN_SCORE)
        lacks = [_lack(file, match, known) for file, match in found]
        new = _new_stretches(known, [match for _, match in found])
    checked = partial(CheckedVideo, video.path, matches=[match for _, match in found], new=new)
    if not found:
        return checked("new", copy=None, reason=None)
    doubts = []
    for file in (file for (file, _), lack in zip(found, lacks, strict=True) if not lack):
        if not (doubt := safety.doubt(file)):
            return checked("held", copy=file.path, reason=None)
        doubts.append((file.path, doubt))
    copy, reason = doubts[0] if doubts else _nearest(found, lacks)
    return checked("partly held", copy=copy, reason=reason)


def _nearest(found: list[tuple[StoredFile, Match]], lacks: list[str | None]) -> tuple[Path, str | None]:
    """The file that lacks the fewest seconds, and what it lacks."""
    (file, _), lack = min(zip(found, lacks, strict=True), key=lambda entry: total_s(entry[0][1].only_a))
    return file.path, lack


def _identical(video: Video, file: StoredFile) -> Match:
    whole = [Segment.whole(file.duration_s)]
    linked = place_on_disk(video.path) == place_on_disk(file.path)
    return Match(video.path, file.path, 1.0, "duplicate", whole, identical=True, linked=linked)


def _is_verified(match: Match) -> bool:
    return match.kind in ("duplicate", "partial")


def _new_stretches(asked: Description, matches: list[Match]) -> list[Span]:
    segments = [segment for match in matches if _is_verified(match) for segment in match.segments]
    timeline = Timeline(asked.info.duration_s, asked.features.blank_spans())
    return timeline.without(Span(each.a_start_s, each.a_end_s) for each in segments)


def _lack(file: StoredFile, match: Match, asked: Description) -> str | None:
    """The first thing that a file lacks of the asked video. People delete what is `held`, so any doubt counts."""
    facts, info = file.facts, asked.info
    lacks = {
        "could not be compared": not _is_verified(match),
        "has only some of the footage": match.only_a,
        "is damaged": facts and facts.damage,
        "has other sound": match.sound == "different",
        "has fewer sound tracks": (facts.sound_tracks if facts else 0) < asked.facts.sound_tracks,
        "was not shown to have the sound": asked.facts.sound and match.sound != "same",
        "is sped up": any(each.speed < SAME_SPEED for each in match.segments),
        "has fewer pixels": file.width * file.height < info.width * info.height,
        "has a lower frame rate": file.fps < SAME_RATE * info.fps,
        "has no HDR": asked.facts.hdr and not (facts and facts.hdr),
    }
    return next((lack for lack, is_so in lacks.items() if is_so), None)
