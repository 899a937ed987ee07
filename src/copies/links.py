"""Which of a library's videos share footage. Few pairs are checked on pixels, and the others follow from those.

Two videos that were each found to hold the same footage of a third hold the same footage. So 300 copies of one
clip take 299 checks.
"""

from collections import defaultdict
from dataclasses import dataclass
from heapq import nlargest
from itertools import combinations, product

from ..library.comparisons import LEAST_GAP_S, Box, Checked, Pair, Proposed, Segment, joined
from .videos import ComparedVideos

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


class Links:
    """What has been verified, as a graph of the videos that share footage.

    Attributes:
        of: the checks of each video, as side a, with each other video that it is linked to.
        asked: the pairs that were to be verified. The pixels of the `refuted` ones differ.
    """

    def __init__(self, videos: ComparedVideos, proposed: dict[Pair, Proposed]) -> None:
        self.videos, self.proposed = videos, proposed
        self.of: dict[int, dict[int, Checked]] = defaultdict(dict)
        self.asked: set[Pair] = set()
        self.refuted: set[Pair] = set()
        self._linked_through: dict[Pair, int] = {}

    def link(self, pair: Pair) -> Link | None:
        """What the pair shares. A check of its own counts, unless a third video shows plainly more."""
        a, b = pair
        ours, theirs = self.of.get(a, {}), self.of.get(b, {})
        best = Link(ours[b], self._linked_through.get(pair)) if b in ours else None
        hubs = nlargest(HUBS_TRIED, ours.keys() & theirs.keys(), key=self.standing)
        for hub in hubs:
            if checked := _through(self.of[hub][a], self.of[hub][b]):
                link = Link(checked, hub)
                best = link if best is None or link.length_s > best.length_s + LEAST_GAP_S else best
        return best

    def pairs(self, crowds: bool) -> set[Pair]:
        """All pairs that may share footage. Without `crowds`, the videos of a crowd are paired only with its hub."""
        pairs: set[Pair] = set()
        for linked in self.of.values():
            if crowds or len(linked) <= CROWD:
                pairs.update(self.videos.ordered(*pair) for pair in combinations(linked, 2))
        for a, b in self.proposed:
            shared = self.of.get(a, {}).keys() & self.of.get(b, {}).keys()
            if crowds or not shared or (a, b) in self.asked:
                pairs.add((a, b))
        return pairs

    def standing(self, video: int) -> tuple[int, str]:
        return len(self.of.get(video, ())), self.videos.digest(video)

    def holds_all(self, hub: int, video: int) -> bool:
        return Link(self.of[video][hub]).length_s > self.videos.duration_s(video) - LEAST_GAP_S

    def add_checks(self, asked: list[Pair], checks: dict[Pair, Checked]) -> None:
        self.asked.update(asked)
        for pair, checked in checks.items():
            if checked.segments:
                self._add(*pair, checked)
                self._linked_through.pop(pair, None)
            else:
                self.refuted.add(pair)

    def link_to_hubs(self, hubs: dict[int, int]) -> None:
        """Link each video that met only a copy of a hub to the hub itself, and so to its other copies."""
        for video, hub in hubs.items():
            linked = self.of.get(video, {})
            others = [each for each in linked if hub in linked and each != hub and each not in self.of[hub]]
            for other in others:
                if self.holds_all(hub, video) and (checked := _through(linked[hub], linked[other])):
                    self._add(hub, other, checked)
                    self._linked_through[self.videos.ordered(hub, other)] = video

    def _add(self, a: int, b: int, checked: Checked) -> None:
        self.of[a][b], self.of[b][a] = checked, checked.swapped()


def _through(ours: Checked, theirs: Checked) -> Checked | None:
    """What two videos share, from what each shares with a third, which is side a of both."""
    if _overlap(ours.box_a, theirs.box_a) < SAME_REGION:  # as a picture and its inset
        return None
    segments = []
    for one, other in product(ours.segments, theirs.segments):
        start_s, end_s = max(one.a_start_s, other.a_start_s), min(one.a_end_s, other.a_end_s)
        least_s = min(2 * LEAST_GAP_S, one.a_end_s - one.a_start_s, other.a_end_s - other.a_start_s)
        if end_s - start_s >= least_s:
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
