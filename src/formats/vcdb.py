"""Which ranges of which videos are copies: VCDB's annotation, and exported review decisions."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ShotlabError
from ..core.files import folded
from ..core.spans import Span
from ..video.folders import SUFFIXES, find_videos
from .labels import TIME, Place, read_fields, read_table

REVIEW_WORDS = {"kind": ("pair", "template"), "decision": ("accepted", "rejected")}
TIME_COLUMNS = ("a_start_s", "a_end_s", "b_start_s", "b_end_s")
LABEL_COLUMNS = ("kind", "decision", "a", "b", *TIME_COLUMNS, "score")


@dataclass(frozen=True)
class VideoSpan(Span):
    video: Path


@dataclass(frozen=True)
class CopiedPair:
    """Two ranges that show the same footage. Both may lie in one video: VCDB has 528 such lines."""

    a: VideoSpan
    b: VideoSpan
    place: Place


@dataclass(frozen=True)
class CopySet:
    """Videos by topic, and their copied ranges. Only videos of one topic may share footage."""

    topics: dict[str, list[Path]]
    pairs: list[CopiedPair]


def read_vcdb(root: Path) -> CopySet:
    """Read the videos in `core_dataset/<topic>/<video>` and the copied ranges in `annotation/<topic>.txt`."""
    files = sorted(path for path in (root / "annotation").glob("[!.]*") if path.suffix.lower() == ".txt")
    if not files or not (root / "core_dataset").is_dir():
        raise ShotlabError(f"{root}: is not in VCDB's layout. Expected annotation/*.txt and core_dataset/.")
    topics = defaultdict(list)
    for video in find_videos([root / "core_dataset"]):
        topics[video.parent.name].append(video.resolve())
    anywhere = {folded(video.name): video for videos in topics.values() for video in videos}
    pairs = []
    for file in files:
        known = anywhere | {folded(video.name): video for video in topics.get(file.stem, [])}
        for line in read_fields(file, _is_pair, ",;|\t"):
            if len(line.fields) != 6:
                raise line.error(
                    f"expected two videos and four times, but found {len(line.fields)} field(s)."
                )
            if missing := [name for name in line.fields[:2] if folded(name) not in known]:
                raise line.error(
                    f"{missing[0]} is not in {root / 'core_dataset'}. Add it, or remove the line."
                )
            pairs.append(_pair(line, [known[folded(name)] for name in line.fields[:2]], line.fields[2:]))
    return CopySet(dict(sorted(topics.items())), pairs)


def _is_pair(fields: list[str]) -> bool:
    has_times = len(fields) > 4 and all(map(TIME.fullmatch, fields[-4:]))
    return has_times or Path(fields[0]).suffix.lower() in SUFFIXES


def read_reviews(path: Path) -> list[CopiedPair]:
    """The accepted pairs in a file from `shotlab review --export`."""
    pairs = []
    for row in read_table(path, "kind", "decision", "a", "b"):
        for column, known in REVIEW_WORDS.items():
            if folded(row.cells[column]) not in known:
                raise row.error(f"the {column} is {row.cells[column][:40]!r}. Use {' or '.join(known)}.")
        if (folded(row.cells["kind"]), folded(row.cells["decision"])) == ("pair", "accepted"):
            videos = [row.file(path.parent, row.cells[side]) for side in "ab"]
            pairs.append(_pair(row, videos, [row.cells.get(column, "") for column in TIME_COLUMNS]))
    return pairs


def _pair(place: Place, videos: list[Path], times: list[str]) -> CopiedPair:
    ranges = []
    for video, start, end in zip(videos, times[::2], times[1::2], strict=True):
        start_s, end_s = place.time(start), place.time(end)
        if end_s < start_s:
            raise place.error(f"the range {start} to {end} of {video.name} is reversed. Correct it.")
        # VCDB's times are whole seconds, so equal ends stand for that second.
        ranges.append(VideoSpan(start_s, end_s if end_s > start_s else start_s + 1, video.resolve()))
    return CopiedPair(ranges[0], ranges[1], place)


def check_within(pairs: list[CopiedPair], durations_s: dict[Path, float]) -> None:
    for pair in pairs:
        for side in (pair.a, pair.b):
            if side.start_s > durations_s[side.video]:
                raise pair.place.error(
                    f"{side.start_s:g} s is past the end of {side.video.name}, {durations_s[side.video]:.1f} s."
                )
