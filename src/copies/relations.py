"""Which of a library's videos share footage. Few pairs are checked on pixels, and the others follow from those.

Two videos that were each found to hold the same footage of a third hold the same footage. So 300 copies of one
clip take 299 checks.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import combinations, product

from .comparisons import DEFAULT_MIN_SCORE, LEAST_GAP_S, Box, Checked, Proposed, Segment, joined
from .examiner import Examiner, Pair
from .shortlist import Shortlist
from .store import Store

CHECKED_FROM = 0.2  # a proposal's score
BEST_CHECKED_FROM = 0.02  # for the surest proposal of a video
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
        wanted: pairs of videos to compare even if the shortlist lacks them.
    """

    def __init__(self, store: Store, wanted: Iterable[Pair]) -> None:
        self.files = store.matchable()
        self.examiner = Examiner(store, self.files)
        self.links: dict[int, dict[int, Checked]] = defaultdict(dict)  # with the outer key as side a
        wanted = {self.ordered(*pair) for pair in wanted}
        listed = (
            pair for pair in Shortlist(store).pairs().tolist() if all(map(self.files.__contains__, pair))
        )
        candidates = sorted({self.ordered(*pair) for pair in listed} | wanted, key=sorted)
        self.examiner.propose(candidates)
        self.proposed = {pair: each for pair in candidates if (each := self.examiner.proposed[pair])}
        self._check(self._pairs_with_hubs())
        self._check([pair for pair in self._worth_checking(wanted) if not self._follows(pair)])

    def ordered(self, one: int, other: int) -> Pair:
        """By content, so that results do not depend on the order of indexing."""
        return (one, other) if self.files[one][0].digest < self.files[other][0].digest else (other, one)

    def link(self, pair: Pair) -> Link | None:
        """What the pair shares. A check of its own counts, unless a third video shows plainly more."""
        a, b = pair
        ours, theirs = self.links.get(a, {}), self.links.get(b, {})
        best = Link(ours[b]) if b in ours else None
        hubs = nlargest(HUBS_TRIED, ours.keys() & theirs.keys(), key=self._standing)
        for hub in hubs:
            if checked := _through(self.links[hub][a], self.links[hub][b]):
                link = Link(checked, hub)
                best = link if best is None or link.length_s > best.length_s + LEAST_GAP_S else best
        return best

    def pairs(self, crowds: bool) -> set[Pair]:
        """All that may share footage. Without `crowds`, the videos of a crowd are paired only with its hub."""
        pairs = set()
        for linked in self.links.values():
            if crowds or len(linked) <= CROWD:
                pairs.update(self.ordered(*pair) for pair in combinations(linked, 2))
        for a, b in self.proposed:
            shared = self.links.get(a, {}).keys() & self.links.get(b, {}).keys()
            if crowds or not shared or (a, b) in self.examiner.checked:
                pairs.add((a, b))
        return pairs

    @property
    def has_crowd(self) -> bool:
        return any(len(linked) > CROWD for linked in self.links.values())

    def _standing(self, video: int) -> tuple[int, str]:
        return len(self.links[video]), self.files[video][0].digest

    def _check(self, pairs: list[Pair]) -> None:
        self.examiner.check(pairs)
        for a, b in pairs:
            if (checked := self.examiner.checked.get((a, b))) and checked.segments:
                self.links[a][b], self.links[b][a] = checked, checked.swapped()

    def _pairs_with_hubs(self) -> list[Pair]:
        """Each video with the likely partner that is likeliest to have others: as a rule, the original."""
        partners: dict[int, dict[int, float]] = defaultdict(dict)
        for (a, b), proposed in self.proposed.items():
            if proposed.score >= DEFAULT_MIN_SCORE:
                partners[a][b] = partners[b][a] = proposed.score
        standing = {
            video: (round(sum(each.values()), 4), self.files[video][0].digest)
            for video, each in partners.items()
        }
        hubs = {video: max([video, *each], key=standing.__getitem__) for video, each in partners.items()}
        return [
            self.ordered(video, hubs[video])
            for video in sorted(hubs, key=hubs.__getitem__)
            if hubs[video] != video
        ]

    def _worth_checking(self, wanted: set[Pair]) -> Iterator[Pair]:
        best: dict[int, float] = defaultdict(float)
        for pair, proposed in self.proposed.items():
            for video in pair:
                best[video] = max(best[video], proposed.score)
        for (a, b), proposed in self.proposed.items():
            if proposed.score >= checked_from(min(best[a], best[b])) or (a, b) in wanted:
                yield a, b

    def _follows(self, pair: Pair) -> bool:
        """Whether the checks so far account for all that the features propose."""
        link = self.link(pair)
        return link is not None and _accounts_for(link.checked, self.proposed[pair])


def checked_from(best_score: float) -> float:
    """The score from which a video's proposals are checked, given its best."""
    return max(min(best_score, CHECKED_FROM), BEST_CHECKED_FROM)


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
    return Checked(min(ours.score, theirs.score), joined(segments), ours.box_b, theirs.box_b, sound)


def _part_of_b(segment: Segment, start_s: float, end_s: float) -> tuple[float, float]:
    first_s, last_s = (round(segment.time_in_b(time_s), 2) for time_s in (start_s, end_s))
    return first_s, segment.b_end_s if end_s == segment.a_end_s else last_s


def _overlap(one: Box, other: Box) -> float:
    width = max(min(one[2], other[2]) - max(one[0], other[0]), 0)
    height = max(min(one[3], other[3]) - max(one[1], other[1]), 0)
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other))
    return width * height / (areas - width * height + 1e-9)
