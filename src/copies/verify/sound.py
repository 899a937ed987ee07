"""A fingerprint of a sound track, and whether two tracks are the same along their shared footage."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...core.vectors import Values
from ...library.comparisons import Segment
from ...video.audio import Samples

Levels = NDArray[np.uint8]  # (steps, BANDS): decibels above `FLOOR_DB`

ANALYSED_HZ, FFT_SAMPLES, HOP = 8000, 1024, 500
STEPS_PER_S = ANALYSED_HZ / HOP
BANDS, LOWEST_HZ, BANDS_AN_OCTAVE = 32, 200, 8
FLOOR_DB = -100
AUDIBLE = 35  # a piece with no higher level is silent
FAINT_BY_DB = 35  # a piece this far below its track's loudest is mostly the codec's noise
DEPTH_DB = 35  # of a piece, that is compared
PIECE_S, MOST_LAG_S = 4.0, 0.5
LEAST_CORRELATION, LEAST_SHARE = 0.5, 0.9  # of a piece that agrees, and of the pieces


class BandLevels:
    """Measures the levels of mono sound as it is decoded, in bands that are evenly spaced in pitch."""

    def __init__(self) -> None:
        # Padded so that step n is centred on (n + 0.5) / STEPS_PER_S.
        self._rest = np.zeros((FFT_SAMPLES - HOP) // 2, np.float32)
        # Scaled so that a full-scale tone is 0 dB.
        self._window = (np.hanning(FFT_SAMPLES) / (FFT_SAMPLES / 4)).astype(np.float32)
        frequencies_hz = np.fft.rfftfreq(FFT_SAMPLES, 1 / ANALYSED_HZ).clip(min=1)
        pitch = np.log2(frequencies_hz / LOWEST_HZ) * BANDS_AN_OCTAVE
        self._bands = (1 - np.abs(pitch[:, None] - np.arange(BANDS))).clip(min=0).astype(np.float32)
        self._parts: list[Levels] = [np.zeros((0, BANDS), np.uint8)]

    def add(self, samples: Samples) -> None:
        self._rest = np.concatenate([self._rest, samples[0]])
        if len(self._rest) >= ANALYSED_HZ:
            self._analyse()

    def levels(self) -> Levels:
        if len(self._rest) >= FFT_SAMPLES:
            self._analyse()
        return np.concatenate(self._parts)

    def _analyse(self) -> None:
        windows = sliding_window_view(self._rest, FFT_SAMPLES)[::HOP]
        power = np.abs(np.fft.rfft(np.nan_to_num(windows) * self._window)) ** 2 @ self._bands
        self._parts.append((10 * np.log10(power + 1e-20) - FLOOR_DB).clip(0, 255).astype(np.uint8))
        self._rest = self._rest[len(windows) * HOP :]


def compare_sound(a: Levels, b: Levels, segments: Iterable[Segment]) -> str | None:
    """Whether the sound is the `same` or `different` along the segments; None if either side is silent or has none."""
    if not len(a) or not len(b):
        return None
    least_a, least_b = (max(int(side.max()) - FAINT_BY_DB, AUDIBLE) for side in (a, b))
    heard_a = heard_b = False
    agreeing = []
    for segment in segments:
        steps = np.arange(round(segment.a_start_s * STEPS_PER_S), round(segment.a_end_s * STEPS_PER_S))
        piece_count = max(round(len(steps) / STEPS_PER_S / PIECE_S), 1)
        for piece in np.array_split(steps, piece_count) if len(steps) else []:
            places = segment.time_in_b((piece + 0.5) / STEPS_PER_S) * STEPS_PER_S - 0.5
            ours = a.take(piece, axis=0, mode="clip")
            loud_a, loud_b = bool(ours.max() > least_a), bool(_read_at(b, places).max() > least_b)
            heard_a, heard_b = heard_a or loud_a, heard_b or loud_b
            if loud_a or loud_b:
                agreeing.append(_best_correlation(ours, b, places, segment.speed) >= LEAST_CORRELATION)
    if not (heard_a and heard_b):
        return None
    return "same" if np.mean(agreeing) >= LEAST_SHARE else "different"


def _read_at(levels: Levels, places: NDArray[np.floating]) -> Levels:
    read: Levels = levels.take(np.rint(places).astype(int), axis=0, mode="clip")
    return read


def _best_correlation(ours: Levels, b: Levels, places: NDArray[np.floating], speed: float) -> float:
    """A piece's best correlation with b, which may lead or lag a little, and whose speed may have moved its pitch."""
    lags = np.arange(-MOST_LAG_S * STEPS_PER_S, MOST_LAG_S * STEPS_PER_S + 1)[:, None]
    pattern, theirs = _pattern(ours), _pattern(_read_at(b, places + lags))
    shifts = {0, round(np.log2(speed) * BANDS_AN_OCTAVE)}
    return max(float(np.tensordot(theirs, np.roll(pattern, -shift, -1)).max()) for shift in shifts)


def pattern_of_track(levels: Levels) -> Values:
    """(steps, bands): a whole track's pattern, for finding an offset."""
    if not len(levels):
        return np.zeros((0, BANDS), np.float32)
    return _pattern(levels) * np.float32(np.sqrt(levels.size))


def _pattern(levels: Levels) -> Values:
    """(..., steps, BANDS) at unit length: how each level stands out from its neighbours in pitch and in time."""
    values = levels.astype(np.float32)
    values = np.maximum(values, values.max((-2, -1), keepdims=True) - DEPTH_DB)
    across_bands = values[..., 2:-2] - (values[..., :-4] + values[..., 4:]) / 2
    # A steady tone keeps a trace.
    pattern: Values = across_bands - 0.75 * across_bands.mean(-2, keepdims=True)
    pattern /= np.linalg.norm(pattern, axis=(-2, -1), keepdims=True) + 1e-6
    return pattern
