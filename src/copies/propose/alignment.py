"""Aligning two videos' frames in time, by growing straight paths from their best matches.

No matrix of all similarities is kept, so memory grows only with the videos' lengths.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.compiled import compiled
from ...features.views import VIEW_PAIRS

Vectors = NDArray[np.float32]  # (samples, views, width); unit length, or zero for a blank frame
Values = NDArray[np.float32]
Indices = NDArray[np.int64]

SPEEDS = np.array([1, 0.8, 1.25, 0.9, 1.1, 2 / 3, 1.5, 0.57, 1.75, 0.5, 2])
WIDER_SPEEDS = np.array([*SPEEDS, 0.4, 2.5, 1 / 3, 3, 0.25, 4])  # for slow motion, if pixels are to check it
SPEED_COST = 0.04  # per step, so that footage with little motion is taken to play at its own speed
NUDGE_COST = 0.1  # for a step off the line, which is how a path follows the speeds in between
NUDGE_EVERY = 3  # steps; with more freedom, a path would rest on one frame that resembles many
FLOOR = 0.25  # a similarity below this is evidence against
FURTHER_SEED = 0.45  # after the best path, weaker matches start no more
RIDGE_WEIGHT = 2.0  # how much it counts against a pair that either frame has a better match
GIVE_UP = 1.0  # a path ends when its sum has fallen this far below its best
SHORTEST_REPEAT = 4  # samples
REPEAT_TOLERANCE = 0.02  # how much less alike than the first path a repeat may be
SEEDS_TRIED = 24
BLANK_STEPS = 10  # a path crosses this many blank samples in a row
SAMPLES_AT_ONCE = 1024


@dataclass(frozen=True)
class Alignment:
    """A path through the frame matches: samples `a` of one video match samples `b` of the other. `a` rises by one."""

    a: Indices
    b: Indices
    similarities: Values  # NaN where a sample is blank
    repeat: bool  # whether an earlier path has its samples on one side


class Side(NamedTuple):
    """A video during alignment: each sample's highest similarity, and whether a path has used it."""

    vectors: Vectors
    best: Values
    used: NDArray[np.bool_]


def align(a: Vectors, b: Vectors, speeds: NDArray[np.float64] = SPEEDS) -> list[Alignment]:
    """The paths that match, best first. Two of them share samples on one side at most."""
    (best_a, partner_a), (best_b, partner_b) = _best_matches(a, b)
    seeds = np.column_stack([np.r_[np.arange(len(a)), partner_b], np.r_[partner_a, np.arange(len(b))]])
    strengths = np.r_[best_a, best_b]
    order = np.argsort(-strengths, kind="stable")
    seeds, strengths = seeds[order], strengths[order]
    open_seeds = strengths > FLOOR
    used_a, used_b = np.zeros(len(a), bool), np.zeros(len(b), bool)
    sides, views = (Side(a, best_a, used_a), Side(b, best_b, used_b)), view_pairs(a, b)
    paths: list[Alignment] = []
    while open_seeds.any():
        fresh = open_seeds & ~used_a[seeds[:, 0]] & ~used_b[seeds[:, 1]]
        pool = np.flatnonzero(fresh if fresh.any() else open_seeds)
        tried = pool[_spread_over_first_half(len(pool))]
        # Unused footage is paired first. After that, a stretch may be found a second time.
        seed, rows, columns, similarities = _best_path(*sides, views, fresh.any(), seeds[tried], speeds)
        open_seeds[tried[seed]] = False
        if not len(rows):
            open_seeds[tried] = False
            continue
        spans = slice(rows[0], rows[-1] + 1), slice(columns.min(), columns.max() + 1)
        if fresh.any() or _is_repeat(similarities, paths[0] if paths else None):
            paths.append(Alignment(rows, columns, similarities, not fresh.any()))
        used_a[spans[0]] = used_b[spans[1]] = True
        open_seeds &= (strengths > FURTHER_SEED) & ~(used_a[seeds[:, 0]] & used_b[seeds[:, 1]])
    return paths


@lru_cache(maxsize=1024)
def _spread_over_first_half(count: int) -> Indices:
    return np.unique(np.linspace(0, (count - 1) / 2, SEEDS_TRIED).astype(np.int64))


def _is_repeat(similarities: Values, first: Alignment | None) -> bool:
    """Whether a path matches as well as the first did: a true repeat, and not just more of the same shot."""
    if first is None:
        return True
    least_similarity = np.nanmean(first.similarities) - REPEAT_TOLERANCE
    return len(similarities) >= SHORTEST_REPEAT and bool(np.nanmean(similarities) > least_similarity)


