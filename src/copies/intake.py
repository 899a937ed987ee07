"""Whether a library holds some files already. Nothing is added to it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..core.files import Location, Locations, as_paths
from ..library.comparisons import DEFAULT_MIN_SCORE, Segment
from ..library.damage import refuse_damage, warn_of_unread
from ..library.decisions import Decisions, Subject
from ..library.encoder import Encoder
from ..library.files import FileFacts, StoredFile
from ..library.opening import open_library
from ..library.shortlist import LOOK_ALIKES, Shortlist
from ..library.store import Description, Store
from ..video.batch import Failure, Problem, attempt, each_video
from ..video.folders import videos_in
from ..video.source import Video
from .find import Match
from .lookup import findings_for, nearest_videos


@dataclass(frozen=True)
class CheckedVideo:
    """In each match, `a` is this video and `b` is the library's file.

    Attributes:
        status: `held` if one file of the library has all of its footage and its sound; `partly held` if any has some
            of it, or may have; and otherwise `new`.
    """

    video: Path
    status: str
    matches: list[Match]


@dataclass(frozen=True)
class Intake:
    """`files` describes the library's files that the matches name."""

    videos: list[CheckedVideo]
    failed: list[Problem]
    files: list[FileFacts]


def check_videos(paths: Locations, library: Location) -> Intake:
    """Which of these files, and of the videos in these folders, a library holds. A bad file is passed over."""
    given, videos, failed = videos_in(as_paths(paths)), [], []
    with open_library(Path(library)) as store:
        refuse_damage(store)
        warn_of_unread(store)
        desk = _Desk(store)
        with each_video(given, desk.read, "Checking") as outcomes:
            for path, outcome in outcomes:
                checked = outcome if isinstance(outcome, Failure) else attempt(partial(desk.check, *outcome))
                if isinstance(checked, Failure):
                    failed.append(Problem.of(path, checked))
                else:
                    videos.append(checked)
        named = {match.b for video in videos for match in video.matches}
        return Intake(videos, failed, [file.shown for file in store.files() if file.path in named])


class _Desk:
    def __init__(self, store: Store) -> None:
        self.store, self.encoder = store, Encoder.of(store)
        self.shortlist, self.decisions = Shortlist(store), Decisions(store)
        self.held = {file.digest: file.video for file in store.files()}

    def read(self, video: Video) -> tuple[Video, Description | None]:
        """Runs in several threads. Bytes that are held need no decoding."""
        return video, None if video.digest in self.held else self.encoder.describe(video)

    def check(self, video: Video, description: Description | None) -> CheckedVideo:
        if description is None:
            files = self.store.files(self.held[video.digest])
            return CheckedVideo(video.path, "held", [_identical(video, file) for file in files])
        features, matches, is_held = description.features, [], False
        nearest = nearest_videos(self.store, self.shortlist, features, description.fingerprints, LOOK_ALIKES)
        for stored, finding in findings_for(self.store, video, features, dict(nearest), DEFAULT_MIN_SCORE):
            for file in self.store.files(stored):
                verdict = self.decisions.verdict(Subject.pair(video.digest, file.digest))
                if verdict != "rejected":
                    matches.append(match := Match(video.path, file.path, **vars(finding), decision=verdict))
                    is_held |= _holds_all(match, description, file)
        matches.sort(key=lambda match: (-match.score, match.b))
        return CheckedVideo(video.path, "held" if is_held else "partly held" if matches else "new", matches)


def _identical(video: Video, file: StoredFile) -> Match:
    whole = [Segment(0, file.duration_s, 0, file.duration_s)]
    linked = file.is_unchanged() and video.path.samefile(file.path)
    return Match(video.path, file.path, 1.0, "duplicate", whole, identical=True, linked=linked)


def _holds_all(match: Match, asked: Description, file: StoredFile) -> bool:
    """People delete what is `held`, so any doubt counts against it."""
    lacks_sound = bool(asked.facts.sound) and match.sound is None and not (file.facts and file.facts.sound)
    has_footage = match.kind in ("duplicate", "partial") and not match.only_a
    is_damaged = bool(file.facts and file.facts.damage)
    return has_footage and match.sound != "different" and not (lacks_sound or is_damaged)
