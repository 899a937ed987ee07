"""A soundtrack as one evenly sampled signal on the frames' clock, and its spectrograms."""

from collections.abc import Callable

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..core.cache.archives import Arrays
from .frames import Sound
from .scan import Recorder

Samples = NDArray[np.float32]  # (channels, samples)
Spectrum = NDArray[np.float16]  # in dB

SAMPLE_RATE, WINDOW, STEPS = 16_000, 512, 90
SILENCE_DB = -80.0
SOUND_SLACK_S = 0.04  # a smaller gap or overlap is rounding in the timestamps


class Soundtrack:
    """Resamples decoded sound and passes it on from time zero, with silence in its gaps."""

    def __init__(self, rate: int, layout: str, sink: Callable[[Samples], None]) -> None:
        self.rate, self.layout, self.sink = rate, layout, sink
        self.channels = av.AudioLayout(layout).nb_channels
        self.position = 0
        self._source: object = None

    def add(self, sound: Sound) -> None:
        frame = sound.raw
        if (source := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._source:
            self._source, self._resampler = source, av.AudioResampler("fltp", self.layout, self.rate)
        frame.pts = None
        pieces = [piece.to_ndarray() for piece in self._resampler.resample(frame)]
        samples = np.concatenate([np.zeros((self.channels, 0)), *pieces], axis=1, dtype=np.float32)
        late = round(sound.time_s * self.rate) - self.position
        if not self.position or abs(late) > SOUND_SLACK_S * self.rate:
            self.pad_to(self.position + late)
            samples = samples[:, max(-late, 0) :]
        self._emit(samples)

    def pad_to(self, position: int) -> None:
        while self.position < position:
            self._emit(np.zeros((self.channels, min(position - self.position, self.rate)), np.float32))

    def _emit(self, samples: Samples) -> None:
        if samples.size:
            self.position += samples.shape[1]
            self.sink(samples)


class Spectrogram(Recorder):
    """The short-time spectrum of a whole soundtrack in dB, at 58 MB an hour."""

    sound_tracks = (0,)

    def __init__(self) -> None:
        super().__init__("spectrogram", SAMPLE_RATE, WINDOW, SILENCE_DB)
        self.soundtrack = Soundtrack(SAMPLE_RATE, "mono", self._extend)
        self._rest = np.zeros(0, np.float32)
        self._columns: list[Spectrum] = []
        self._window = np.hanning(WINDOW + 1)[:-1] / (WINDOW / 4)  # a full-scale tone is 0 dB

    def hear(self, sound: Sound) -> None:
        self.soundtrack.add(sound)

    def _extend(self, samples: Samples) -> None:
        self._rest = np.concatenate([self._rest, samples[0]])
        if len(self._rest) >= WINDOW:
            windows = sliding_window_view(self._rest, WINDOW)[::WINDOW]
            self.add_windows(windows)
            self._rest = self._rest[len(windows) * WINDOW :]

    def add_windows(self, windows: Samples) -> None:
        """Append the spectra of the next samples, which come as (windows, 512)."""
        levels = 20 * np.log10(np.abs(np.fft.rfft(windows * self._window)) + 1e-10)
        self._columns.extend(np.maximum(levels, SILENCE_DB).astype(np.float16))

    def arrays(self) -> Arrays:
        """The `spectrum`, as (windows + 1, 257). Its last row is silence, and stands for all later times."""
        return {"spectrum": np.stack([*self._columns, np.full(WINDOW // 2 + 1, SILENCE_DB, np.float16)])}


def spectrum_between(spectrum: Spectrum, start_s: float, end_s: float) -> Spectrum:
    """(257, 90): windows spread evenly over a span. Where there is no sound, silence."""
    return spectrum.take(windows_between(start_s, end_s), axis=0, mode="clip").T


def windows_between(start_s: float, end_s: float) -> NDArray[np.int64]:
    times_s = start_s + (end_s - start_s) * (np.arange(STEPS) + 0.5) / STEPS
    return (times_s * SAMPLE_RATE / WINDOW).astype(np.int64)
