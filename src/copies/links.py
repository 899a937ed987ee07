"""Which of a library's videos share footage. Few pairs are checked on pixels, and the others follow from those.

Two videos that were each found to hold the same footage of a third hold the same footage. So 300 copies of one
clip take 299 checks.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import combinations, product

from ..library.comparisons import DEFAULT_MIN_SCORE, LEAST_GAP_S, Box, Checked, Proposed, Segment, joined
from ..library.files import StoredFile
from ..library.store import Store
from .propose.survey import survey_of
from .verify.verifier import Pair, PairVerifier

CHECKED_FROM = 0.3  # a proposal's score
SUREST, SUREST_CHECKED_FROM = 2, 0.05  # each video's surest proposals get their chance from a lower one
PROPOSAL_SLACK_S = 1.1
SAME_REGION = 0.3  # intersection over union, of the parts of a third video's frame that two others show
HUBS_TRIED = 3
CROWD = 8  # videos that are linked to one


@dataclass(frozen=True)
class Link:
    """Checked footage of a pair. `via` is the video that both were checked against, if not against each other."""

    checked: Checked
    via: int | None = None

    @property
    def length_s(self) -> float:
        return sum(each.a_end_s - each.a_start_s for each in self.checked.segments)


class Relations:
    """Making this does all the comparing and checking.

    Args:
        files: those of each video that is not blank.
        wanted: pairs of videos to compare even if the shortlist lacks them.
    """

    def __init__(self, store: Store, files: dict[int, list[StoredFile]], wanted: Iterable[Pair]) -> None:
        self.files, self.survey = files, survey_of(store)
        self.examiner = PairVerifier(store, self.files)
        self.links: dict[int, dict[int, Checked]] = defaultdict(dict)  # with the outer key as side a
        self._asked: set[Pair] = set()
        self._linked_through: dict[Pair, int] = {}
        wanted = {self.ordered(*pair) for pair in wanted}
        listed = (self.ordered(a, b) for a, b in self.survey.pairs if a in files and b in files)
        candidates = list(dict.fromkeys([*listed, *sorted(wanted)]))
        self.examiner.propose(candidates)
        self.proposed = {pair: each for pair in candidates if (each := self.examiner.proposed[pair])}
        hubs = self._hubs()
        self._check([self.ordered(hub, video) for video, hub in hubs.items() if hub != video])
        others = list(self._worth_checking(wanted, self.survey.is_large))
        for pairs in (self._one_for_each(others), others):
            self._check([pair for pair in pairs if not self._follows(pair)])
            self._link_to_hubs(hubs)

    def ordered(self, one: int, other: int) -> Pair:
        """By content, so that results do not depend on the order of indexing."""
        return (one, other) if self.files[one][0].digest < self.files[other][0].digest else (other, one)

    def link(self, pair: Pair) -> Link | None:
        """What the pair shares. A check of its own counts, unless a third video shows plainly more."""
        a, b = pair
        ours, theirs = self.links.get(a, {}), self.links.get(b, {})
        best = Link(ours[b], self._linked_through.get(pair)) if b in ours else None
        hubs = nlargest(HUBS_TRIED, ours.keys() & theirs.keys(), key=self._standing)
        for hub in hubs:
            if checked := _through(self.links[hub][a], self.links[hub][b]):
                link = Link(checked, hub)
                best = link if best is None or link.length_s > best.length_s + LEAST_GAP_S else best
        return best

    def pairs(self, crowds: bool) -> set[Pair]:
        """All that may share footage. Without `crowds`, the videos of a crowd are paired only with its hub."""
        pairs: set[Pair] = set()
        for linked in self.links.values():
            if crowds or len(linked) <= CROWD:
                pairs.update(self.ordered(*pair) for pair in combinations(linked, 2))
        for a, b in self.proposed:
            shared = self.links.get(a, {}).keys() & self.links.get(b, {}).keys()
            if crowds or not shared or (a, b) in self._asked:
                pairs.add((a, b))
        return pairs

    def refutation(self, pair: Pair) -> Checked | None:
        """For a pair with no link: its check, if it had one."""
        return self.examiner.checked.get(pair) if pair in self._asked else None

    @property
    def has_crowd(self) -> bool:
        return any(len(linked) > CROWD for linked in self.links.values())

    def _standing(self, video: int) -> tuple[int, str]:
        return len(self.links.get(video, ())), self.files[video][0].digest

    def _check(self, pairs: list[Pair]) -> None:
        pairs = [pair for pair in pairs if pair not in self._asked]
        self.examiner.check(pairs)
        self._asked.update(pairs)
        for a, b in pairs:
            if (checked := self.examiner.checked.get((a, b))) and checked.segments:
                self._add_link(a, b, checked)
                self._linked_through.pop((a, b), None)

    def _add_link(self, a: int, b: int, checked: Checked) -> None:
        self.links[a][b], self.links[b][a] = checked, checked.swapped()

    def _one_for_each(self, pairs: list[Pair]) -> list[Pair]:
        """For each video that has no link, its surest pair with one that has."""
        surest = {}
        for a, b in sorted(pairs, key=lambda pair: (self.proposed[pair].score, self._standing(pair[0]))):
            if (a in self.links) != (b in self.links) and (a, b) not in self._asked:
                surest[b if a in self.links else a] = a, b
        return list(surest.values())

    def _link_to_hubs(self, hubs: dict[int, int]) -> None:
        """A video that met only a copy of a hub is thereby linked to that hub's other copies too."""
        for video, hub in hubs.items():
            linked = self.links.get(video, {})
            for other in [
                each for each in linked if hub in linked and each != hub and each not in self.links[hub]
            ]:
                if self._holds_all(hub, video) and (checked := _through(linked[hub], linked[other])):
                    self._add_link(hub, other, checked)
                    self._linked_through[self.ordered(hub, other)] = video

    def _hubs(self) -> dict[int, int]:
        """Each video's hub. The video that likely shares the most, as a rule an original, takes its partners first."""
        partners: dict[int, dict[int, float]] = defaultdict(dict)
        for (a, b), proposed in self.proposed.items():
            if proposed.score >= DEFAULT_MIN_SCORE:
                shared_s = sum(
                    each.a_end_s - each.a_start_s + each.b_end_s - each.b_start_s
                    for each in proposed.segments
                )
                partners[a][b] = partners[b][a] = proposed.score * shared_s

        def standing(video: int) -> tuple[float, str]:
            return round(sum(partners[video].values()), 4), self.files[video][0].digest

        hubs: dict[int, int] = {}
        for video in sorted(partners, key=standing, reverse=True):
            if video not in hubs:
                hubs |= {each: video for each in (video, *partners[video]) if each not in hubs}
        return hubs

    def _worth_checking(self, wanted: set[Pair], is_large: bool) -> Iterator[Pair]:
        """In a large library every video has a look-alike, and to check the surest would be to read them all."""
        scores = defaultdict(list)
        for pair, proposed in self.proposed.items():
            for video in pair:
                scores[video].append(proposed.score)
        least = {video: CHECKED_FROM if is_large else checked_from(each) for video, each in scores.items()}
        for (a, b), proposed in self.proposed.items():
            if proposed.score >= min(least[a], least[b]) or (a, b) in wanted:
                yield a, b

    def _follows(self, pair: Pair) -> bool:
        """Whether the checks so far account for all that the pair may share."""
        if (link := self.link(pair)) is None:
            return False
        # What one of them shares, a third video that holds all of it shares too.
        held_whole = link.via is not None and any(self._holds_all(link.via, video) for video in pair)
        has_no_gap = len(link.checked.segments) == 1
        return (held_whole and has_no_gap) or _accounts_for(link.checked, self.proposed[pair])

    def _holds_all(self, hub: int, video: int) -> bool:
        held_s = Link(self.links[video][hub]).length_s
        return held_s > self.files[video][0].duration_s - LEAST_GAP_S


