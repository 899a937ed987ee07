"""From videos and labelled time ranges to a data set in the MULTISENSOR format."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Arrays
from ..core.cache.folder import cache_dir
from ..core.errors import ShotlabError
from ..core.files import Location, Locations, as_paths, folded, new_folder, write_json
from ..features.weights import BackboneSpec
from ..formats.labelled_videos import rows_by_video
from ..formats.labels import Row, read_table
from ..formats.multisensor import write_concept_set
from ..video.batch import every_video
from ..video.folders import in_shard
from .keyframes import KeyframeExtractor


@dataclass(frozen=True)
class ConceptSet:
    folder: Path
    videos: int
    keyframes: int
    concepts: int


def extract_concepts(
    videos: Locations,
    labels: Locations,
    out: Location,
    backbone: str | None = None,
    shard: tuple[int, int] | None = None,
    skip_bad: bool = False,
) -> ConceptSet:
    """Make a data set that `datamodule=multisensor` trains on. Whatever no row marks counts as negative.

    Args:
        videos: files, or folders of them.
        labels: CSV files with a row per appearance: `video`, `concept`, `start_s` and `end_s`.
        out: a new or empty folder.
        shard: `(k, n)` only fills the feature cache, with the k-th of n parts. A run without it writes the set.
        skip_bad: go on without the videos that cannot be read.
    """
    columns = "video", "concept", "start_s", "end_s"
    rows = [row for path in as_paths(labels) for row in read_table(path, *columns)]
    for row in rows:
        if row.seconds("end_s") <= row.seconds("start_s"):
            raise row.error("the range ends before it starts, or is empty. Correct it.")
    names = {folded(row.cells["concept"]): row.cells["concept"] for row in reversed(rows)}
    column_of = {key: column for column, key in enumerate(sorted(names))}
    films = rows_by_video(videos, rows, keep_unlabelled=True)
    extractor = KeyframeExtractor(BackboneSpec.named(backbone))
    name_of = {video: name for name, (video, _) in films.items()}
    files = in_shard(list(name_of), shard) if shard else list(name_of)
    found = every_video(files, extractor.of_video, "Extracting", skip_bad)
    if shard:
        counts = [len(keyframes["time_s"]) for _, keyframes in found]
        return ConceptSet(cache_dir(), len(counts), sum(counts), 0)
    vectors, present = [], {}
    with new_folder(Path(out)) as folder, closing(found):
        for path, keyframes in found:
            name = name_of[path]
            vectors.append(keyframes["vectors"])
            present[name] = np.zeros((len(vectors[-1]), len(names)), bool)
            for row in films[name][1]:
                present[name][_keyframes_in(row, keyframes), column_of[folded(row.cells["concept"])]] = True
        if not vectors:
            raise ShotlabError("None of the videos can be read. Mend some.")
        write_concept_set(folder, np.concatenate(vectors), present, [names[key] for key in column_of])
        write_json(folder / "extractor.json", extractor.record())
    return ConceptSet(Path(out), len(present), sum(map(len, vectors)), len(names))


def _keyframes_in(row: Row, keyframes: Arrays) -> NDArray[np.int64]:
    """The keyframes inside a range or, if it falls between two, the one whose stretch it overlaps most."""
    start_s, end_s = row.seconds("start_s"), row.seconds("end_s")
    duration_s = keyframes["end_s"][-1]
    if start_s >= duration_s:
        raise row.error(f"{start_s:g} s is past the end of the video, {duration_s:.1f} s. Correct it.")
    inside = np.flatnonzero((start_s <= keyframes["time_s"]) & (keyframes["time_s"] < end_s))
    overlap = np.minimum(end_s, keyframes["end_s"]) - np.maximum(start_s, keyframes["start_s"])
    return inside if len(inside) else np.array([overlap.argmax()])
