"""Adding videos to a library."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..core.console import track
from ..core.errors import ShotlabError, describe
from ..core.files import Location, Locations, as_paths
from ..features.layer_maxima import SampledVideo, sample_videos
from ..features.weights import BackboneSpec
from ..video.folders import Problem, find_videos, in_shard
from ..video.reader import video_digest
from .encoder import Encoder, backbone_for
from .shortlist import Shortlist
from .store import DATABASE, Store, StoredFile, file_stamp, open_library, write_library

BLANK = "every sampled frame is black or flat, so it can match nothing"


@dataclass
class IndexReport:
    """Counts of files. `moved` ones are among the `unchanged`, and `blank` ones among the `indexed`."""

    indexed: int = 0
    unchanged: int = 0
    moved: int = 0
    removed: int = 0
    failed: list[Problem] = field(default_factory=list)
    blank: list[Problem] = field(default_factory=list)


def index_videos(
    paths: Locations,
    library: Location,
    backbone: str | None = None,
    checkpoint: Location | None = None,
    by_scene: bool | None = None,
    shard: tuple[int, int] | None = None,
) -> IndexReport:
    """Bring a library up to date with these files and folders, and create it if need be.

    A file is read only if its size or time of change is new, and decoded only if its content is. Files
    that have gone from the given folders leave the library. A bad file is reported and passed over.

    Args:
        backbone: for a new library: an option of the `backbone` group, a hub name or a folder.
        checkpoint: for a new library: a fingerprint net from `experiment=siamese`.
        by_scene: for a new library: False keeps one fingerprint a video, which misses partial copies.
        shard: `(k, n)` takes the k-th of n parts of the files. Shards may run at the same time.
    """
    roots, folder = [path.resolve() for path in as_paths(paths)], Path(library)
    net = Path(checkpoint) if checkpoint else None
    files = list(dict.fromkeys(path.resolve() for path in find_videos(roots)))
    if shard:
        files = in_shard(files, shard)
        _extract_ahead(files, folder, backbone, net)
    with write_library(folder) as store:
        report = _Indexing(store, Encoder.settle(store, backbone, net, by_scene)).run(files, roots)
        Shortlist(store).save()
    return report


def list_videos(library: Location) -> list[StoredFile]:
    """A library's files, in path order."""
    with open_library(Path(library)) as store:
        return store.files()


def _extract_ahead(files: list[Path], folder: Path, backbone: str | None, checkpoint: Path | None) -> None:
    """Fill the feature cache without the library's lock, so that shards wait only for each other's writes."""
    spec: BackboneSpec | None = None
    if (folder / DATABASE).exists():
        with open_library(folder, may_be_empty=True) as store:
            if store.is_ready():
                spec, known = Encoder.of(store, backbone).backbone, store.files()
                same = {file.path for file in known if file.is_unchanged()}
                files = [file for file in files if file not in same]
    # A failure is met again, and reported, when the file is added.
    readable = _digests(files, lambda path, error: None)
    for _ in sample_videos(readable, spec or backbone_for(backbone, checkpoint)):
        pass


def _digests(
    files: list[Path], fail: Callable[[Path, ShotlabError | OSError], None]
) -> Iterator[tuple[Path, str]]:
    for path in track(files, "Indexing"):
        try:
            yield path, video_digest(path)
        except (ShotlabError, OSError) as error:
            fail(path, error)


def _is_gone(path: Path) -> bool:
    """A folder that cannot be read is no reason to forget its files."""
    try:
        return not path.exists()
    except OSError:
        return False


class _Indexing:
    def __init__(self, store: Store, encoder: Encoder) -> None:
        self.store, self.encoder, self.report = store, encoder, IndexReport()
        self.known = {file.path: file for file in store.files()}
        self.spoiled: set[Path] = set()

    def run(self, files: list[Path], roots: list[Path]) -> IndexReport:
        stamps = {file: file_stamp(file) for file in files}
        held = {path: (file.size, file.modified_ns) for path, file in self.known.items()}
        changed = [file for file in files if file not in held or stamps[file] != held[file]]
        self.report.unchanged = len(files) - len(changed)
        stored = {file.digest for file in self.known.values()}
        readable = _digests(changed, self._fail)
        for path, content, video in sample_videos(readable, self.encoder.backbone, skip=stored):
            if isinstance(video, Exception):
                self._fail(path, video)
            else:
                self._add(path, content, video, stamps[path] or (0, 0))
        missing = {
            path
            for path in self.known.keys() - stamps.keys()
            if any(map(path.is_relative_to, roots)) and _is_gone(path)
        }
        self.report.removed = len(missing)
        self.store.remove_files([*self.spoiled, *missing])
        return self.report

    def _fail(self, path: Path, error: ShotlabError | OSError) -> None:
        self.report.failed.append(Problem(path, describe(error).removeprefix(f"{path}: ")))
        if path in self.known and isinstance(error, ShotlabError):  # it no longer holds what was indexed
            self.spoiled.add(path)

    def _add(self, path: Path, content: str, sampled: SampledVideo | None, stamp: tuple[int, int]) -> None:
        if (video := self.store.video_with(content)) is None:
            assert sampled is not None
            video = self.store.add_video(content, sampled.info, *self.encoder.features(sampled))
        others = self.store.files(video)
        moved_from = next((file.path for file in others if _is_gone(file.path)), None)
        self.store.add_file(path, video, stamp, moved_from)
        if any(file.path == path for file in others):
            self.report.unchanged += 1
        elif moved_from:
            self.known.pop(moved_from, None)
            self.report.unchanged += 1
            self.report.moved += 1
        else:
            self.report.indexed += 1
            if self.store.files(video)[0].blank:
                self.report.blank.append(Problem(path, BLANK))
