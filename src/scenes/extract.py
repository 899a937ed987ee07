"""From videos and their scene times to a data set in MovieNet's layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.cache import cache_dir
from ..core.console import messages
from ..core.errors import ShotlabError
from ..core.files import Location, Locations, as_paths, atomic, new_folder, write_json
from ..features.weights import DEFAULT_DETECTOR, BackboneSpec
from ..formats.labelled_videos import rows_by_video
from ..formats.labels import Row, read_table
from ..formats.movienet import SPLITS, feature_folder, write_shots
from ..shots.detect import DescribedShots, describe_shots
from ..shots.features import MODALITIES, ShotExtractor
from ..video.folders import in_shard

SNAP_S = 2.0  # how far a scene's start may lie from a shot boundary


@dataclass(frozen=True)
class SceneSet:
    folder: Path
    films: int
    shots: int
    scenes: int


def extract_scenes(
    videos: Locations,
    labels: Locations,
    out: Location,
    backbone: str | None = None,
    modalities: Sequence[str] = MODALITIES,
    detector: str = DEFAULT_DETECTOR,
    shard: tuple[int, int] | None = None,
) -> SceneSet:
    """Make a data set that `datamodule=movienet` trains on.

    Args:
        videos: files, or folders of them. Three videos at least must have labels.
        labels: CSV files with a row per scene: `video`, `start_s` and, if you choose the splits, `split`.
        out: a new or empty folder.
        shard: `(k, n)` only fills the feature cache, with the k-th of n parts. A run without it writes the set.
    """
    extractor = ShotExtractor(BackboneSpec.named(backbone), tuple(modalities), detector)
    table = [row for path in as_paths(labels) for row in read_table(path, "video", "start_s")]
    films = rows_by_video(videos, table)
    starts = {name: [(row, row.seconds("start_s")) for row in rows] for name, (_, rows) in films.items()}
    split = _split({name: rows for name, (_, rows) in films.items()}, as_paths(labels)[0])
    if shard:
        part = in_shard([video for video, _ in films.values()], shard)
        counts = [len(describe_shots(video, extractor).key_frames) for video in part]
        return SceneSet(cache_dir(), len(part), sum(counts), 0)
    rates, shots, scenes = {}, 0, 0
    with new_folder(Path(out)) as folder:
        for name, (video, _) in films.items():
            described = describe_shots(video, extractor)
            first_shots = _snap(starts[name], described)
            _write_film(folder, name, described, first_shots)
            rates[name] = described.shots.fps
            shots, scenes = shots + len(described.shots.shots), scenes + len(first_shots)
        for name, content in {"split318": split, "fps": rates, "extractor": extractor.record()}.items():
            write_json(folder / "meta" / f"{name}.json", content)
    return SceneSet(Path(out), len(films), shots, scenes)


def _split(films: dict[str, list[Row]], labels: Path) -> dict[str, list[str]]:
    """As the `split` column says. Without one, a sixth of the films validate and a sixth test."""
    split: dict[str, list[str]] = {part: [] for part in SPLITS}
    stated = any(row.cells.get("split") for rows in films.values() for row in rows)
    held = max(len(films) // 6, 1)
    # Films of several scenes come first, so that every split has boundaries if any can.
    for position, name in enumerate(sorted(films, key=lambda name: (len(films[name]) < 2, name))):
        chosen = {row.cells.get("split", "").lower() for row in films[name]} - {""}
        if not stated:
            chosen = {SPLITS[position % 3] if position < 3 * held else "train"}
        if len(chosen) != 1 or not chosen <= set(SPLITS):
            raise films[name][0].error(
                f"the split of {name} is {sorted(chosen)}. Give one of train, val, test."
            )
        split[chosen.pop()].append(name)
    if empty := [part for part in SPLITS if not split[part]]:
        raise ShotlabError(
            f"{labels}: leaves no video for {empty[0]}. Label one for each of train, val and test."
        )
    return split


def _snap(starts: list[tuple[Row, float]], described: DescribedShots) -> set[int]:
    """The shot with which each scene starts."""
    video, first_shots = described.shots, {0}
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
            messages.print(
                f"warning: {row.error(f'no shot starts within {SNAP_S:g} s of {start_s:g} s. Left out.')}"
            )
    return first_shots


def _write_film(folder: Path, name: str, described: DescribedShots, first_shots: set[int]) -> None:
    shots = described.shots.shots
    frames = [
        [shot.start_frame, shot.end_frame - 1, *keys]
        for shot, keys in zip(shots, described.key_frames, strict=True)
    ]
    write_shots(folder, name, frames, (shot in first_shots for shot in range(1, len(shots))))
    for modality, features in described.features.items():
        with atomic(feature_folder(folder, modality) / f"{name}.npy") as scratch:
            np.save(scratch, features)
