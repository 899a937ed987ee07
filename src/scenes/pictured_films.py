"""Films that come as key frames, as MovieNet's do, embedded by any backbone and cached film by film."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

from ..core.cache.archives import Arrays
from ..core.cache.folder import cache_dir
from ..core.cache.packing import pack
from ..core.console import messages
from ..core.errors import ShotlabError, leave_out
from ..core.files import Location
from ..core.splits import Member
from ..core.threads import map_ahead
from ..features.weights import BackboneSpec
from ..formats.bassl import FRAMES, Annotation, PicturedFilm, list_annotations, read_pictured_film
from ..formats.films import Film, ListedFilms, Wanted, nearest_present
from ..formats.movienet import frame_rates
from ..shots.finder import KEY_FRAMES
from ..video.batch import attempt_each
from ..video.folders import in_shard
from ..video.frames import Picture
from ..video.pictures import read_picture
from .extract import SceneSet
from .extractor import FROM_PICTURES, ShotExtractor

LONGEST_SIDE = 1024


def list_pictured_films(root: Path, wanted: Wanted, backbone: BackboneSpec) -> ListedFilms:
    extractor = ShotExtractor(backbone, FROM_PICTURES)
    modalities, rate_of = wanted.choose(FROM_PICTURES, root), frame_rates(root, wanted)

    def read(name: str, annotation: Annotation | None) -> Film:
        film = read_pictured_film(root, name, annotation)
        described = cache(partial(_describe, film, extractor))
        packed = {
            part: pack((extractor.key, len(film.pictures), part), [film.folder], lambda: described()[part])  # noqa: B023
            for part in (*FROM_PICTURES, "missing")
        }
        edges = np.arange(len(film.pictures) + 1) if film.edges is None else film.edges
        fps = np.nan if film.edges is None else rate_of(name)
        features, missing = {part: packed[part] for part in modalities}, int(packed["missing"].open().sum())
        return Film(name, film.folder, edges, film.labels, fps, features, extractor.record(), missing)

    listed = list_annotations(root, wanted.labels)
    return [Member(film.name, partial(read, film.name, film.item), film.split) for film in listed]


def _describe(film: PicturedFilm, extractor: ShotExtractor) -> Arrays:
    """A film's features for each modality, and under `missing` how many pictures each shot lacks."""
    nearest_present(np.array([bool(paths) for paths in film.pictures]), film.folder)  # before the work
    counts = []

    def shots() -> Iterator[list[Picture]]:
        with map_ahead(_readable, film.pictures) as read:
            for pictures in read:
                counts.append(len(pictures))
                if pictures:
                    yield (pictures * KEY_FRAMES)[:KEY_FRAMES]
        nearest_present(np.array(counts) > 0, film.folder)

    features = extractor.of_key_pictures(shots())
    stand_ins = nearest_present(np.array(counts) > 0, film.folder)
    missing = KEY_FRAMES - np.array(counts)
    return {name: rows[stand_ins] for name, rows in features.items()} | {"missing": missing}


def _readable(paths: list[Path]) -> list[Picture]:
    pictures = []
    for path in paths[:KEY_FRAMES]:
        with suppress(ShotlabError):
            pictures.append(read_picture(path, LONGEST_SIDE))
    return pictures


def extract_movienet(
    root: Location, backbone: str | None = None, shard: tuple[int, int] | None = None, skip_bad: bool = False
) -> SceneSet:
    """Embed the key frames of a set in BaSSL's layout into the cache, where training then finds them.

    Args:
        shard: `(k, n)` takes the k-th of n parts of the films. Shards may run at the same time.
        skip_bad: a film that cannot be read is then only a warning.
    """
    folder = Path(root)
    if not (folder / FRAMES).is_dir():
        raise ShotlabError(f"{folder}: has no folder {FRAMES}. Give a set in BaSSL's layout.")
    wanted = Wanted(labels=(folder / "anno").is_dir())
    listed = list_pictured_films(folder, wanted, BackboneSpec.named(backbone))
    chosen = {path.name for path in in_shard([Path(film.name) for film in listed], shard or (0, 1))}
    read, faults = attempt_each([film.item for film in listed if film.name in chosen], "Embedding key frames")
    if faults:
        messages.print(f"warning: {leave_out(faults, skip_bad, '--skip-bad')}")
    films = list(read.values())
    if missing := sum(film.missing_files for film in films):
        messages.print(f"warning: {missing} picture(s) are missing or cannot be read.")
    shots, scenes = sum(len(film.edges) - 1 for film in films), sum(1 + (f.labels == 1).sum() for f in films)
    return SceneSet(cache_dir(), len(films), shots, int(scenes))
