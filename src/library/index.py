"""Adding videos to a library."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..core.files import Location, Locations, Stamp, as_paths
from ..features.layer_maxima import LayerMaxima
from ..video.batch import Problem, each_video
from ..video.folders import find_videos, in_shard, is_system_folder
from ..video.source import Video
from .damage import mend_if_damaged, warn_of_unread
from .encoder import Encoder, extractor_for
from .files import StoredFile, earlier_path
from .frame_features import BLANK
from .opening import open_library, write_library
from .shortlist import Shortlist
from .store import Store
from .table import DATABASE, Damaged
from .videos import Description


@dataclass
class IndexReport:
    """Counts of files. `moved` ones are among the `unchanged`, and `blank` ones among the `indexed`.

    Attributes:
        removed: files that were overwritten, or lie in a waste bin.
        offline: files of the given folders that were not seen. They stay in the library.
    """

    indexed: int = 0
    unchanged: int = 0
    moved: int = 0
    removed: int = 0
    failed: list[Problem] = field(default_factory=list)
    blank: list[Problem] = field(default_factory=list)
    offline: int = 0


def index_videos(
    paths: Locations,
    library: Location,
    backbone: str | None = None,
    checkpoint: Location | None = None,
    by_scene: bool | None = None,
    shard: tuple[int, int] | None = None,
) -> IndexReport:
    """Bring a library up to date with these files and folders, and create it if need be.

    A file is read only if its size or time of change is new, and decoded only if its content is. A file
    that has gone stays, as an offline one. A bad file is reported and passed over. A damaged library is mended.

    Args:
        backbone: for a new library: an option of the `backbone` group, a hub name or a folder.
        checkpoint: for a new library: a fingerprint net or a TRN, which then makes the fingerprints.
        by_scene: for a new library: False keeps one fingerprint a video, which misses partial copies.
        shard: `(k, n)` takes the k-th of n parts of the files. Shards may run at the same time.
    """
    roots, folder = [path.resolve() for path in as_paths(paths)], Path(library)
    net = Path(checkpoint) if checkpoint else None
    files = list(dict.fromkeys(path.resolve() for path in find_videos(roots, list_unreadable=True)))
    if shard:
        files = in_shard(files, shard)
        _extract_ahead(files, folder, backbone, net)
    with write_library(folder, mend_if_damaged) as store:
        report = _Indexing(store, Encoder.settle(store, backbone, net, by_scene)).run(files, roots)
        warn_of_unread(store)
        Shortlist(store).save()
    return report


def _extract_ahead(files: list[Path], folder: Path, backbone: str | None, checkpoint: Path | None) -> None:
    """Fill the feature cache without the library's lock, so that shards wait only for each other's writes."""
    held: LayerMaxima | None = None
    if (folder / DATABASE).exists():
        with suppress(Damaged), open_library(folder, may_be_empty=True) as store:
            if store.is_ready():
                held = Encoder.of(store, backbone).extractor
                same = {file.path for file in store.files.all() if file.is_unchanged()}
                files = [file for file in files if file not in same]
    extractor = held or extractor_for(backbone, checkpoint)
    with each_video(files, extractor.of_video, "Extracting") as outcomes:
        for _ in outcomes:  # a failure is met again, and reported, when the file is added
            pass


@dataclass(frozen=True)
class _Read:
    """A file that has been read. `stamp` is the one that went with `digest`. Known content has no `description`."""

    digest: str
    stamp: Stamp
    description: Description | None


class _Indexing:
    """One run of `index`. A record leaves only on evidence, since a drive that is away looks like a deletion."""

    def __init__(self, store: Store, encoder: Encoder) -> None:
        self.store, self.encoder, self.report = store, encoder, IndexReport()
        self.known = {file.path: file for file in store.files.all()}
        self.current = {file.digest for file in self.known.values() if file.facts}
        self.same_folders: set[Path] = set()  # where a known file is as it was, so no other card has come

    def run(self, files: list[Path], roots: list[Path]) -> IndexReport:
        unread = set(self.store.videos.unread())
        to_mend = [path for path, file in self.known.items() if file.video in unread and file.is_unchanged()]
        files = list(dict.fromkeys([*files, *to_mend]))
        as_they_were = {path for path in files if path in self.known and self.known[path].is_unchanged()}
        with_several_cards = {path.parent for path, file in self.known.items() if file.is_earlier}
        self.same_folders = {path.parent for path in as_they_were} - with_several_cards
        changed = [path for path in files if not (path in as_they_were and self.known[path].facts)]
        self.report.unchanged = len(files) - len(changed)
        if changed:
            self.encoder.check_net()
        with each_video(changed, self._read, "Indexing") as outcomes:
            for path, outcome in outcomes:
                if isinstance(outcome, _Read):
                    self._add(path, outcome)
                else:
                    self.report.failed.append(Problem.of(path, outcome))
        self._settle_unseen(set(files), roots)
        return self.report

    def _read(self, video: Video) -> _Read:
        """Describe a video unless it is known. This runs in several threads, and does not touch the database."""
        is_known = video.digest in self.current
        return _Read(video.digest, video.stamp, None if is_known else self.encoder.describe(video))

    def _add(self, path: Path, read: _Read) -> None:
        if (former := self.known.get(path)) and former.digest != read.digest:
            self._displace(former)
        if read.description and read.digest not in self.current:
            self.store.save_video(read.digest, read.description)
            self.current.add(read.digest)
        video = self.store.videos.with_digest(read.digest)
        assert video is not None
        others = self.store.files.of(video)
        here = [file.path for file in others if file.path in (path, earlier_path(path, read.digest))]
        moved = [file.path for file in others if file.path not in here and _has_become(file, read.stamp)][:1]
        self.store.files.add(path, video, read.stamp, [*here, *moved])
        for each in moved:
            self.known.pop(each, None)
        if here or moved:
            self.report.unchanged += 1
            self.report.moved += not here
        else:
            self.report.indexed += 1
            if self.store.files.of(video)[0].blank:
                self.report.blank.append(Problem(path, BLANK))

    def _displace(self, former: StoredFile) -> None:
        """Count a file as overwritten, or keep it as an offline one: cameras give the same names on every card."""
        if former.path.parent in self.same_folders:
            self.report.removed += 1
        else:
            self.store.files.set_aside(former)

    def _settle_unseen(self, seen: set[Path], roots: list[Path]) -> None:
        in_bins = []
        for file in self.store.files.all():
            nearest = max(filter(file.path.is_relative_to, roots), default=None)
            if nearest is None or file.path in seen:
                continue
            if any(map(is_system_folder, file.path.relative_to(nearest).parts)):
                in_bins.append(file.path)
            else:
                self.report.offline += not file.is_unchanged()
        self.report.removed += len(in_bins)
        self.store.files.remove(in_bins)


def _has_become(file: StoredFile, stamp: Stamp) -> bool:
    """Whether it was moved or renamed, and now has this stamp. A copy on another drive has another inode."""
    is_same = file.modified_ns == stamp.modified_ns and file.inode in (None, stamp.inode)
    return is_same and not file.is_unchanged()
