"""Writing films' shots, labels and features in MovieNet's layout."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..files import write_text

SPLITS = ("train", "val", "test")
FOLDERS = {"audio": "aud_feat", "action": "act_feat"}


def feature_folder(root: Path, modality: str) -> Path:
    return root / FOLDERS.get(modality, f"{modality}_feat")


def write_shots(root: Path, film: str, frames: Iterable[Sequence[int]], labels: Iterable[int]) -> None:
    """`frames` has each shot's first and last frame and three keyframes. `labels` is 1 where a scene ends."""
    files = {
        "shot_movie318": (" ".join(map(str, row)) for row in frames),
        "label318": (f"{shot:04} {label:d}" for shot, label in enumerate(labels)),
    }
    for folder, lines in files.items():
        write_text(root / folder / f"{film}.txt", "".join(f"{line}\n" for line in lines))
