"""Choosing the proposals to verify. Each round leaves out the pairs that follow from the rounds before."""

from collections import defaultdict
from collections.abc import Container
from heapq import nlargest

from ...library.comparisons import Checked, Pair, Proposed, Segment
from ..links import Links
from ..scores import DEFAULT_MIN_SCORE
from ..videos import ComparedVideos
from .verifier import PairVerifier

CHECKED_FROM = 0.3  # a proposal's score
SUREST, SUREST_CHECKED_FROM = 2, 0.05  # each video's surest proposals get their chance from a lower one
PROPOSAL_SLACK_S = 1.1


def verify(
    videos: ComparedVideos, proposed: dict[Pair, Proposed], wanted: set[Pair], thorough: Container[int]
) -> Links:
    """Verify each video against its hub, and then whatever else is worth it and does not follow from that."""
    links, verifier = Links(videos, proposed), PairVerifier(videos)

    def check(pairs: list[Pair]) -> None:
        new = [pair for pair in pairs if pair not in links.asked]
        links.add_checks(new, verifier.verify(new))

    hubs = {} if videos.query else _hubs(videos, proposed)
    check([videos.ordered(hub, video) for video, hub in hubs.items() if hub != video])
    others = _worth_checking(proposed, wanted, thorough)
    for pairs in (_one_for_each(links, others), others):
        check([pair for pair in pairs if not _follows(links, pair)])
        links.link_to_hubs(hubs)
    if not videos.query:  # pairs that had no check of their own are compared by their stored sound
        derived = {video for linked in links.of.values() if len(linked) > 1 for video in linked}
        verifier.store_sounds(derived | {video for video, files in videos.files.items() if len(files) > 1})
    return links


def _hubs(videos: ComparedVideos, proposals: dict[Pair, Proposed]) -> dict[int, int]:
    """Each video's hub. The video that likely shares the most, as a rule an original, takes its partners first."""
    partners: dict[int, dict[int, float]] = defaultdict(dict)
    for (a, b), proposed in proposals.items():
        if proposed.score >= DEFAULT_MIN_SCORE:
            segments = proposed.segments
            shared_s = sum(each.a_end_s - each.a_start_s + each.b_end_s - each.b_start_s for each in segments)
            partners[a][b] = partners[b][a] = proposed.score * shared_s

    def standing(video: int) -> tuple[float, str]:
        return round(sum(partners[video].values()), 4), videos.digest(video)

    hubs: dict[int, int] = {}
    for video in sorted(partners, key=standing, reverse=True):
        if video not in hubs:
            hubs |= {each: video for each in (video, *partners[video]) if each not in hubs}
    return hubs


def _worth_checking(
    proposals: dict[Pair, Proposed], wanted: set[Pair], thorough: Container[int]
) -> list[Pair]:
    scores: dict[int, list[float]] = defaultdict(list)
    for pair, proposed in proposals.items():
        for video in pair:
            scores[video] += [proposed.score] if video in thorough else []
    least = {
        video: max(min([*nlargest(SUREST, each), CHECKED_FROM]), SUREST_CHECKED_FROM)
        for video, each in scores.items()
    }
    return [
        (a, b)
        for (a, b), each in proposals.items()
        if each.score >= min(least[a], least[b]) or (a, b) in wanted
    ]


def _one_for_each(links: Links, pairs: list[Pair]) -> list[Pair]:
    """For each video that has no link, its surest pair with one that has."""
    surest = {}
    for a, b in sorted(pairs, key=lambda pair: (links.proposed[pair].score, links.standing(pair[0]))):
        if (a in links.of) != (b in links.of) and (a, b) not in links.asked:
            surest[b if a in links.of else a] = a, b
    return list(surest.values())


def _follows(links: Links, pair: Pair) -> bool:
    """Whether the checks so far account for all that the pair may share."""
    if (link := links.link(pair)) is None:
        return False
    # What one of them shares, a third video that holds all of it shares too.
    held_whole = link.via is not None and any(links.holds_all(link.via, video) for video in pair)
    has_no_gap = len(link.checked.segments) == 1
    return (held_whole and has_no_gap) or _accounts_for(link.checked, links.proposed[pair])


def _accounts_for(checked: Checked, proposed: Proposed) -> bool:
    def holds(outer: Segment, inner: Segment) -> bool:
        starts = outer.a_start_s - inner.a_start_s, outer.b_start_s - inner.b_start_s
        ends = inner.a_end_s - outer.a_end_s, inner.b_end_s - outer.b_end_s
        return max(*starts, *ends) <= PROPOSAL_SLACK_S

    if proposed.score < DEFAULT_MIN_SCORE:  # its segments say too little
        return True
    return all(any(holds(outer, inner) for outer in checked.segments) for inner in proposed.segments)
