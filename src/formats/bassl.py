"""MovieNet as BaSSL's repository lays it out: a line of JSON for each shot, and three pictures of it."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ShotlabError
from ..core.files import read_lines
from ..core.limits import SHOTS_PER_FILM
from ..core.splits import SPLITS, Member
from .films import no_labels
from .labels import Place, read_numbers
from .movienet import in_order
from .shot_lists import shot_edges

FRAMES = "240P_frames"
PICTURE = re.compile(r"shot_([0-9]{1,9})_img_[0-9]\.(jpe?g|png)", re.IGNORECASE)
SHOT_LISTS = ("shot_movie318", "scene318/shot_movie318", "anno/shot_movie318")


@dataclass(frozen=True)
class Annotation:
    """One film's lines. `shots` is their `num_shot`, and `labels` is by shot."""

    path: Path
    shots: int
    labels: dict[int, int]


@dataclass(frozen=True)
class PicturedFilm:
    """A film as each shot's picture files. `edges` is None where the set has no list of the film's shots."""

    folder: Path
    pictures: list[list[Path]]
    labels: NDArray[np.int64]
    edges: NDArray[np.int64] | None


def is_bassl(root: Path) -> bool:
    """Whether a folder has BaSSL's layout. One that has features beside the pictures is read as features."""
    return (root / FRAMES).is_dir() and not any(root.glob("*_feat"))


def list_annotations(root: Path, labelled: bool) -> list[Member[Annotation | None]]:
    """The films of `anno/anno.<split>.ndjson` or, with no labels, all that have pictures."""
    if not labelled:
        return [Member(path.name, None) for path in sorted((root / FRAMES).glob("[!.]*")) if path.is_dir()]
    films: dict[str, Member[Annotation | None]] = {}
    for split in SPLITS:
        if not (path := root / "anno" / f"anno.{split}.ndjson").exists():
            continue
        for name, annotation in _read_annotations(path).items():
            if name in films:
                raise ShotlabError(f"{path}: film {name} is also in {films[name].split}. Keep one.")
            films[name] = Member(name, annotation, split)
    if not films:
        raise ShotlabError(f"{root}: found no labels. Expected anno/anno.train.ndjson, and val and test.")
    return list(films.values())


def _read_annotations(path: Path) -> dict[str, Annotation]:
    films: dict[str, Annotation] = {}
    for number, text in enumerate(read_lines(path), 1):
        if not text.strip():
            continue
        place = Place(path, number)
        try:
            line = json.loads(text)
            name = str(line["video_id"])
            shot, shots, label = (int(line[key]) for key in ("shot_id", "num_shot", "boundary_label"))
        except KeyError, OverflowError, RecursionError, TypeError, ValueError:
            raise place.error("expected JSON with video_id, shot_id, num_shot and boundary_label.") from None
        if name not in films:
            if Path(name).name != name or not 0 < shots <= SHOTS_PER_FILM:
                raise place.error(f"expected a film's name alone, and 1 to {SHOTS_PER_FILM} shots.")
            films[name] = Annotation(path, shots, {})
        if label not in (-1, 0, 1):
            raise place.error(f"the label is {label}. Use 0, 1 or -1.")
        if shots != films[name].shots:
            raise place.error(f"num_shot is {shots}, but {films[name].shots} on an earlier line. Correct it.")
        if shot in films[name].labels or not 0 <= shot < shots:
            raise place.error(f"shot {shot} is listed twice or is not among the film's {shots}. Correct it.")
        films[name].labels[shot] = abs(label)
    if not films:
        raise ShotlabError(f"{path}: lists no shot. Unpack it again, or remove it.")
    return films


def read_pictured_film(root: Path, name: str, annotation: Annotation | None) -> PicturedFilm:
    folder, by_shot = root / FRAMES / name, defaultdict(list)
    if not folder.is_dir():
        raise ShotlabError(f"{folder}: no such folder. Unpack the film's pictures there.")
    for path in sorted(folder.iterdir()):
        if match := PICTURE.fullmatch(path.name):
            by_shot[int(match[1])].append(path)
    shot_list = next((path for each in SHOT_LISTS if (path := root / each / f"{name}.txt").exists()), None)
    edges = shot_edges(read_numbers(shot_list), shot_list, further=3) if shot_list else None
    fallback = annotation.shots if annotation else max(by_shot, default=0) + 1
    shots = fallback if edges is None else len(edges) - 1
    if shots > SHOTS_PER_FILM:
        raise ShotlabError(f"{folder}: has {shots} shots. The limit is {SHOTS_PER_FILM}.")
    labels = no_labels(shots)
    if annotation:
        labels = in_order(annotation.labels, shots, f"{annotation.path}, film {name}")
    return PicturedFilm(folder, [by_shot[shot] for shot in range(shots)], labels, edges)