def _best_matches(a: Vectors, b: Vectors) -> list[tuple[Values, Indices]]:
    """For each side: every sample's highest similarity, and the sample that has it."""
    sides = [(np.full(len(side), -1, np.float32), np.zeros(len(side), np.int64)) for side in (a, b)]
    for top in range(0, len(a), SAMPLES_AT_ONCE):
        for left in range(0, len(b), SAMPLES_AT_ONCE):
            rows, columns = a[top : top + SAMPLES_AT_ONCE], b[left : left + SAMPLES_AT_ONCE]
            block = np.max([rows[:, one] @ columns[:, other].T for one, other in view_pairs(a, b)], axis=0)
            from_each_side = (block, top, left), (block.T, left, top)
            for (best, partner), (part, own, other) in zip(sides, from_each_side, strict=True):
                span = slice(own, own + len(part))
                better = (highest := part.max(1)) > best[span]
                best[span][better] = highest[better]
                partner[span][better] = part.argmax(1)[better] + other
    return sides


def view_pairs(a: Vectors, b: Vectors) -> Indices:
    """(count, 2): the views of `a` and of `b` that are compared."""
    return _view_pairs(a.shape[1], b.shape[1])


@cache
def _view_pairs(views_a: int, views_b: int) -> Indices:
    pairs = np.concatenate([VIEW_PAIRS, VIEW_PAIRS[1:, ::-1]])
    comparable: Indices = pairs[(pairs < (views_a, views_b)).all(1)]
    return comparable


@compiled(fastmath={"reassoc", "contract"}, nogil=True)
def _similarity(one: Vectors, other: Vectors, views: Indices) -> float:
    best = -1.0
    for pair in range(len(views)):
        x, y, total = one[views[pair, 0]], other[views[pair, 1]], np.float32(0)
        for k in range(len(x)):
            total += x[k] * y[k]
        best = max(best, float(total))
    return best


@compiled(nogil=True)
def _best_column(
    a: Side, b: Side, views: Indices, row: int, centre: int, reach: int
) -> tuple[int, float, float]:
    """The best column for this row within `reach` of `centre`, with its similarity and its gain."""
    best, best_similarity, best_gain = centre, 0.0, -np.inf
    for column in range(max(centre - reach, 0), min(centre + reach + 1, len(b.best))):
        similarity = _similarity(a.vectors[row], b.vectors[column], views)
        shortfall = (a.best[row] + b.best[column]) / 2 - similarity
        gain = similarity - FLOOR - RIDGE_WEIGHT * shortfall - NUDGE_COST * (column != centre)
        if gain > best_gain:
            best, best_similarity, best_gain = column, similarity, gain
    return best, best_similarity, best_gain


@compiled(nogil=True)
def _grow(
    a: Side,
    b: Side,
    views: Indices,
    fresh: bool,
    seed: Indices,
    step: int,
    speed: float,
    trail: tuple[Indices, Values],
) -> tuple[float, int]:
    """Follow a line from a seed, forwards or backwards, and note each row's column and similarity in `trail`.

    Returns the highest sum on the way, and the row at which it was reached.
    """
    row, position = seed[0] + min(step, 0), seed[1] + min(step, 0) * speed
    total, peak, end, blanks, straight = 0.0, 0.0, row - step, 0, 1 + (step > 0)
    while 0 <= row < len(a.best) and -0.5 < position < len(b.best) - 0.5 and total > peak - GIVE_UP:
        centre = int(position + 0.5)
        blanks = blanks + 1 if a.best[row] == 0 or b.best[centre] == 0 else 0
        if int(a.used[row]) + int(b.used[centre]) > (0 if fresh else 1) or blanks > BLANK_STEPS:
            break
        column, similarity, gain = centre, np.nan, 0.0
        if not blanks:
            column, similarity, gain = _best_column(a, b, views, row, centre, int(straight >= NUDGE_EVERY))
        trail[0][row], trail[1][row] = column, similarity
        total += gain - SPEED_COST * (speed != 1)
        if total > peak:
            peak, end = total, row
        position += column - centre + step * speed
        row, straight = row + step, straight + 1 if column == centre else 0
    return peak, end


@compiled(nogil=True)
def _best_path(
    a: Side, b: Side, views: Indices, fresh: bool, seeds: Indices, speeds: NDArray[np.float64]
) -> tuple[int, Indices, Indices, Values]:
    """The seed, rows, columns and similarities of the path with the highest sum, over seeds and speeds."""
    trail = np.zeros(len(a.best), np.int64), np.zeros(len(a.best), np.float32)
    top, winner, rows = 0.0, 0, np.arange(0)
    columns, similarities = trail[0][rows], trail[1][rows]
    for number in range(len(seeds)):
        for speed in speeds:
            before, first = _grow(a, b, views, fresh, seeds[number], -1, speed, trail)
            after, last = _grow(a, b, views, fresh, seeds[number], 1, speed, trail)
            if last < first:
                continue
            pace = (trail[0][last] - trail[0][first] + 1) / (last - first + 1)
            total = (before + after) * min(pace, 1.0)  # or a slow path would win by having more steps
            if total > top:
                top, winner, rows = total, number, np.arange(first, last + 1)
                columns, similarities = trail[0][rows], trail[1][rows]
    return winner, rows, columns, similarities
