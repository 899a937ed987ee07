"""A soundtrack as one evenly sampled signal on the frames' clock, and its spectrograms."""

from collections.abc import Callable

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Samples = NDArray[np.float32]  # (channels, samples)

RATE, WINDOW, STEPS = 16_000, 512, 90
SILENCE_DB = -80.0


class Soundtrack:
    """Resamples decoded sound and passes it on from time zero, with silence in its gaps."""

    def __init__(self, rate: int, layout: str, sink: Callable[[Samples], None]) -> None:
        self.rate, self.layout, self.sink = rate, layout, sink
        self.channels = av.AudioLayout(layout).nb_channels
        self.position = 0
        self._source: object = None

    def add(self, frame: av.AudioFrame, time_s: float) -> None:
        if (source := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._source:
            self._source, self._resampler = source, av.AudioResampler("fltp", self.layout, self.rate)
        frame.pts = None
        pieces = [piece.to_ndarray() for piece in self._resampler.resample(frame)]
        samples = np.concatenate([np.zeros((self.channels, 0)), *pieces], axis=1, dtype=np.float32)
        late = round(time_s * self.rate) - self.position
        if not self.position or abs(late) > self.rate // 25:  # less than that is rounding in the timestamps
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


class Spectrogram:
    """The short-time spectrum of a whole soundtrack in dB, at 58 MB an hour."""

    def __init__(self) -> None:
        self.soundtrack = Soundtrack(RATE, "mono", self._extend)
        self._rest = np.zeros(0, np.float32)
        self._columns: list[NDArray[np.float16]] = []
        self._window = np.hanning(WINDOW + 1)[:-1] / (WINDOW / 4)  # a full-scale tone is 0 dB

    def _extend(self, samples: Samples) -> None:
        self._rest = np.concatenate([self._rest, samples[0]])
        if len(self._rest) >= WINDOW:
            windows = sliding_window_view(self._rest, WINDOW)[::WINDOW]
            levels = 20 * np.log10(np.abs(np.fft.rfft(windows * self._window)) + 1e-10)
            self._columns.extend(np.maximum(levels, SILENCE_DB).astype(np.float16))
            self._rest = self._rest[len(windows) * WINDOW :]

    def between(self, start_s: float, end_s: float) -> NDArray[np.float16]:
        """(257, 90): windows spread evenly over a span. Where there is no sound, silence."""
        silence = np.full(WINDOW // 2 + 1, SILENCE_DB, np.float16)
        steps = ((start_s + (end_s - start_s) * (np.arange(STEPS) + 0.5) / STEPS) * RATE / WINDOW).astype(int)
        return np.stack([self._columns[step] if step < len(self._columns) else silence for step in steps], 1)
