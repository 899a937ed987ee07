"""Groups of duplicates."""

from collections.abc import Callable, Iterable, Iterator

from .links import CROWD, Relations

WHOLE_COVER = 0.95  # copies that each cover this much of one video, and it of them, duplicate each other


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


def crowds_of_whole_copies(
    relations: Relations, are_duplicates: Callable[[int, int], bool], left_out: set[int]
) -> Iterator[set[int]]:
    """Large groups that are known without a look at each of their pairs."""

    def is_whole(hub: int, video: int) -> bool:
        checked = relations.links[hub][video]
        first, (left, top, right, bottom) = checked.segments[0], checked.box_a
        of_hub = (first.a_end_s - first.a_start_s) / relations.files[hub][0].duration_s
        of_video = (first.b_end_s - first.b_start_s) / relations.files[video][0].duration_s
        return min(of_hub, of_video, (right - left) * (bottom - top)) >= WHOLE_COVER and are_duplicates(
            hub, video
        )

    taken = set(left_out)
    for hub, linked in sorted(relations.links.items(), key=lambda entry: -len(entry[1])):
        if len(linked) > CROWD and hub not in taken:
            crowd = {hub, *(video for video in linked.keys() - taken if is_whole(hub, video))}
            taken |= crowd
            yield crowd
