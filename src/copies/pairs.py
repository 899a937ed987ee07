"""Which of a library's videos share footage, and where."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, product
from pathlib import Path

from ..core.console import track
from ..core.errors import ShotlabError
from ..core.files import Location
from ..core.threads import CORES, map_ahead
from .decisions import Decisions, Subject
from .frame_features import FrameFeatures
from .groups import group_duplicates
from .matching import DEFAULT_MIN_SCORE, Comparison, Segment, compare
from .shortlist import Shortlist
from .store import Store, StoredFile, open_library

MOST_THREADS = 4  # part of an alignment holds the GIL


@dataclass(frozen=True)
class Match:
    """`kind` is `duplicate` if the segments cover nearly all of both videos, and `partial` if not."""

    a: Path
    b: Path
    score: float
    kind: str
    segments: list[Segment]
    decision: str | None = None


@dataclass(frozen=True)
class Copies:
    """Matches, surest first; groups of duplicates; and the videos that are too blank to match."""

    matches: list[Match]
    groups: list[list[Path]]
    blank: list[Path]


def find_copies(library: Location, min_score: float = DEFAULT_MIN_SCORE) -> Copies:
    """Every pair of videos that share footage. Rejected pairs are left out, and accepted ones always in.

    Args:
        min_score: from 0, which lists every candidate, to 1.
    """
    with open_library(Path(library)) as store:
        matches = [match for _, match in reviewed_matches(store, min_score) if match.decision != "rejected"]
        blank = [file.path for file in store.files() if file.blank]
    sure = (match for match in matches if match.score >= max(min_score, DEFAULT_MIN_SCORE) or match.decision)
    return Copies(
        matches, group_duplicates((match.a, match.b) for match in sure if match.kind == "duplicate"), blank
    )


def check_score(min_score: float) -> None:
    if not 0 <= min_score <= 1:
        raise ShotlabError(f"A score of {min_score} does not exist. Give one from 0 to 1.")


def reviewed_matches(store: Store, min_score: float) -> list[tuple[Subject, Match]]:
    """The matches from `min_score` on, and all that were accepted, each with its decision."""
    check_score(min_score)
    decisions, found = Decisions(store), []
    for a, b, comparison in _comparisons(store, decisions):
        subject = Subject.pair(a.digest, b.digest)
        match = Match(
            a.path, b.path, comparison.score, comparison.kind, comparison.segments, decisions.verdict(subject)
        )
        if match.score >= min_score or match.decision == "accepted":
            found.append((subject, match if a.path < b.path else _swapped(match)))
    return sorted(found, key=lambda entry: (-entry[1].score, entry[1].a, entry[1].b))


def _swapped(match: Match) -> Match:
    segments = [Segment(s.b_start_s, s.b_end_s, s.a_start_s, s.a_end_s) for s in match.segments]
    return replace(match, a=match.b, b=match.a, segments=sorted(segments))


def _comparisons(store: Store, decisions: Decisions) -> Iterator[tuple[StoredFile, StoredFile, Comparison]]:
    files = store.matchable()
    for same in files.values():
        whole = Comparison(1.0, "duplicate", [Segment(0, same[0].duration_s, 0, same[0].duration_s)])
        yield from ((a, b, whole) for a, b in combinations(same, 2))
    ids = {same[0].digest: video for video, same in files.items()}
    pairs = {(one, other) for one, other in Shortlist(store).pairs().tolist()}
    for subject in (decision.subject for decision in decisions if decision.accepted):
        if subject.start_s is None and subject.a != subject.b and {subject.a, subject.b} <= ids.keys():
            pairs.add((min(ids[subject.a], ids[subject.b]), max(ids[subject.a], ids[subject.b])))
    # In the order of their content, so that the result does not depend on the order of indexing.
    ordered = [
        sorted(pair, key=lambda video: files[video][0].digest)
        for pair in sorted(pairs)
        if set(pair) <= files.keys()
    ]
    for (one, other), comparison in zip(ordered, _aligned(store, ordered), strict=True):
        if comparison:
            yield from ((a, b, comparison) for a, b in product(files[one], files[other]))


def _aligned(store: Store, pairs: list[list[int]]) -> Iterator[Comparison | None]:
    """This thread reads while others align, so that a library larger than memory costs no waiting."""

    def align(pair: tuple[FrameFeatures | None, FrameFeatures | None]) -> Comparison | None:
        one, other = pair
        return compare(one, other) if one and other else None

    features = lru_cache(maxsize=16)(store.features)
    read = ((features(one), features(other)) for one, other in track(pairs, "Aligning"))
    with map_ahead(align, read, min(CORES, MOST_THREADS)) as comparisons:
        yield from comparisons
