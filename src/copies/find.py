"""The matches among a library's files, with their kinds and their review decisions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain, combinations, product
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import ShotlabError
from ..core.files import Location
from ..core.spans import Span
from ..library.comparisons import (
    DEFAULT_MIN_SCORE,
    UNFRAMED,
    Finding,
    Framing,
    Segment,
    Timeline,
    finding_of,
    swapped,
    total_s,
)
from ..library.damage import refuse_damage, warn_of_unread
from ..library.decisions import Decisions, Subject
from ..library.files import FileFacts, StoredFile, matchable
from ..library.opening import open_library
from ..library.store import Store
from .groups import crowds_of_whole_copies, group_duplicates
from .keep import choose_keep
from .links import CROWD, Relations
from .verify.verifier import Pair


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


class Group(NamedTuple):
    """Duplicates in path order, the one to keep, and why."""

    files: list[StoredFile]
    keep: StoredFile
    reason: str


def find_copies(library: Location, min_score: float = DEFAULT_MIN_SCORE, every_pair: bool = True) -> Copies:
    """The pairs of videos that share footage. Rejected pairs are left out, and accepted ones always in.

    Args:
        min_score: from 0, which lists every candidate, to 1.
        every_pair: False pairs each video of a crowd, such as 300 copies of one clip, with one of them only.
    """
    with open_library(Path(library)) as store:
        refuse_damage(store)
        listing = Listing(store, min_score)
        matches = [match for _, match in listing.matches(every_pair) if match.decision != "rejected"]
        groups, stored = [[file.path for file in group.files] for group in listing.groups], listing.stored
        named = {*chain(*groups), *(match.a for match in matches), *(match.b for match in matches)}
        return Copies(
            matches,
            groups,
            blank=[file.path for file in stored if file.blank],
            abridged=not every_pair and listing.has_crowd,
            keep=[group.keep.path for group in listing.groups],
            keep_reasons=[group.reason for group in listing.groups],
            files=[file.shown for file in stored if file.path in named],
        )


def check_score(min_score: float) -> None:
    if not 0 <= min_score <= 1:
        raise ShotlabError(f"A score of {min_score} does not exist. Give one from 0 to 1.")


class Listing:
    """A library's matches from `min_score` on and all that were accepted, and its groups."""

    def __init__(self, store: Store, min_score: float) -> None:
        check_score(min_score)
        warn_of_unread(store)
        self.min_score, self.decisions, self.stored = min_score, Decisions(store), store.files()
        self.files = matchable(self.stored)
        ids = {files[0].digest: video for video, files in self.files.items()}
        self.reviewed = {
            (ids[subject.a], ids[subject.b]): decision.accepted
            for decision in self.decisions
            if (subject := decision.subject).start_s is None and {subject.a, subject.b} <= ids.keys()
        }
        accepted = [(a, b) for (a, b), is_accepted in self.reviewed.items() if is_accepted and a != b]
        self.relations = Relations(store, self.files, accepted)
        self.finding = cache(self._finding)

    @property
    def has_crowd(self) -> bool:
        return self.relations.has_crowd or any(len(files) > CROWD for files in self.files.values())

    def matches(self, every_pair: bool) -> list[tuple[Subject, Match]]:
        pairs = self.relations.pairs(crowds=every_pair)
        pairs.update((a, b) for a, b in self.reviewed if a != b)
        found = [entry for pair in pairs for entry in self._of_pair(pair, every_pair)]
        found += [entry for video in self.files for entry in self._of_identical_files(video, every_pair)]
        found = [(subject, match if match.a < match.b else match.swapped()) for subject, match in found]
        return sorted(found, key=lambda entry: (-entry[1].score, entry[1].a.parts, entry[1].b.parts))

    @cached_property
    def groups(self) -> list[Group]:
        def surest_first(pair: Pair) -> tuple[float, list[str]]:
            found = self.finding(pair)
            return -found[0].score if found else 0, [self.files[video][0].digest for video in pair]

        candidates = {*self.relations.proposed, *self.relations.pairs(crowds=False)}
        pairs = sorted((pair for pair in candidates if self._are_duplicates(*pair)), key=surest_first)
        rejected = {video for pair, is_accepted in self.reviewed.items() if not is_accepted for video in pair}
        crowds = crowds_of_whole_copies(self.relations, self._are_duplicates, rejected)
        groups = group_duplicates(pairs, self._are_duplicates, crowds)
        groups += [[video] for video in self.files.keys() - set(chain(*groups))]
        files = ([file for video in group for file in self._grouped_files(video)] for group in groups)
        made = (self._group_of(sorted(each, key=_in_path_order)) for each in files if len(each) > 1)
        return sorted(made, key=lambda group: _in_path_order(group.files[0]))

    def _group_of(self, files: list[StoredFile]) -> Group:
        """Each file's footage is measured against the longest's, since a slowed copy is longer and has no more."""
        longest = max(files, key=lambda file: file.duration_s).video
        more_s = [self._own_s(file.video, longest) - self._own_s(longest, file.video) for file in files]
        framings = self._framings([file.video for file in files], longest)
        place, reason = choose_keep([file.shown for file in files], more_s, framings)
        if any(self._own_s(file.video, files[place].video) for file in files):
            reason += "; but another has some footage that it lacks"
        if any(self._sound(file.video, files[place].video) == "different" for file in files):
            reason += "; but another has other sound"
        return Group(files, files[place], reason)

    def _framings(self, videos: list[int], reference: int) -> list[Framing]:
        """With the reference's view as 1. Unchecked videos, which a review has joined to it, count as unframed."""
        framings = {}
        for video in videos:
            if video != reference and (link := self.relations.link((reference, video))):
                framings[video] = link.checked.framing_of_b
                framings[reference] = Framing(link.checked.framings[0].picture)
        return [framings.get(video, UNFRAMED) for video in videos]

    def _own_s(self, one: int, other: int) -> float:
        """How much footage `one` has that `other` lacks."""
        if one == other or not (found := self.finding(pair := self.relations.ordered(one, other))):
            return 0
        return total_s(found[0].only_a if pair[0] == one else found[0].only_b)

    def _sound(self, one: int, other: int) -> str | None:
        pair = self.relations.ordered(one, other)
        if one == other or not (found := self.finding(pair)):
            return None
        finding, via = found
        if via is None or finding.sound:
            return finding.sound
        return self.relations.examiner.sound_along(pair, finding.segments)

    def _timeline(self, video: int) -> Timeline:
        return Timeline(self.files[video][0].duration_s, self.relations.survey.blank.get(video, []))

    def _finding(self, pair: Pair) -> tuple[Finding, int | None] | None:
        """With the video through which it was found, if any. None if it is not to be listed."""
        link, is_accepted = self.relations.link(pair), self.reviewed.get(pair, False)
        checked = link.checked if link else self.relations.refutation(pair)
        finding = finding_of(
            self.relations.proposed.get(pair),
            checked,
            lambda: (self._timeline(pair[0]), self._timeline(pair[1])),
            0 if is_accepted else self.min_score,
            is_accepted,
        )
        return (finding, link.via if link else None) if finding else None

    def _are_duplicates(self, one: int, other: int) -> bool:
        found = self.finding(pair := self.relations.ordered(one, other))
        return found is not None and found[0].kind == "duplicate" and self.reviewed.get(pair, True)

    def _grouped_files(self, video: int) -> list[StoredFile]:
        return self.files[video] if self.reviewed.get((video, video), True) else self.files[video][:1]

    def _of_pair(self, pair: Pair, every_pair: bool) -> Iterator[tuple[Subject, Match]]:
        if (found := self.finding(pair)) is None:
            return
        finding, via = found
        ours, theirs = (
            files if every_pair or len(files) <= CROWD else files[:1]
            for files in map(self.files.__getitem__, pair)
        )
        subject = Subject.pair(ours[0].digest, theirs[0].digest)
        details: dict[str, Any] = vars(finding) | {"decision": self.decisions.verdict(subject)}
        if via is not None:
            details["via"] = self.files[via][0].path
            details["sound"] = self._sound(*pair)
        yield from ((subject, Match(a.path, b.path, **details)) for a, b in product(ours, theirs))

    def _of_identical_files(self, video: int, every_pair: bool) -> Iterator[tuple[Subject, Match]]:
        first, *others = files = self.files[video]
        if not others:
            return
        whole = [Segment(0, first.duration_s, 0, first.duration_s)]
        subject = Subject.pair(first.digest, first.digest)
        sound = self.relations.examiner.sound_along((video, video), whole)
        same = Match(
            first.path, first.path, 1.0, "duplicate", whole, self.decisions.verdict(subject), sound=sound
        )
        places = {file.path: _place_on_disk(file) for file in files}
        for a, b in combinations(files, 2) if every_pair or len(files) <= CROWD else product([first], others):
            linked = places[a.path] == places[b.path]
            yield subject, replace(same, a=a.path, b=b.path, identical=True, linked=linked)


def _in_path_order(file: StoredFile) -> tuple[str, ...]:
    return file.path.parts


def _place_on_disk(file: StoredFile) -> object:
    with suppress(OSError):
        if (status := file.path.stat()).st_ino:
            return status.st_dev, status.st_ino
    return file.path
