"""Adding videos to a library."""

from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import ShotlabError
from ..core.files import Location, Locations, as_paths
from ..features.layer_maxima import LayerMaxima
from ..video.batch import Failure, Problem, each_video
from ..video.folders import find_videos, in_shard
from ..video.reader import VideoInfo
from ..video.source import Video
from .encoder import Encoder, extractor_for
from .fingerprints import Fingerprints
from .frame_features import BLANK, FrameFeatures
from .shortlist import Shortlist
from .store import DATABASE, Store, StoredFile, open_library, write_library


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
        checkpoint: for a new library: a fingerprint net or a TRN, which then makes the fingerprints.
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
    held: LayerMaxima | None = None
    if (folder / DATABASE).exists():
        with open_library(folder, may_be_empty=True) as store:
            if store.is_ready():
                held = Encoder.of(store, backbone).extractor
                same = {file.path for file in store.files() if file.is_unchanged()}
                files = [file for file in files if file not in same]
    extractor = held or extractor_for(backbone, checkpoint)
    with each_video(files, extractor.of_video, "Extracting") as outcomes:
        for _ in outcomes:  # a failure is met again, and reported, when the file is added
            pass


def _is_gone(path: Path) -> bool:
    """A folder that cannot be read is no reason to forget its files."""
    try:
        return not path.exists()
    except OSError:
        return False


@dataclass(frozen=True)
class _Read:
    """`stamp` is the size and time of change that went with `digest`. Known content has no `description`."""

    digest: str
    stamp: tuple[int, int]
    description: tuple[VideoInfo, FrameFeatures, Fingerprints] | None


class _Indexing:
    def __init__(self, store: Store, encoder: Encoder) -> None:
        self.store, self.encoder, self.report = store, encoder, IndexReport()
        self.known = {file.path: file for file in store.files()}
        self.unprobed = store.unprobed()
        self.stored = {file.digest for file in self.known.values() if file.video not in self.unprobed}
        self.spoiled: set[Path] = set()

    def run(self, files: list[Path], roots: list[Path]) -> IndexReport:
        changed = [file for file in files if not self._is_held(file)]
        self.report.unchanged = len(files) - len(changed)
        if changed:
            self.encoder.check_net()
        with each_video(changed, self._read, "Indexing") as outcomes:
            for path, outcome in outcomes:
                if isinstance(outcome, _Read):
                    self._add(path, outcome)
                else:
                    self._fail(path, outcome)
        missing = {
            path
            for path in self.known.keys() - set(files)
            if any(map(path.is_relative_to, roots)) and _is_gone(path)
        }
        self.report.removed = len(missing)
        self.store.remove_files([*self.spoiled, *missing])
        return self.report

    def _is_held(self, path: Path) -> bool:
        file = self.known.get(path)
        return file is not None and file.is_unchanged() and file.video not in self.unprobed

    def _read(self, video: Video) -> _Read:
        """Runs in several threads, and does not touch the database."""
        stamp = video.stamp.size, video.stamp.modified_ns
        if video.digest in self.stored:
            return _Read(video.digest, stamp, None)
        return _Read(video.digest, stamp, self.encoder.describe(video))

    def _fail(self, path: Path, error: Failure) -> None:
        self.report.failed.append(Problem.of(path, error))
        has_changed = path in self.known and not self.known[path].is_unchanged()
        if has_changed and isinstance(error, ShotlabError):  # it no longer holds what was indexed
            self.spoiled.add(path)

    def _add(self, path: Path, read: _Read) -> None:
        if (video := self.store.video_with(read.digest)) is None:
            assert read.description is not None
            video = self.store.add_video(read.digest, *read.description)
        elif video in self.unprobed and read.description:
            self.store.add_probes(video, read.description[1])
            self.unprobed.remove(video)
        others = self.store.files(video)
        moved_from = next((file.path for file in others if _is_gone(file.path)), None)
        self.store.add_file(path, video, read.stamp, moved_from)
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
