"""One attempt on a proposal: register a pair of frames, lock on to the timing, and follow the footage."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...core.vectors import Values
from .agreement import Maps, likeness
from .following import Follower
from .framing import content_window, shows_screen
from .grey_frames import GREY_FPS, GreyFrames
from .guesses import Guess
from .overlap import Homography, Overlap
from .ranges import EVEN_AGREEMENT, Range, is_promising, ranges_in
from .registration import Picture, by_keypoints, by_outline
from .timing import PICTURE_REACH, TimeMapping

LEAST_FIRST_LIKENESS, GOOD_LIKENESS, EXACT_LIKENESS = 0.45, 0.85, 0.99  # of the registered frames
PROBE_REACH = 2 * GREY_FPS  # frames; a single picture places a proposal only roughly


@dataclass(frozen=True)
class Found:
    """Ranges that one registration gave. `step` is in frames of a."""

    ranges: list[Range]
    overlap: Overlap
    step: int

    @property
    def frames(self) -> int:
        return sum(each.last[0] - each.first[0] + 1 for each in self.ranges)

    @property
    def moves(self) -> bool:
        """Whether changes bear the timing out."""
        return any(each.moves for each in self.ranges)

    def swapped(self) -> Found:
        ranges = [replace(each, first=each.first[::-1], last=each.last[::-1]) for each in self.ranges]
        return Found(ranges, self.overlap.swapped() or self.overlap, self.step)


def attempt(a: GreyFrames, b: GreyFrames, guess: Guess, bounds: range, known: Overlap | None) -> Found | None:
    """The ranges of the same footage that pass through a guess, and stay within these `bounds` of a.

    Args:
        known: how the two were registered elsewhere.
    """
    if (overlap := _registered(a, b, guess.mapping, guess.window, known)) is None:
        return None
    follower = Follower(overlap, guess.mapping, bounds, range(len(b)))
    reach = PICTURE_REACH if guess.window is None else PROBE_REACH
    found = _followed(replace(follower), reach, guess.proposed)
    if found and found.frames >= min(len(bounds), len(b)) / 2:
        return found
    # A screen before a hand-held camera stays in place only for moments.
    on_screen = _on_screen(follower, reach, guess.proposed)
    return max(filter(None, (found, on_screen)), key=lambda each: each.frames, default=None)


def _on_screen(follower: Follower, reach: int, proposed: range) -> Found | None:
    """Follow the footage on a screen that either video shows. None if neither shows one."""
    overlap, mapping = follower.overlap, follower.mapping
    if shows_screen(overlap, int(mapping.a)):
        return _followed(replace(follower, on_screen=True), reach, proposed)
    frames_a = np.array([proposed[0], mapping.a, proposed[-1]])
    first, anchor, last = mapping.nearest(frames_a, len(overlap.b)).tolist()
    if (swapped := overlap.swapped()) and shows_screen(swapped, anchor):
        inverse = mapping.swapped().pivoted(anchor)
        turned = Follower(swapped, inverse, follower.bounds_b, follower.bounds_a, True)
        found = _followed(turned, reach, range(first, last + 1))
        return found and found.swapped()
    return None


def _registered(
    a: GreyFrames, b: GreyFrames, mapping: TimeMapping, window: Values | None, known: Overlap | None
) -> Overlap | None:
    ours, theirs = int(mapping.a), int(mapping.nearest(int(mapping.a), len(b)))

    def likeness_in(overlap: Overlap) -> float:
        pictures = overlap.pictures_of_a([ours]), overlap.pictures_of_b([theirs])
        return float(likeness(*(Maps(each, overlap.mask) for each in pictures))[0])

    if known and likeness_in(known) >= GOOD_LIKENESS:
        return known
    overlaps = [known] if known else []
    for homography in _homographies(a, ours, window, b, theirs):
        if overlap := Overlap.of(a, b, homography):
            is_exact = likeness_in(overlap) >= EXACT_LIKENESS
            overlaps.append(overlap if is_exact else overlap.refined([ours], [theirs]))
            if likeness_in(overlaps[-1]) >= GOOD_LIKENESS:
                return overlaps[-1]
    best = max(overlaps, key=likeness_in, default=None)
    return best if best and likeness_in(best) >= LEAST_FIRST_LIKENESS else None


def _homographies(
    a: GreyFrames, ours: int, window: Values | None, b: GreyFrames, theirs: int
) -> Iterator[Homography]:
    """Candidate homographies, cheapest first. Most copies show all of their source, and need no keypoints."""
    if window is None:
        yield from by_outline(Picture(a.frame(ours)), Picture(b.frame(theirs)))
    windows = content_window(a, ours) if window is None else window, content_window(b, theirs)
    pictures = Picture(a.frame(ours), windows[0]), Picture(b.frame(theirs), windows[1])
    if any(each is not None for each in windows):
        yield from by_outline(*pictures)
    yield from by_keypoints(*pictures)


def _followed(follower: Follower, reach: int, proposed: range) -> Found | None:
    if not is_promising(locked := follower.lock(reach, proposed)):
        return None
    shortest = min(len(follower.overlap.a), len(follower.overlap.b) / follower.mapping.speed)
    most_steps = int(shortest / follower.step)
    steps = follower.follow(locked)
    ranges = [each for each in ranges_in(steps, most_steps) if each.evidence >= EVEN_AGREEMENT]
    return Found(ranges, follower.overlap, follower.step) if ranges else None
