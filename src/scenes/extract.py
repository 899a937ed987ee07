"""From videos and their scene times to a data set in MovieNet's layout."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Arrays
from ..core.cache.folder import cache_dir
from ..core.console import messages
from ..core.errors import ShotlabError
from ..core.files import Location, Locations, as_paths, atomic, folded, new_folder, write_json
from ..core.splits import SPLITS, hold_out
from ..features.weights import DEFAULT_DETECTOR, BackboneSpec
from ..formats.labelled_videos import rows_by_video
from ..formats.labels import Row, read_table
from ..formats.movienet import SPLIT_FILE, feature_folder, write_shots
from ..shots.detect import ShotList, list_key_frames, list_shots
from ..video.batch import every_video
from ..video.folders import in_shard, output_names, videos_in
from ..video.source import Video
from .extractor import STANDARD_MODALITIES, ShotExtractor

SNAP_S = 2.0  # how far a scene's start may lie from a shot boundary
HELD_FILM_SHARE = 1 / 6  # of the films, for validation and again for the test


@dataclass(frozen=True)
class SceneSet:
    folder: Path
    films: int
    shots: int
    scenes: int


@dataclass(frozen=True)
class _Film:
    """What is extracted from one video. `key_frames` is (shots, 3); `features` is (shots, ...) for each modality."""

    shots: ShotList
    key_frames: NDArray[np.int64]
    features: Arrays


def extract_scenes(
    videos: Locations,
    labels: Locations | None,
    out: Location,
    backbone: str | None = None,
    modalities: Sequence[str] = STANDARD_MODALITIES,
    detector: str = DEFAULT_DETECTOR,
    shard: tuple[int, int] | None = None,
    skip_bad: bool = False,
) -> SceneSet:
    """Make a data set that `datamodule=movienet` trains on.

    Args:
        videos: files, or folders of them. Three videos at least must have labels.
        labels: CSV files with a row per scene: `video`, `start_s` and, if you choose the splits, `split`.
            With None, the set is unlabelled, for pretraining or predicting.
        out: a new or empty folder.
        shard: `(k, n)` only fills the feature cache, with the k-th of n parts. A run without it writes the set.
        skip_bad: go on without the videos that cannot be read.
    """
    extractor = ShotExtractor(BackboneSpec.named(backbone), tuple(modalities), detector)
    labelled = _Labels(videos, as_paths(labels)) if labels else None
    name_of = labelled.name_of if labelled else _names(as_paths(videos))

    def describe(video: Video) -> _Film:
        features = extractor.of_video(video)
        return _Film(list_shots(video), list_key_frames(video), features)

    if shard:
        part = every_video(in_shard(list(name_of), shard), describe, "Extracting", skip_bad)
        counts = [len(film.key_frames) for _, film in part]
        return SceneSet(cache_dir(), len(counts), sum(counts), 0)
    rates, shots, scenes = {}, 0, 0
    described = every_video(list(name_of), describe, "Extracting", skip_bad)
    with new_folder(Path(out)) as folder, closing(described):
        for path, film in described:
            name = name_of[path]
            first_shots = _snap(labelled.starts[name], film) if labelled else None
            _write_film(folder, name, film, first_shots)
            rates[name] = film.shots.fps
            shots, scenes = shots + len(film.key_frames), scenes + len(first_shots or ())
        write_json(folder / "meta/fps.json", rates)
        write_json(folder / "meta/extractor.json", extractor.record())
        if labelled:
            write_json(folder / SPLIT_FILE, labelled.split(rates))
    return SceneSet(Path(out), len(rates), shots, scenes)


class _Labels:
    """The videos' scene labels. Reading them refuses, before any work, what could not be made into a set."""

    def __init__(self, videos: Locations, paths: list[Path]) -> None:
        films = rows_by_video(videos, [row for path in paths for row in _scene_rows(path)])
        self.path, self.rows = paths[0], {name: rows for name, (_, rows) in films.items()}
        self.name_of = {video: name for name, (video, _) in films.items()}
        self.starts = {
            name: [(row, row.seconds("start_s")) for row in rows] for name, rows in self.rows.items()
        }
        self.split(self.rows)

    def split(self, names: Iterable[str]) -> dict[str, list[str]]:
        return _split({name: self.rows[name] for name in names}, self.path)


