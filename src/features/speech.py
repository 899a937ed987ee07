"""Speech and background sound, each as a spectrogram of its own.

Silero VAD, a pretrained net, says in which windows somebody speaks. The pauses show what the background
sounds like. Where there is speech, the sound is explained as a mix of those sounds and of free ones,
and each side gets its share of every frequency (semi-supervised non-negative matrix factorisation).
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..core.cache.archives import Arrays
from ..core.threads import one_blas_thread
from ..core.vectors import Values
from ..video.audio import SILENCE_DB, STEPS, Spectrogram, Spectrum, windows_between
from .runners import onnx_session

if TYPE_CHECKING:
    import onnxruntime

PACKAGE, GRAPH = "silero-vad", "silero_vad/data/silero_vad_16k_sequence.onnx"
CONTEXT, STATE_SHAPE = 64, (1, 1, 128)  # the net also hears the last samples of the window before
SPEECH_FROM = 0.3
QUIETEST = 0.2
# In windows of 32 ms.
ONSET = 2  # the net notices a word a little after its start
WINDOWS_AT_ONCE, PAUSES_WITHIN, LEAST_PAUSES = 256, 512, 8
BACKGROUND_SOUNDS, SPEECH_SOUNDS, ROUNDS = 16, 16, 30
TINY = 1e-12
SEPARATION = 1  # a version, for cache keys


class SpeechSpectrogram(Spectrogram):
    """A spectrogram that also has `speaking`, the probability of speech in each window of `spectrum`."""

    def __init__(self) -> None:
        super().__init__()
        self.key = self.key, SEPARATION, PACKAGE, distribution(PACKAGE).version
        self._context = np.zeros(CONTEXT, np.float32)
        self._state = list(np.zeros((2, *STATE_SHAPE), np.float32))
        self._speaking: list[float] = []

    def add_windows(self, windows: Values) -> None:
        super().add_windows(windows)
        contexts = np.vstack([self._context, windows[:, -CONTEXT:]])
        inputs = {"input": np.hstack([contexts[:-1], windows]), "h": self._state[0], "c": self._state[1]}
        speaking, *self._state = _speech_net().run(["speech_probs", "hn", "cn"], inputs)
        self._context = contexts[-1]
        self._speaking.extend(speaking.ravel().tolist())

    def arrays(self) -> Arrays:
        return super().arrays() | {"speaking": np.array([*self._speaking, 0], np.float16)}


@cache
def _speech_net() -> onnxruntime.InferenceSession:
    """Silero VAD's net. Its package is not imported, because that would limit torch to one thread."""
    return onnx_session(Path(str(distribution(PACKAGE).locate_file(GRAPH))))


def separate(spectrum: Spectrum, speaking: NDArray[np.float16]) -> tuple[Spectrum, Spectrum]:
    """Split a spectrum into the speech and the background. Their amplitudes add up to those of `spectrum`."""
    padded = np.pad(speaking >= SPEECH_FROM, (1, ONSET))
    spoken = sliding_window_view(padded, ONSET + 2).max(1)
    speech, background = np.full_like(spectrum, SILENCE_DB), spectrum.copy()
    pauses = np.flatnonzero(~spoken)
    for start in range(0, len(spectrum), WINDOWS_AT_ONCE):
        if not len(windows := start + np.flatnonzero(spoken[start : start + WINDOWS_AT_ONCE])):
            continue
        first, end = pauses.searchsorted([start - PAUSES_WITHIN, start + WINDOWS_AT_ONCE + PAUSES_WITHIN])
        near = pauses[first:end]
        share = _speech_share(_amplitudes(spectrum[windows]), _amplitudes(spectrum[near]))
        speech[windows] = _attenuated(spectrum[windows], share)
        background[windows] = _attenuated(spectrum[windows], 1 - share)
    return speech, background


def speech_between(speech: Spectrum, start_s: float, end_s: float) -> Spectrum:
    """(257, 90): windows spread evenly over the speech of a span, without its pauses, or else silence."""
    first, last = windows_between(start_s, end_s)[[0, -1]]
    span = speech[first : last + 1]
    spoken = span[span.max(1) > SILENCE_DB]
    if not len(spoken):
        return np.full((speech.shape[1], STEPS), SILENCE_DB, speech.dtype)
    spread: Spectrum = spoken[np.arange(STEPS) * len(spoken) // STEPS]
    return spread.T


def _amplitudes(spectrum: Spectrum) -> Values:
    return (10 ** (spectrum.astype(np.float32) / 20)).astype(np.float32, copy=False)


def _attenuated(spectrum: Spectrum, share: Values) -> Values:
    levels: Values = np.maximum(spectrum + 20 * np.log10(share + TINY), SILENCE_DB)
    return levels


def _speech_share(mixed: Values, pauses: Values) -> Values:
    """(windows, bins): the share of each frequency that is speech, from 0 to 1."""
    if len(pauses) < LEAST_PAUSES:  # the quietest of each frequency must stand in for them
        pauses = np.quantile(mixed, QUIETEST, axis=0, keepdims=True)
    with one_blas_thread:
        _, background = _factorise(pauses, pauses[:0], BACKGROUND_SOUNDS)
        levels, sounds = _factorise(mixed, background, SPEECH_SOUNDS)
        speech = levels[:, BACKGROUND_SOUNDS:] @ sounds[BACKGROUND_SOUNDS:]
        rest = levels[:, :BACKGROUND_SOUNDS] @ background
    share: Values = speech**2 / (speech**2 + rest**2 + TINY**2)
    return share


def _factorise(amplitudes: Values, known: Values, count: int) -> tuple[Values, Values]:
    """Levels (windows, sounds) and sounds (sounds, bins): the known ones, then `count` learned ones.

    These are Lee and Seung's updates for the KL divergence. scikit-learn cannot hold a part of the sounds fixed.
    """
    random = np.random.default_rng(0)
    sounds = np.vstack([known, 1 + random.random((count, amplitudes.shape[1]), np.float32)])
    sounds /= sounds.sum(1, keepdims=True)
    levels = 1 + random.random((len(amplitudes), len(sounds)), np.float32)
    free = slice(len(known), None)
    for _ in range(ROUNDS):
        levels *= (amplitudes / (levels @ sounds + TINY)) @ sounds.T
        sounds[free] *= levels[:, free].T @ (amplitudes / (levels @ sounds + TINY))
        sounds[free] /= sounds[free].sum(1, keepdims=True) + TINY
    return levels, sounds
