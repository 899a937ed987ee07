"""Which frames of one video show what some frames of another do."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.vectors import Values
from . import sound
from .grey_frames import GREY_FPS, GreyFrames

Numbers = NDArray[np.int64]

RHYTHM_REACH, PICTURE_REACH = GREY_FPS, 8  # frames to either side of a guess
RHYTHM_SPEEDS = np.geomspace(0.6, 1 / 0.6, 53)  # times a guess's
PICTURE_SPEEDS = np.geomspace(0.8, 1 / 0.8, 15)  # times a guess's
LEAST_RHYTHM = 0.6  # a correlation
USUAL_SPEED_BONUS = 0.03
CHANGE_NOISE = 0.5  # squared levels
OFF_GUESS_COST = 0.001  # per frame, so that footage with no changes keeps to the mapping that it had
SOUGHT_S = 30  # of one video, that is sought in all of the other


@dataclass(frozen=True)
class TimeMapping:
    """A linear map of time: frame `a` of one video shows frame `b` of the other, which runs `speed` times as fast."""

    a: float
    b: float
    speed: float

    def at(self, a: NDArray[np.number] | float) -> NDArray[np.float64]:
        return np.asarray(self.b + (a - self.a) * self.speed)

    def nearest(self, a: Numbers | int, length: int) -> Numbers:
        """The frames of b that are nearest to these of a, if b has `length` frames."""
        return np.asarray(np.rint(self.at(a)).clip(0, length - 1), np.int64)

    def pivoted(self, a: float) -> TimeMapping:
        return TimeMapping(a, float(self.at(a)), self.speed)

    def swapped(self) -> TimeMapping:
        return TimeMapping(self.b, self.a, 1 / self.speed)


def _mappings_around(
    guess: TimeMapping, offsets: NDArray[np.number], factors: NDArray[np.floating]
) -> tuple[Values, Values]:
    """The `b` and `speed` of each mapping near `guess`, as columns. The usual speed is always among them."""
    starts, rates = np.meshgrid(guess.b + offsets, np.append(guess.speed * factors, 1))
    return starts.reshape(-1, 1), rates.reshape(-1, 1)


def by_rhythm(a: GreyFrames, b: GreyFrames, numbers: Numbers, guess: TimeMapping) -> TimeMapping:
    """The mapping near `guess` by which both videos change most and least together. This needs no registration."""
    starts, speeds = _mappings_around(guess, np.arange(-RHYTHM_REACH, RHYTHM_REACH + 1), RHYTHM_SPEEDS)
    places = np.rint(starts + speeds * (numbers - guess.a)).astype(np.int64)
    ours, theirs = a.rhythm[numbers], b.rhythm.take(places, mode="clip")
    ours, theirs = ours - ours.mean(), theirs - theirs.mean(1, keepdims=True)
    fits = theirs @ ours / (np.linalg.norm(theirs, axis=1) * np.linalg.norm(ours) + 1e-3)
    best = (fits + USUAL_SPEED_BONUS * (speeds[:, 0] == 1)).argmax()
    is_telling = fits[best] >= LEAST_RHYTHM and len(numbers) > 2 * GREY_FPS
    return TimeMapping(guess.a, starts[best].item(), speeds[best].item()) if is_telling else guess


def by_pictures(
    a: Values,
    b: Values,
    numbers: Numbers,
    first_b: int,
    guess: TimeMapping,
    reach: int,
    factors: NDArray[np.floating],
) -> TimeMapping:
    """The mapping near `guess` on which the pictures change alike.

    Args:
        a, b: (frames, pixels), registered: a's frames `numbers`, and each frame of b from `first_b` on.
    """
    starts, speeds = _mappings_around(guess, np.arange(-reach, reach + 0.1, 0.5), factors)
    places = starts + speeds * (numbers - guess.a)
    columns = np.rint(places).astype(np.int64) - first_b
    inside = (columns >= 0) & (columns < len(b))
    columns = columns.clip(0, len(b) - 1)
    before, after, rows = columns[:, :-1], columns[:, 1:], np.arange(len(a) - 1)
    # The products of changes follow from those of frames, so each mapping costs a few look-ups.
    changes = np.diff(a, axis=0)
    across, within = changes @ b.T / b.shape[1], b @ b.T / b.shape[1]
    shared = across[rows, after] - across[rows, before]
    of_b = (within[before, before] + within[after, after] - 2 * within[before, after]).clip(min=0)
    agreement = shared / np.sqrt(((changes**2).mean(1) + CHANGE_NOISE) * (of_b + CHANGE_NOISE))
    gains = ((agreement + USUAL_SPEED_BONUS * (speeds == 1)) * inside[:, :-1] * inside[:, 1:]).sum(1)
    best = (gains - OFF_GUESS_COST * np.abs(places - guess.at(numbers)).sum(1)).argmax()
    return TimeMapping(guess.a, starts[best].item(), speeds[best].item())


def mappings_for_still_footage(a: GreyFrames, b: GreyFrames, around: int) -> list[TimeMapping]:
    """Mappings for pictures that look alike throughout: by the sound, with no offset, and by rare changes."""
    pattern_a, pattern_b = sound.pattern_of_track(a.sound), sound.pattern_of_track(b.sound)
    by_sound_s = _offset_s(pattern_a, pattern_b, around / GREY_FPS, sound.STEPS_PER_S)
    by_changes_s = _offset_s(a.rhythm[:, None], b.rhythm[:, None], around / GREY_FPS, GREY_FPS)
    offsets_s = [offset_s for offset_s in (by_sound_s, 0.0, by_changes_s) if offset_s is not None]
    return [TimeMapping(around, around + offset_s * GREY_FPS, 1) for offset_s in offsets_s]


def _offset_s(ours: Values, theirs: Values, around_s: float, rate: float) -> float | None:
    """The seconds by which `theirs` lags `ours` near `around_s`; None if nothing fits. Both are (steps, values)."""
    length = min(round(SOUGHT_S * rate), len(ours) * 2 // 3, len(theirs) * 2 // 3)
    first = int(np.clip(around_s * rate - length / 2, 0, len(ours) - length))
    if length < rate or not (sought := ours[first : first + length]).std():
        return None
    padded = np.pad(theirs, ((length // 2, length // 2), (0, 0)))
    fits = cv2.matchTemplate(padded, sought, cv2.TM_CCOEFF_NORMED)[:, 0]
    return (fits.argmax().item() - length // 2 - first) / rate if fits.max() >= LEAST_RHYTHM else None
