"""The MULTISENSOR format: a range of keyframes per video, and labels for both."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class ConceptLabels:
    """`video_of` is (keyframes,), and `present` is (keyframes, concepts)."""

    concepts: list[str]
    videos: list[str]
    video_of: NDArray[np.int64]
    present: Flags


@dataclass(frozen=True)
class _Annotation:
    """`lines` has, by concept, the number of each item's line, negated where its label is negative."""

    path: Path
    lines: dict[str, NDArray[np.int64]]

    def place(self, concept: str, item: int = 0) -> Place:
        return Place(self.path, abs(int(self.lines[concept][item])))


def read_concept_labels(ranges: Path, by_keyframe: Path, by_video: Path, keyframes: int) -> ConceptLabels:
    """Read the three label files, and check them against each other and the number of keyframes."""
    spans = read_ranges(ranges, keyframes)
    video_of = np.zeros(keyframes, np.int64)
    for number, span in enumerate(spans.values()):
        video_of[span.start : span.stop] = number
    keyframe_labels = _read_annotation(by_keyframe, range(1, keyframes + 1), "keyframe")
    video_labels = _read_annotation(by_video, list(spans), "video")
    for one, other in permutations((keyframe_labels, video_labels)):
        if missing := sorted(one.lines.keys() - other.lines.keys()):
            raise one.place(missing[0]).error(
                f"concept {missing[0]} is not in {other.path.name}. Add it there."
            )
    concepts = sorted(keyframe_labels.lines)
    present = np.column_stack([keyframe_labels.lines[concept] > 0 for concept in concepts])
    for column, concept in enumerate(concepts):
        for number, (video, span) in enumerate(spans.items()):
            shown, place = present[span.start : span.stop, column], video_labels.place(concept, number)
            if (positive := video_labels.lines[concept][number] > 0) and not shown.any():
                raise place.error(
                    f"{video} is positive for {concept}, but none of its keyframes is. Correct one."
                )
            if shown.any() and not positive:
                cause = f"its keyframe {span.start + shown.argmax() + 1} is positive"
                raise place.error(f"{video} is negative for {concept}, but {cause}. Correct one.")
    return ConceptLabels(concepts, list(spans), video_of, present)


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
    return _Annotation(
        path, {concept: np.array([lines[n] for n in order]) for concept, lines in found.items()}
    )


def concept_id(text: str) -> str:
    """A spreadsheet turns 001 into 1, so numbers are compared as numbers."""
    return text if (number := whole_number(text)) is None else f"{number:03}"


def read_names(path: Path, concepts: list[str]) -> list[str]:
    """From lines of an id and a name. A concept that is not listed keeps its id."""
    lines = read_fields(path, lambda fields: concept_id(fields[0]) in concepts) if path.exists() else ()
    names = {concept_id(line.fields[0]): " ".join(line.fields[1:]) for line in lines}
    chosen = [names.get(concept) or concept for concept in concepts]
    return [
        name if chosen.count(name) == 1 else f"{name} ({concept})"
        for name, concept in zip(chosen, concepts, strict=True)
    ]


def write_concept_set(
    root: Path,
    features: NDArray[np.floating],
    labels: Mapping[str, NDArray[np.bool_]],
    concepts: Sequence[str],
) -> None:
    """`labels` is (keyframes, concepts) by video, in the order of the rows of `features`."""
    ranges, by_keyframe, by_video, first = [], [], [], 1
    for video, present in labels.items():
        ranges.append(f"{_field(video)} {first}-{first + len(present) - 1}")
        for concept, column in enumerate(np.where(present, 1, -1).T, 1):
            by_video.append(f"{concept:03} 1 {_field(video)} {column.max()} 1")
            by_keyframe += [
                f"{concept:03} 1 {keyframe} {label} 1" for keyframe, label in enumerate(column, first)
            ]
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
    """The last number in a picture's name is its keyframe's. They must run from 1 without a gap."""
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
