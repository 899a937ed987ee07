"""Listing findings as groups of duplicates, each with the file to keep."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from ..core.spans import total_s
from ..library.comparisons import UNFRAMED, Framing, Pair
from ..library.files import StoredFile
from .findings import Findings
from .keep import choose_keep
from .links import CROWD, Links

WHOLE_COVER = 0.95  # copies that each cover this much of one video, and it of them, duplicate each other


class Group(NamedTuple):
    """Duplicates in path order, the one to keep, and why."""

    files: list[StoredFile]
    keep: StoredFile
    reason: str


def list_groups(findings: Findings) -> list[Group]:
    links, videos, reviewed = findings.links, findings.videos, findings.reviewed

    def are_duplicates(one: int, other: int) -> bool:
        finding = findings[pair := videos.ordered(one, other)]
        return finding is not None and finding.kind == "duplicate" and reviewed.get(pair, True)

    def surest_first(pair: Pair) -> tuple[float, list[str]]:
        return -finding.score if (finding := findings[pair]) else 0, list(map(videos.digest, pair))

    def files_of(video: int) -> list[StoredFile]:
        return videos.files[video] if reviewed.get((video, video), True) else videos.files[video][:1]

    candidates = {*links.proposed, *links.pairs(crowds=False)}
    pairs = sorted((pair for pair in candidates if are_duplicates(*pair)), key=surest_first)
    rejected = {video for pair, is_accepted in reviewed.items() if not is_accepted for video in pair}
    groups = group_duplicates(pairs, are_duplicates, _crowds_of_whole_copies(links, are_duplicates, rejected))
    groups += [[video] for video in videos.files.keys() - set(chain(*groups))]
    members = (sorted(chain(*map(files_of, group)), key=lambda file: file.path.parts) for group in groups)
    made = [_group_of(findings, files) for files in members if len(files) > 1]
    return sorted(made, key=lambda group: group.files[0].path.parts)


def _group_of(findings: Findings, files: list[StoredFile]) -> Group:
    def own_s(one: int, other: int) -> float:
        """How much footage `one` has that `other` lacks."""
        if one == other or not (finding := findings[pair := findings.videos.ordered(one, other)]):
            return 0
        return total_s(finding.only_a if pair[0] == one else finding.only_b)

    # Footage is measured against the longest file's, since a slowed copy is longer and has no more.
    videos, longest = [file.video for file in files], max(files, key=lambda file: file.duration_s).video
    more_s = [own_s(video, longest) - own_s(longest, video) for video in videos]
    framings = _framings(findings.links, videos, longest)
    place, reason = choose_keep([file.shown for file in files], more_s, framings)
    others = set(videos) - {kept := videos[place]}
    if any(own_s(video, kept) for video in others):
        reason += "; but another has some footage that it lacks"
    if any(findings.sound_of(findings.videos.ordered(video, kept)) == "different" for video in others):
        reason += "; but another has other sound"
    return Group(files, files[place], reason)


def _framings(links: Links, videos: list[int], reference: int) -> list[Framing]:
    """Each video's framing, with the reference's view as 1. One that only a review joined to it is unframed."""
    framings = {}
    for video in videos:
        if video != reference and (link := links.link((reference, video))):
            framings[video] = link.checked.framing_of_b
            framings[reference] = Framing(link.checked.framings[0].picture)
    return [framings.get(video, UNFRAMED) for video in videos]


def group_duplicates(
    pairs: Iterable[tuple[int, int]],
    are_duplicates: Callable[[int, int], bool],
    known: Iterable[set[int]] = (),
) -> list[list[int]]:
    """Groups in which every video duplicates every other, so that none chains through a third.

    Args:
        pairs: those to join if possible, surest first.
        known: groups to start from, which share no video.
    """
    group_of = {video: group for group in known for video in group}
    for a, b in pairs:
        ours, theirs = (group_of.setdefault(video, {video}) for video in (a, b))
        if ours is not theirs and all(are_duplicates(one, other) for one in ours for other in theirs):
            smaller, larger = sorted((ours, theirs), key=len)
            larger |= smaller
            group_of.update(dict.fromkeys(smaller, larger))
    groups = {id(group): group for group in group_of.values() if len(group) > 1}
    return sorted(sorted(group) for group in groups.values())


def _crowds_of_whole_copies(
    links: Links, are_duplicates: Callable[[int, int], bool], left_out: set[int]
) -> Iterator[set[int]]:
    """Large groups that are known without a look at each of their pairs."""

    def is_whole(hub: int, video: int) -> bool:
        checked = links.of[hub][video]
        first, (left, top, right, bottom) = checked.segments[0], checked.box_a
        of_hub = (first.a_end_s - first.a_start_s) / links.videos.duration_s(hub)
        of_video = (first.b_end_s - first.b_start_s) / links.videos.duration_s(video)
        of_frame = (right - left) * (bottom - top)
        return min(of_hub, of_video, of_frame) >= WHOLE_COVER and are_duplicates(hub, video)

    taken = set(left_out)
    for hub, linked in sorted(links.of.items(), key=lambda entry: -len(entry[1])):
        if len(linked) > CROWD and hub not in taken:
            crowd = {hub, *(video for video in linked.keys() - taken if is_whole(hub, video))}
            taken |= crowd
            yield crowd
