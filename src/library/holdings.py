"""What a library holds: listing it, summing it up, and taking files or templates out of it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ShotlabError
from ..core.files import Location, Locations, as_paths
from .files import StoredFile
from .opening import open_library, write_library
from .schema import LIBRARY_FORMAT


@dataclass(frozen=True)
class LibraryStatus:
    """A library's totals. Files with the same bytes are one of the `videos`, and count once in `hours`.

    Attributes:
        offline: files that are not in their place as they were indexed.
        outdated: files that `index` will read again: those of format 1, and those whose features were damaged.
    """

    files: int
    videos: int
    hours: float
    gigabytes: float
    offline: int
    blank: int
    outdated: int
    codecs: dict[str, int]
    templates: int
    decisions: int
    backbone: str
    format: int
    library_megabytes: float


def list_videos(library: Location) -> list[StoredFile]:
    """A library's files, in path order."""
    with open_library(Path(library)) as store:
        return store.files.all()


def library_status(library: Location) -> LibraryStatus:
    """A summary of what a library holds."""
    with open_library(Path(library)) as store:
        files = store.files.all()
        videos = {file.video: file for file in files}
        return LibraryStatus(
            files=len(files),
            videos=len(videos),
            hours=round(sum(file.duration_s for file in videos.values()) / 3600, 3),
            gigabytes=round(sum(file.size for file in files) / 1e9, 3),
            offline=sum(not file.is_unchanged() for file in files),
            blank=sum(file.blank for file in files),
            outdated=sum(file.facts is None for file in files),
            codecs=dict(Counter(file.facts.codec for file in files if file.facts).most_common()),
            templates=len(store.templates.all()),
            decisions=len(list(store.decisions())),
            backbone=store.settings.get("extractor")["backbone"]["source"],
            format=LIBRARY_FORMAT,
            library_megabytes=round(sum(each.stat().st_size for each in store.folder.iterdir()) / 1e6, 1),
        )


def remove_videos(paths: Locations, library: Location, only_offline: bool = False) -> list[Path]:
    """Take files, and all files below folders, out of a library, and return them. No video is deleted.

    Review decisions stay, and hold again if the videos come back.

    Args:
        only_offline: spare the files that are still in their place.
    """
    with open_library(Path(library)):  # so that a wrong path makes no library
        pass
    with write_library(Path(library)) as store:
        files = store.files.all()
        chosen: dict[Path, StoredFile] = {}
        for path in as_paths(paths):
            if not (named := [file for file in files if file.is_below(path.resolve())]):
                raise ShotlabError(
                    f"{path}: the library holds nothing there. `shotlab videos` lists its files."
                )
            chosen |= {file.path: file for file in named}
        removed = sorted(path for path, file in chosen.items() if not (only_offline and file.is_unchanged()))
        store.files.remove(removed)
    return removed


@dataclass(frozen=True)
class ListedTemplate:
    """A saved template, with the counts of its reviewed hits."""

    name: str
    folder: Path | None
    pictures: int
    accepted: int
    rejected: int


def list_templates(library: Location) -> list[ListedTemplate]:
    """The templates that a library has been searched for, and so offers for review."""
    with open_library(Path(library)) as store:
        verdicts = Counter((decision.subject.a, decision.accepted) for decision in store.decisions())
        return [
            ListedTemplate(
                each.key, each.folder, len(each.codes), verdicts[each.key, True], verdicts[each.key, False]
            )
            for each in store.templates.all()
        ]


def remove_template(library: Location, name: str) -> ListedTemplate:
    """Take a template and the decisions on its hits out of a library. Its pictures are not deleted."""
    if (listed := next((each for each in list_templates(library) if each.name == name), None)) is None:
        raise ShotlabError(f"{library}: has no template {name!r}. `shotlab templates` lists them.")
    with open_library(Path(library)) as store:
        store.templates.remove(name)
    return listed