def checked_from(scores: Iterable[float]) -> float:
    """The score from which a video's proposals are checked, given all of theirs."""
    surest = nlargest(SUREST, scores)
    return max(min([*surest, CHECKED_FROM]), SUREST_CHECKED_FROM)


def _accounts_for(checked: Checked, proposed: Proposed) -> bool:
    def holds(outer: Segment, inner: Segment) -> bool:
        starts = outer.a_start_s - inner.a_start_s, outer.b_start_s - inner.b_start_s
        ends = inner.a_end_s - outer.a_end_s, inner.b_end_s - outer.b_end_s
        return max(*starts, *ends) <= PROPOSAL_SLACK_S

    if proposed.score < DEFAULT_MIN_SCORE:  # its segments say too little
        return True
    return all(any(holds(outer, inner) for outer in checked.segments) for inner in proposed.segments)


def _through(ours: Checked, theirs: Checked) -> Checked | None:
    """What two videos share, from what each shares with a third, which is side a of both."""
    if _overlap(ours.box_a, theirs.box_a) < SAME_REGION:  # as a picture and its inset
        return None
    segments = []
    for one, other in product(ours.segments, theirs.segments):
        start_s, end_s = max(one.a_start_s, other.a_start_s), min(one.a_end_s, other.a_end_s)
        if end_s - start_s >= min(
            2 * LEAST_GAP_S, one.a_end_s - one.a_start_s, other.a_end_s - other.a_start_s
        ):
            segments.append(Segment(*_part_of_b(one, start_s, end_s), *_part_of_b(other, start_s, end_s)))
    if not segments:
        return None
    sound = "same" if ours.sound == theirs.sound == "same" else None
    framings = ours.framing_of_b, theirs.framing_of_b
    return Checked(min(ours.score, theirs.score), joined(segments), ours.box_b, theirs.box_b, sound, framings)


def _part_of_b(segment: Segment, start_s: float, end_s: float) -> tuple[float, float]:
    first_s, last_s = (round(segment.time_in_b(time_s), 2) for time_s in (start_s, end_s))
    return first_s, segment.b_end_s if end_s == segment.a_end_s else last_s


def _overlap(one: Box, other: Box) -> float:
    width = max(min(one[2], other[2]) - max(one[0], other[0]), 0)
    height = max(min(one[3], other[3]) - max(one[1], other[1]), 0)
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other))
    return width * height / (areas - width * height + 1e-9)
