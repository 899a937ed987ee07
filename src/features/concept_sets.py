"""Writing keyframes' features and labels in the MULTISENSOR format."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..files import atomic, inert, write_text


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
    name = inert(" ".join(name.split())).replace('"', '""')
    return f'"{name}"' if re.search(r'[ ,;|"]', name) else name
