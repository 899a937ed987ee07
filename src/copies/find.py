"""`shotlab copies`: the matches among a library's files, and its groups of duplicates."""

from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from ..core.files import Location
from ..library.damage import refuse_damage
from ..library.files import FileFacts
from ..library.opening import open_library
from .groups import list_groups
from .links import CROWD
from .matches import Match, list_matches
from .pipeline import compare_library
from .scores import DEFAULT_MIN_SCORE


@dataclass(frozen=True)
class Copies:
    """Matches, surest first; groups of duplicates; and the videos that are too blank to match.

    Attributes:
        abridged: whether pairs that follow from the listed ones are left out.
        keep, keep_reasons: for each group, the file that is suggested for keeping, and why.
        files: the facts of each file that a match or a group names.
    """

    matches: list[Match]
    groups: list[list[Path]]
    blank: list[Path]
    abridged: bool = False
    keep: list[Path] = field(default_factory=list)
    keep_reasons: list[str] = field(default_factory=list)
    files: list[FileFacts] = field(default_factory=list)


def find_copies(library: Location, min_score: float = DEFAULT_MIN_SCORE, every_pair: bool = True) -> Copies:
    """The pairs of videos that share footage. Rejected pairs are left out, and accepted ones always in.

    Args:
        min_score: from 0, which lists every candidate, to 1.
        every_pair: False pairs each video of a crowd, such as 300 copies of one clip, with one of them only.
    """
    with open_library(Path(library)) as store:
        refuse_damage(store)
        stored = store.files.all()
        findings = compare_library(store, stored, min_score)
        listed, groups = list_matches(findings, store.decisions(), every_pair), list_groups(findings)
    matches = [match for _, match in listed if match.decision != "rejected"]
    grouped = [[file.path for file in group.files] for group in groups]
    named = {*chain(*grouped), *(match.a for match in matches), *(match.b for match in matches)}
    sizes = [*map(len, findings.links.of.values()), *map(len, findings.videos.files.values())]
    return Copies(
        matches,
        grouped,
        blank=[file.path for file in stored if file.blank],
        abridged=not every_pair and max(sizes, default=0) > CROWD,
        keep=[group.keep.path for group in groups],
        keep_reasons=[group.reason for group in groups],
        files=[file.shown for file in stored if file.path in named],
    )
