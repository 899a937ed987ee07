"""The MULTISENSOR format: a range of keyframes per video, and labels for both."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ShotlabError
from ..core.files import atomic, escape_formula, write_text
from ..video.pictures import PICTURE_SUFFIXES
from .labels import Line, Place, read_fields, whole_number

Flags = NDArray[np.bool_]

ENDS_IN_RANGE = re.compile(r"[0-9]\s*[-\u2013]\s*[0-9]+$")
NAME_AND_RANGE = re.compile(r"(.+?) ([0-9]{1,9})(?: ?[-\u2013] ?([0-9]{1,9}))?")


ORIGINAL_NAMES = {
    "features.txt": "shot_features.txt",
    "keyframe_annotation.txt": "shot_annotation_all.txt",
    "video_annotation.txt": "video_annotation_all.txt",
    "video_to_keyframes.txt": "mapping.txt",
}


@dataclass(frozen=True)
class FileNames:
    """The names of a set's files, relative to its folder."""

    features: str = "features.txt"
    by_keyframe: str = "keyframe_annotation.txt"
    by_video: str = "video_annotation.txt"
    ranges: str = "video_to_keyframes.txt"
    names: str = "concept_names.txt"

    def as_found_in(self, root: Path) -> FileNames:
        """These names, with the original code's name for each file that `root` has only under that one."""

        def found(name: str) -> str:
            original = ORIGINAL_NAMES.get(name, name)
            return original if (root / original).exists() and not (root / name).exists() else name

        return FileNames(*map(found, astuple(self)))


@dataclass(frozen=True)
class ConceptLabels:
    """Which concepts each keyframe shows. A video is positive if one of its keyframes is.

    Attributes:
        concepts: their names.
        video_of: (keyframes,).
        present: (keyframes, concepts).
        stated: (videos, concepts), the labels that the set gives whole videos. They only balance the folds.
        disagreement: says where those contradict the keyframes, if they do.
    """

    concepts: list[str]
    videos: list[str]
    video_of: NDArray[np.int64]
    present: Flags
    stated: Flags
    disagreement: str | None


@dataclass(frozen=True)
class _Annotation:
    """A label file. `lines` has, by concept, the number of each item's line, negated for a negative label."""

    path: Path
    lines: dict[str, NDArray[np.int64]]

    def place(self, concept: str, item: int = 0) -> Place:
        return Place(self.path, abs(int(self.lines[concept][item])))


def read_concept_labels(root: Path, names: FileNames, keyframes: int, labelled: bool) -> ConceptLabels:
    """Read the three label files, and check them against each other and the number of keyframes.

    Of a set that is not labelled, only the ranges are read.
    """
    spans = read_ranges(root / names.ranges, keyframes)
    video_of = np.arange(len(spans)).repeat([len(span) for span in spans.values()])
    if not labelled:
        nothing = np.zeros((keyframes, 0), bool)
        return ConceptLabels([], list(spans), video_of, nothing, nothing[: len(spans)], None)
    keyframe_labels = _read_annotation(root / names.by_keyframe, range(1, keyframes + 1), "keyframe")
    video_labels = _read_annotation(root / names.by_video, list(spans), "video")
    for one, other in permutations((keyframe_labels, video_labels)):
        if missing := sorted(one.lines.keys() - other.lines.keys()):
            place = one.place(missing[0])
            raise place.error(f"concept {missing[0]} is not in {other.path.name}. Add it there.")
    concepts = sorted(keyframe_labels.lines)
    present = np.column_stack([keyframe_labels.lines[concept] > 0 for concept in concepts])
    stated = np.column_stack([video_labels.lines[concept] > 0 for concept in concepts])
    by_keyframes = np.logical_or.reduceat(present, [span.start for span in spans.values()])
    differing = np.argwhere(stated != by_keyframes)
    disagreement = None
    for video, column in differing[:1]:
        first = video_labels.place(concepts[column], video).error(f"{list(spans)[video]} is one of")
        disagreement = (
            f"{first} {len(differing)} video label(s) that the keyframes contradict. The keyframes count."
        )
    concept_names = read_names(root / names.names, concepts)
    return ConceptLabels(concept_names, list(spans), video_of, present, stated, disagreement)


def read_ranges(path: Path, keyframes: int) -> dict[str, range]:
    """Each video's keyframes, counted from 0, in the order of the keyframes."""
    spans: dict[str, tuple[range, Line]] = {}
    for line in read_fields(path, lambda fields: ENDS_IN_RANGE.search(" ".join(fields[1:]))):
        if not (match := NAME_AND_RANGE.fullmatch(" ".join(line.fields))):
            raise line.error("expected a video and its keyframes, as in `news_1 10-14`.")
        name, first, last = match[1], int(match[2]), int(match[3] or match[2])
        if name in spans:
            raise line.error(f"{name} is also on line {spans[name][1].number}. Keep one.")
        if not 1 <= first <= last <= keyframes:
            raise line.error(
                f"{first}-{last} is not a range within the {keyframes} keyframes that have features."
            )
        spans[name] = range(first - 1, last), line
    ordered = sorted(spans.items(), key=lambda entry: entry[1][0].start)
    if not ordered:
        raise ShotlabError(f"{path}: lists no video. Expected lines such as `news_1 10-14`.")
    for (earlier, (one, _)), (_, (other, line)) in pairwise([("", (range(0), ordered[0][1][1])), *ordered]):
        if other.start < one.stop:
            raise line.error(
                f"its range overlaps that of {earlier}, {one.start + 1}-{one.stop}. Correct one."
            )
        if other.start > one.stop:
            raise line.error(
                f"keyframe {one.stop + 1}, before this range, is in no video. Correct the ranges."
            )
    if (final := ordered[-1][1])[0].stop != keyframes:
        raise final[1].error(f"the ranges end at {final[0].stop}, but {keyframes} keyframes have features.")
    return {name: span for name, (span, _) in ordered}


