"""Groups of duplicates."""

from collections.abc import Callable, Iterable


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
