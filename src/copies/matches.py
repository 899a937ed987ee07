"""Listing findings as matches between files, with their review decisions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from pathlib import Path
from typing import Any

from ..core.spans import Span
from ..library.comparisons import Pair, Segment, swapped
from ..library.decisions import Decisions, Subject
from ..library.files import StoredFile
from .findings import Findings
from .links import CROWD


@dataclass(frozen=True)
class Match:
    """Two files, and the footage that they share.

    Attributes:
        kind: `duplicate` or `partial` if their pixels agree, `similar` if not, and `unchecked` if that is unknown.
        only_a, only_b: what each has that the other lacks.
        sound: `same` or `different` along the segments; None if either is silent there, or they are not checked.
        identical: whether the files have the same bytes. `linked` files are also one file on disk.
        via: the file that both were checked against, if not against each other.
    """

    a: Path
    b: Path
    score: float
    kind: str
    segments: list[Segment]
    decision: str | None = None
    only_a: list[Span] = field(default_factory=list)
    only_b: list[Span] = field(default_factory=list)
    sound: str | None = None
    identical: bool = False
    linked: bool = False
    via: Path | None = None

    def swapped(self) -> Match:
        segments = swapped(self.segments)
        return replace(self, a=self.b, b=self.a, segments=segments, only_a=self.only_b, only_b=self.only_a)


type Listed = tuple[Subject, Match]


def list_matches(findings: Findings, decisions: Decisions, every_pair: bool) -> list[Listed]:
    """A library's matches, surest first, with what a decision on each would be about."""
    pairs = findings.links.pairs(crowds=every_pair) | {(a, b) for a, b in findings.reviewed if a != b}
    found = [entry for pair in pairs for entry in matches_of(findings, pair, decisions, every_pair)]
    for files in findings.videos.files.values():
        found += _of_identical_files(findings, files, decisions, every_pair) if len(files) > 1 else []
    found = [(subject, match if match.a < match.b else match.swapped()) for subject, match in found]
    return sorted(found, key=lambda entry: (-entry[1].score, entry[1].a.parts, entry[1].b.parts))


def matches_of(findings: Findings, pair: Pair, decisions: Decisions, every_pair: bool = True) -> list[Listed]:
    """A match for each file of one video with each file of the other."""
    if (finding := findings[pair]) is None:
        return []
    files = findings.videos.files
    ours, theirs = (
        files[side] if every_pair or len(files[side]) <= CROWD else files[side][:1] for side in pair
    )
    subject = Subject.pair(ours[0].digest, theirs[0].digest)
    via = None if finding.via is None else files[finding.via][0].path
    details: dict[str, Any] = vars(finding) | {"via": via, "sound": findings.sound_of(pair)}
    details["decision"] = decisions.verdict(subject)
    return [(subject, Match(a.path, b.path, **details)) for a, b in product(ours, theirs)]


def _of_identical_files(
    findings: Findings, files: list[StoredFile], decisions: Decisions, every_pair: bool
) -> Iterator[Listed]:
    first, *others = files
    whole, subject = [Segment.whole(first.duration_s)], Subject.pair(first.digest, first.digest)
    sound = findings.sound_along((first.video, first.video), whole)
    same = Match(first.path, first.path, 1.0, "duplicate", whole, decisions.verdict(subject), sound=sound)
    places = {file.path: place_on_disk(file.path) for file in files}
    for a, b in combinations(files, 2) if every_pair or len(files) <= CROWD else product([first], others):
        linked = places[a.path] == places[b.path]
        yield subject, replace(same, a=a.path, b=b.path, identical=True, linked=linked)


def place_on_disk(path: Path) -> object:
    """A value that is the same for all the paths and links that lead to one file."""
    with suppress(OSError):
        if (status := path.stat()).st_ino:
            return status.st_dev, status.st_ino
    return path.resolve()
