"""Groups of duplicates."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path


def group_duplicates(pairs: Iterable[tuple[Path, Path]]) -> list[list[Path]]:
    """Groups in which every video duplicates every other, so that none chains through a third.

    Args:
        pairs: the duplicates, surest first.
    """
    pairs = list(pairs)
    linked: dict[Path, set[Path]] = defaultdict(set)
    for a, b in pairs:
        linked[a].add(b)
        linked[b].add(a)
    group_of = {video: {video} for video in linked}
    for a, b in pairs:
        if a not in group_of[b] and all(group_of[b] <= linked[member] for member in group_of[a]):
            joined = group_of[a] | group_of[b]
            group_of.update(dict.fromkeys(joined, joined))
    return sorted(
        sorted(group) for video, group in group_of.items() if len(group) > 1 and video == min(group)
    )