def _names(paths: list[Path]) -> dict[Path, str]:
    """A film name for each video, with slashes escaped, since such a name cannot hold one."""
    names = output_names(videos_in(paths), paths)
    return {video: name.replace("%", "%25").replace("/", "%2F") for video, name in names.items()}


def _scene_rows(path: Path) -> list[Row]:
    """A row per scene. In a table with a row per shot, a scene starts wherever its `scene` cell changes."""
    rows = read_table(path, "video", "start_s")
    if not {"scene", "shot"} <= rows[0].cells.keys():
        return rows
    if unnamed := [row for row in rows if not row.cells["scene"]]:
        raise unnamed[0].error("has no scene. Fill it in, or remove the row.")
    in_order = sorted(rows, key=lambda row: (row.cells["video"], row.seconds("start_s")))
    runs = groupby(in_order, lambda row: (row.cells["video"], folded(row.cells["scene"])))
    return [next(shots) for _, shots in runs]


def _split(films: dict[str, list[Row]], labels: Path) -> dict[str, list[str]]:
    """The films of each split, by the `split` column. Without one, a sixth validate and a sixth test."""
    if any(row.cells.get("split") for rows in films.values() for row in rows):
        split = {
            part: [name for name, rows in films.items() if _stated(name, rows) == part] for part in SPLITS
        }
    else:
        # Films of one scene have no boundary to score, so they are held out only where others are lacking.
        divided = sorted(name for name, rows in films.items() if len(rows) > 1)
        whole = sorted(films.keys() - divided)
        if len(divided) >= len(SPLITS):
            split = vars(hold_out(divided, HELD_FILM_SHARE))
            split["train"] += whole
        else:
            split = vars(hold_out(whole + divided, HELD_FILM_SHARE))
    if empty := [part for part in SPLITS if not split[part]]:
        raise ShotlabError(
            f"{labels}: leaves no video for {empty[0]}. Label one for each of train, val and test."
        )
    return split


def _stated(name: str, rows: list[Row]) -> str:
    chosen = {row.cells.get("split", "").lower() for row in rows} - {""}
    if len(chosen) != 1 or not chosen <= set(SPLITS):
        raise rows[0].error(f"the split of {name} is {sorted(chosen)}. Give one of train, val, test.")
    return chosen.pop()


def _snap(starts: list[tuple[Row, float]], film: _Film) -> set[int]:
    """The shot with which each scene starts."""
    video, first_shots = film.shots, {0}
    boundaries_s = np.array([shot.start_s for shot in video.shots])
    for row, start_s in starts:
        if start_s >= video.duration_s:
            raise row.error(
                f"{start_s:g} s is past the end of {video.video}, {video.duration_s:.1f} s. Correct it."
            )
        nearest = int(np.abs(boundaries_s - start_s).argmin())
        if abs(boundaries_s[nearest] - start_s) <= SNAP_S:
            first_shots.add(nearest)
        else:
            fault = row.error(f"no shot starts within {SNAP_S:g} s of {start_s:g} s. Left out.")
            messages.print(f"warning: {fault}")
    return first_shots


def _write_film(folder: Path, name: str, film: _Film, first_shots: set[int] | None) -> None:
    shots = film.shots.shots
    with_keys = zip(shots, film.key_frames, strict=True)
    frames = [[shot.start_frame, shot.end_frame - 1, *keys] for shot, keys in with_keys]
    labels = [shot in first_shots for shot in range(1, len(shots))] if first_shots else None
    write_shots(folder, name, frames, labels)
    for modality, features in film.features.items():
        with atomic(feature_folder(folder, modality) / f"{name}.npy") as scratch:
            np.save(scratch, features)
