"""Aligning two videos' frames in time, by growing straight paths from their best matches.

No matrix of all similarities is kept, so memory grows only with the videos' lengths.
"""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from ..features.views import VIEW_PAIRS

Vectors = NDArray[np.float32]  # (samples, views, width); unit length, or zero for a blank frame
Values = NDArray[np.float32]
Indices = NDArray[np.int64]

SPEEDS = np.array([1, 0.8, 1.25, 0.9, 1.1, 2 / 3, 1.5, 0.57, 1.75, 0.5, 2])
SPEED_COST = 0.01  # per step, so that footage with little motion is taken to play at its own speed
NUDGE_COST = 0.1  # for a step off the line, which is how a path follows the speeds in between
NUDGE_EVERY = 3  # steps; with more freedom, a path would rest on one frame that resembles many
FLOOR = 0.25  # a similarity below this is evidence against
FURTHER_SEED = 0.45  # after the best path, weaker matches start no more
RIDGE_WEIGHT = 2.0  # how much it counts against a pair that either frame has a better match
GIVE_UP = 1.0  # a path ends when its sum has fallen this far below its best
SEEDS_TRIED = 24
BLANK_STEPS = 10  # a path crosses this many blank samples in a row
BLOCK = 1024


@dataclass(frozen=True)
class Path:
    """Samples `a` of one video match samples `b` of the other. `a` rises by one."""

    a: Indices
    b: Indices
    similarities: Values  # NaN where a sample is blank


def align(a: Vectors, b: Vectors) -> list[Path]:
    """The paths that match, best first. Two of them share samples on one side at most."""
    (best_a, partner_a), (best_b, partner_b) = _best_matches(a, b)
    seeds = np.column_stack([np.r_[np.arange(len(a)), partner_b], np.r_[partner_a, np.arange(len(b))]])
    strengths = np.r_[best_a, best_b]
    order = np.argsort(-strengths, kind="stable")
    seeds, strengths = seeds[order], strengths[order]
    open_seeds = strengths > FLOOR
    used_a, used_b = np.zeros(len(a), bool), np.zeros(len(b), bool)
    paths: list[Path] = []
    while open_seeds.any():
        fresh = open_seeds & ~used_a[seeds[:, 0]] & ~used_b[seeds[:, 1]]
        pool = np.flatnonzero(fresh if fresh.any() else open_seeds)
        tried = pool[np.unique(np.linspace(0, (len(pool) - 1) / 2, SEEDS_TRIED).astype(int))]
        # Unused footage is paired first. After that, a stretch may be found a second time.
        seed, rows, columns, similarities = _best_path(
            a, b, view_pairs(a, b), best_a, best_b, used_a, used_b, fresh.any(), seeds[tried]
        )
        open_seeds[tried[seed]] = False
        if not len(rows):
            open_seeds[tried] = False
            continue
        spans = slice(rows[0], rows[-1] + 1), slice(columns.min(), columns.max() + 1)
        if fresh.any() or _is_repeat(similarities, paths[0] if paths else None):
            paths.append(Path(rows, columns, similarities))
        used_a[spans[0]] = used_b[spans[1]] = True
        open_seeds &= (strengths > FURTHER_SEED) & ~(used_a[seeds[:, 0]] & used_b[seeds[:, 1]])
    return paths


def _is_repeat(similarities: Values, first: Path | None) -> bool:
    """More of the same shot also resembles what was matched. A true repeat matches as well as the first."""
    return first is None or (
        len(similarities) >= 4 and np.nanmean(similarities) > np.nanmean(first.similarities) - 0.02
    )