def _read_annotation(path: Path, items: range | list[str], what: str) -> _Annotation:
    known: dict[object, int] = {item: position for position, item in enumerate(items)}
    found: dict[str, dict[int, int]] = {}
    for line in read_fields(path, lambda fields: len(fields) > 2 and whole_number(fields[1]) == 1):
        if len(line.fields) < 5:
            raise line.error(
                f"expected concept, 1, {what}, label, 1, but the line has {len(line.fields)} field(s)."
            )
        name, label = " ".join(line.fields[2:-2]), line.integer(line.fields[-2])
        item = line.integer(name) if isinstance(items, range) else name
        if item not in known:
            raise line.error(f"{what} {name} is unknown. The set has {len(known)} {what}s.")
        if label not in (-1, 0, 1):
            raise line.error(f"the label is {label}. Use -1 or 1.")
        signed = line.number if label == 1 else -line.number
        earlier = found.setdefault(concept_id(line.fields[0]), {}).setdefault(known[item], signed)
        if earlier * signed < 0:
            raise line.error(f"contradicts line {abs(earlier)}. Keep one.")
    if not found:
        raise ShotlabError(f"{path}: holds no label. Expected lines such as `001 1 101 -1 1`.")
    for concept, lines in found.items():
        if len(lines) != len(known):
            missing = next(item for item, position in known.items() if position not in lines)
            raise Place(path, min(map(abs, lines.values()))).error(
                f"concept {concept} has {len(lines)} labels for {len(known)} {what}s, and none for {missing}. Add it."
            )
    order = range(len(known))
    in_order = {concept: np.array([lines[n] for n in order]) for concept, lines in found.items()}
    return _Annotation(path, in_order)


def concept_id(text: str) -> str:
    """A concept's id as it is compared. A spreadsheet turns 001 into 1, so numbers are compared as numbers."""
    return text if (number := whole_number(text)) is None else f"{number:03}"


def read_names(path: Path, concepts: list[str]) -> list[str]:
    """The concepts' names, from lines of an id and a name. A concept that is not listed keeps its id."""
    lines = read_fields(path, lambda fields: concept_id(fields[0]) in concepts) if path.exists() else ()
    names = {concept_id(line.fields[0]): " ".join(line.fields[1:]) for line in lines}
    chosen = [names.get(concept) or concept for concept in concepts]
    pairs = zip(chosen, concepts, strict=True)
    return [name if chosen.count(name) == 1 else f"{name} ({concept})" for name, concept in pairs]


def write_concept_set(
    root: Path,
    features: NDArray[np.floating],
    labels: Mapping[str, NDArray[np.bool_]],
    concepts: Sequence[str],
) -> None:
    """Write a set's files. `labels` is (keyframes, concepts) by video, in the order of the rows of `features`."""
    ranges, by_keyframe, by_video, first = [], [], [], 1
    for video, present in labels.items():
        ranges.append(f"{_field(video)} {first}-{first + len(present) - 1}")
        for concept, column in enumerate(np.where(present, 1, -1).T, 1):
            by_video.append(f"{concept:03} 1 {_field(video)} {column.max()} 1")
            for keyframe, label in enumerate(column, first):
                by_keyframe.append(f"{concept:03} 1 {keyframe} {label} 1")
        first += len(present)
    names = [f"{number:03} {_field(name)}" for number, name in enumerate(concepts, 1)]
    files = {"video_to_keyframes": ranges, "keyframe_annotation": by_keyframe, "video_annotation": by_video}
    for name, lines in (files | {"concept_names": names}).items():
        write_text(root / f"{name}.txt", "\n".join(lines) + "\n")
    with atomic(root / "features.txt") as scratch:
        np.savetxt(scratch, features, "%.5g")


def _field(name: str) -> str:
    name = escape_formula(" ".join(name.split())).replace('"', '""')
    return f'"{name}"' if re.search(r'[ ,;|"]', name) else name


def numbered_keyframes(folder: Path) -> list[Path]:
    """A folder's pictures, ordered by the last number in each name. These must run from 1 without a gap."""
    numbered: dict[int, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in PICTURE_SUFFIXES:
            if not (numbers := re.findall(r"[0-9]+", path.stem)):
                raise ShotlabError(f"{path}: its name has no keyframe number. Rename it, as in 17.jpg.")
            if (other := numbered.setdefault(int(numbers[-1]), path)) != path:
                raise ShotlabError(f"{path}: has the same number as {other.name}. Keep one.")
    if missing := [number for number in range(1, max(len(numbered), 1) + 1) if number not in numbered]:
        raise ShotlabError(
            f"{folder}: has no keyframe {missing[0]}. They must be numbered from 1 without a gap."
        )
    return [numbered[number] for number in sorted(numbered)]
