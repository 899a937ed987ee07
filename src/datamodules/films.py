"""What the scene data sets share: their checks, and the batches that scene models read."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch.utils.data import DataLoader

from ..core.cache.packing import Packed, pack
from ..core.errors import ShotlabError
from ..core.files import digest
from ..core.splits import Member, Splits, split_by_fold
from ..features.extractor import same_features
from ..features.weights import BackboneSpec
from ..formats.bassl import is_bassl
from ..formats.bbc import is_bbc, list_episodes
from ..formats.films import UNLABELLED, Film, ListedFilms, Wanted
from ..formats.movienet import SPLIT_FILE, is_movienet, list_movienet
from ..nets.boundary_net import BoundaryNet
from ..scenes import pseudo_boundaries
from ..scenes.cues import VERSION as CUES_VERSION
from ..scenes.cues import boundary_cues
from ..scenes.net_input import durations_of, row_numbers
from ..scenes.pictured_films import list_pictured_films
from ..video.batch import attempt_each
from .base import DataModule, Roots
from .sources import all_members, keep
from .spec import DataSpec

VAL_SHARE = 0.25  # of the films that are not tested
MOST_FOLDS = 5


def cues_of(film: Film) -> Packed:
    durations_s = durations_of(film.edges.astype(np.float64), film.fps)
    key = "cues", CUES_VERSION, [array.path.name for array in film.features.values()], durations_s.tolist()
    return pack(key, [], lambda: boundary_cues(film.shots(), durations_s))


def _pseudo_labelled(read: Callable[[], Film]) -> Film:
    film = read()
    key = "pseudo-labels", pseudo_boundaries.VERSION, [array.path.name for array in film.features.values()]
    labels = pack(key, [], lambda: pseudo_boundaries.pseudo_labels(film.shots()))
    return replace(film, labels=np.array(labels.open()))


def _make_cues(films: list[Film]) -> None:
    _, faults = attempt_each([partial(cues_of, film) for film in films], "Comparing shots")
    if faults:
        raise ShotlabError(faults[0])


class Windows:
    """Training windows that tile each film, shifted at random. Labels past its end are -1.

    Args:
        films: each one's labels, and the rows that the net reads.
    """

    def __init__(self, films: Sequence[tuple[Any, Mapping[str, Packed]]], length: int, margin: int) -> None:
        self.length, self.margin = length, margin
        self.tiles = [(*film, start) for film in films for start in range(0, len(film[0]), length)]

    def __len__(self) -> int:
        return len(self.tiles)

    def __getitem__(self, draw: tuple[int, int]) -> dict[str, Any]:
        index, seed = draw
        film_labels, rows, start = self.tiles[index]
        shift = int(np.random.default_rng(seed).integers(self.length)) - self.length // 2
        start = max(min(start + shift, len(film_labels) - self.length), 0)
        labels = np.full(self.length, UNLABELLED)
        labels[: len(film_labels)] = film_labels[start : start + self.length]
        chosen = row_numbers(next(iter(rows.values())).shape[0], self.margin, start, self.length)
        return {"rows": {name: array.read(chosen) for name, array in rows.items()}, "labels": labels}


class WholeFilms:
    """Each film in one piece. Its arrays stay on disk until they are read."""

    def __init__(self, films: list[Film]) -> None:
        self.films, self.cues = films, [cues_of(film) for film in films]

    def __len__(self) -> int:
        return len(self.films)

    def __getitem__(self, index: int) -> dict[str, Any]:
        film = self.films[index]
        timing = {"edges": film.edges, "fps": film.fps}
        inputs = {"shots": film.shots(), "cues": self.cues[index].open()}
        return {"film": index, "name": film.name, "labels": film.labels} | timing | inputs


class FilmDataModule(DataModule):
    """The base of scene sets. A subclass implements `list_films`. A root in another of our layouts is read as that.

    Args:
        modalities: the features to use; None takes all that each set has.
        fps: the frame rate of films in this datamodule's layout that state none.
        backbone: for a set that comes as key frames.
        pseudo_labels: label the films by their features, for pretraining. Any labels of their own are ignored.
    """

    task = "scenes"
    layout: ClassVar[str | None] = None
    films: Splits[Film]

    def __init__(
        self,
        root: Roots,
        modalities: list[str] | None = None,
        fps: float | None = None,
        backbone: Mapping[str, Any] | None = None,
        pseudo_labels: bool | None = None,
        **shared: Any,
    ) -> None:
        super().__init__(root, **shared)
        self.pseudo_labels = pseudo_labels
        self.wanted = Wanted([modalities] if isinstance(modalities, str) else modalities, fps)
        self.backbone = BackboneSpec(**backbone) if backbone else BackboneSpec.named(None)

    def list_films(self, root: Path, wanted: Wanted) -> ListedFilms:
        raise NotImplementedError

    def split(self, films: list[Member[Any]], root: Path) -> Splits[Member[Any]]:
        """Split a set that states no split: every fifth film is tested."""
        return split_by_fold(films, 0, min(MOST_FOLDS, len(films)), VAL_SHARE, f"films in {root}")

    def _list(self, root: Path, labelled: bool) -> ListedFilms:
        if not (labelled and self.pseudo_labels):
            return self._list_by_layout(root, labelled)
        # A set's own split comes with its labels, and keeps its test films out of pretraining.
        has_split = (root / SPLIT_FILE).exists() or (root / "anno").is_dir()
        films = self._list_by_layout(root, has_split)
        return [replace(film, item=partial(_pseudo_labelled, film.item)) for film in films]

    def _list_by_layout(self, root: Path, labelled: bool) -> ListedFilms:
        wanted = replace(self.wanted, labels=labelled)
        foreign = replace(wanted, fps=None)
        if self.layout == "movienet" and is_bbc(root):
            return list_episodes(root, foreign)
        if self.layout == "bbc" and is_bassl(root):
            return list_pictured_films(root, foreign, self.backbone)
        if self.layout == "bbc" and is_movienet(root):
            return list_movienet(root, foreign)
        return self.list_films(root, wanted)

    def read(self) -> DataSpec:
        sources = self.sources
        listed = sources.divide(self._list, self.split)
        parts = sources.read_each(listed, lambda read: read(), "Reading films")
        films = [member.item for member in all_members(parts)]
        shapes = self._shapes(films)
        self._note_gaps(films)
        if self.pseudo_labels:
            sources.note("the labels are pseudo-boundaries, so the scores say nothing of real scenes.")
        single = [member.name for member in all_members(parts) if not len(member.item.labels)]
        sources.note_left_out(single, "film(s) of one shot, which has no boundary")
        parts = sources.settle(keep(parts, lambda film: len(film.labels)), _identify, _content)
        sources.require(parts, "film of two shots or more")
        named = {split: [replace(m.item, name=m.name) for m in part] for split, part in parts.items()}
        self.unlabelled = named.pop("predict")
        self.films = Splits(**named)
        if sources.roots and not any((film.labels == 1).any() for film in self.films.train):
            raise ShotlabError(f"{sources}: no training film has a scene boundary. Add one that has.")
        _make_cues(self.films.val + self.films.test + self.unlabelled)
        record = films[0].extractor
        extractor = record | {"modalities": list(shapes)} if record and shapes else None
        return DataSpec(shapes, (), extractor, self.demo, **sources.declared())

    def _shapes(self, films: list[Film]) -> dict[str, list[int]]:
        """The shapes of the modalities that all sets have, with one width and from one extractor."""
        by_set: dict[Path, list[Film]] = {}
        folders = sorted(self.sources.folders(), key=lambda folder: -len(folder.parts))
        for film in films:
            by_set.setdefault(next(filter(film.source.is_relative_to, folders), film.source), []).append(film)
        each = [set_shapes(members) for members in by_set.values()]
        if not all(same_features(film.extractor, films[0].extractor) for film in films):
            return {}
        first = each[0] if each else {}
        shared = {name: shape for name, shape in first.items() if all(s.get(name) == shape for s in each)}
        if shared and (others := sorted({name for shapes in each for name in shapes} - shared.keys())):
            names = ", ".join(others)
            self.sources.note(f"the sets differ in {names}, so a net that reads features does without.")
        return shared

    def _note_gaps(self, films: list[Film]) -> None:
        if gaps := [film for film in films if film.missing_files]:
            counts = ", ".join(f"{film.name} ({film.missing_files})" for film in gaps)
            total = sum(film.missing_files for film in gaps)
            self.sources.note(f"{total} shot file(s) are missing, and the nearest ones stand in: {counts}.")
        if untimed := [film for film in films if np.isnan(film.fps)]:
            self.sources.note(
                f"{len(untimed)} film(s), such as {untimed[0].name}, have no list in shot_movie318/. Their shots "
                "count as equally long, in mIoU too, and recall_3s is undefined."
            )

    def _net(self) -> BoundaryNet:
        assert self.trainer is not None
        net = self.trainer.lightning_module.net
        assert isinstance(net, BoundaryNet)
        return net

    def prepare_for(self, net: BoundaryNet) -> None:
        """Make the training films' cues ahead of training, if the net reads them."""
        if net.reads == "cues":
            _make_cues(self.films.train)

    def train_dataloader(self) -> DataLoader[Any]:
        net = self._net()

        def rows(film: Film) -> dict[str, Packed]:
            if net.reads == "cues":
                return {"cues": cues_of(film)}
            return {name: film.features[name] for name in self.spec.shapes}

        films = [(film.labels, rows(film)) for film in self.films.train]
        return self.training_loader(Windows(films, net.sequence, net.margin))

    def _whole(self, films: list[Film]) -> DataLoader[Any]:
        items: Any = WholeFilms(films)
        return DataLoader(items, batch_size=None, collate_fn=dict, generator=torch.Generator())

    def val_dataloader(self) -> DataLoader[Any]:
        return self._whole(self.films.val)

    def test_dataloader(self) -> DataLoader[Any]:
        return self._whole(self.films.test)

    def predict_dataloader(self) -> DataLoader[Any]:
        return self._whole(self.unlabelled)