def _best_matches(a: Vectors, b: Vectors) -> list[tuple[Values, Indices]]:
    """For each side: every sample's highest similarity, and the sample that has it."""
    sides = [(np.full(len(side), -1, np.float32), np.zeros(len(side), np.int64)) for side in (a, b)]
    for top in range(0, len(a), BLOCK):
        for left in range(0, len(b), BLOCK):
            rows, columns = a[top : top + BLOCK], b[left : left + BLOCK]
            block = np.max([rows[:, one] @ columns[:, other].T for one, other in view_pairs(a, b)], axis=0)
            for (best, partner), part, own, other in zip(
                sides, (block, block.T), (top, left), (left, top), strict=True
            ):
                span = slice(own, own + len(part))
                better = part.max(1) > best[span]
                best[span][better], partner[span][better] = (
                    part.max(1)[better],
                    part.argmax(1)[better] + other,
                )
    return sides


def view_pairs(a: Vectors, b: Vectors) -> Indices:
    """(count, 2): the views of `a` and of `b` that are compared."""
    pairs = np.concatenate([VIEW_PAIRS, VIEW_PAIRS[1:, ::-1]])
    comparable: Indices = pairs[(pairs < (a.shape[1], b.shape[1])).all(1)]
    return comparable


@numba.njit(cache=True, fastmath={"reassoc", "contract"}, nogil=True)
def _similarity(one: Vectors, other: Vectors, views: Indices) -> float:
    best = -1.0
    for pair in range(len(views)):
        x, y, total = one[views[pair, 0]], other[views[pair, 1]], np.float32(0)
        for k in range(len(x)):
            total += x[k] * y[k]
        best = max(best, float(total))
    return best


@numba.njit(cache=True, nogil=True)
def _best_path(
    a: Vectors,
    b: Vectors,
    views: Indices,
    best_a: Values,
    best_b: Values,
    used_a: NDArray[np.bool_],
    used_b: NDArray[np.bool_],
    fresh: bool,
    seeds: Indices,
) -> tuple[int, Indices, Indices, Values]:
    """Grow a path both ways from each seed at each speed, and keep the one with the highest sum."""
    columns, similarities = np.zeros(len(a), np.int64), np.zeros(len(a), np.float32)
    top, winner = 0.0, (0, columns[:0].copy(), columns[:0].copy(), similarities[:0].copy())
    for seed in range(len(seeds)):
        for speed in SPEEDS:
            total, ends = 0.0, [seeds[seed, 0], seeds[seed, 0] - 1]
            for side, step in enumerate((-1, 1)):
                row = seeds[seed, 0] + min(step, 0)
                position = seeds[seed, 1] + min(step, 0) * speed
                running, peak, blanks, straight = 0.0, 0.0, 0, 1 + side
                while 0 <= row < len(a) and -0.5 < position < len(b) - 0.5 and running > peak - GIVE_UP:
                    centre = int(position + 0.5)
                    columns[row], similarities[row], gain = centre, np.nan, -np.inf
                    if (used_a[row] or used_b[centre]) if fresh else (used_a[row] and used_b[centre]):
                        break
                    if best_a[row] == 0 or best_b[centre] == 0:
                        blanks, gain = blanks + 1, 0.0
                        if blanks > BLANK_STEPS:
                            break
                    else:
                        blanks = 0
                        reach = int(straight >= NUDGE_EVERY)
                        for column in range(max(centre - reach, 0), min(centre + reach + 1, len(b))):
                            similarity = _similarity(a[row], b[column], views)
                            shortfall = (best_a[row] + best_b[column]) / 2 - similarity
                            value = (
                                similarity
                                - FLOOR
                                - RIDGE_WEIGHT * shortfall
                                - NUDGE_COST * (column != centre)
                            )
                            if value > gain:
                                columns[row], similarities[row], gain = column, similarity, value
                    running += gain - SPEED_COST * (speed != 1)
                    if running > peak:
                        peak, ends[side] = running, row
                    position += columns[row] - centre + step * speed
                    row, straight = row + step, straight + 1 if columns[row] == centre else 0
                total += peak
            total *= min(speed, 1.0)  # or a slow path would win by having more steps
            if total > top:
                rows = np.arange(ends[0], ends[1] + 1)
                top, winner = total, (seed, rows, columns[rows], similarities[rows])
    return winner