def set_shapes(films: Sequence[Film]) -> dict[str, list[int]]:
    """Each modality's shape per shot, which every film of one set must share."""
    _widen_blanks(films)
    shapes = {}
    for name in sorted({name for film in films for name in film.features}):
        usual = Counter(film.features[name].shape[1:] for film in films if name in film.features)
        shapes[name] = list(usual.most_common(1)[0][0])
        for film in films:
            found = list(film.features[name].shape[1:]) if name in film.features else "missing"
            if found != shapes[name]:
                raise ShotlabError(
                    f"{film.source}: the {name} feature width of film {film.name} is {found}, but "
                    f"{shapes[name]} in the other films. Extract it again, or set datamodule.modalities."
                )
    return shapes


def _widen_blanks(films: Sequence[Film]) -> None:
    """Give a film in which no shot has a vector, as when nobody appears, zeros as wide as the others'."""
    for film in films:
        for modality, array in film.features.items():
            if array.shape[1:] == (1,) and not array.open().any():
                width = max(other.features.get(modality, array).shape[1] for other in films)
                shape = (array.shape[0], width)
                film.features[modality] = pack(f"zeros {shape}", [], partial(np.zeros, shape, np.float32))


def _identify(film: Film) -> list[str]:
    return [digest(film.name, film.edges.tolist())]


def _content(film: Film) -> object:
    features = {name: array.checksum() for name, array in film.features.items()}
    return film.edges.tolist(), film.labels.tolist(), film.fps, features
