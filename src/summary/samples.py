"""The samples of a video that its keyframes are chosen from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Arrays
from ..core.console import track
from ..core.vectors import Values, unit
from ..features.extractor import Extractor
from ..features.runners import embed
from ..shots.finder import find_shots, shots_key
from ..video.cards import Flatness
from ..video.frames import LUMA, THUMBNAIL, Picture
from ..video.opening import VideoFile
from ..video.pictures import resize
from ..video.sampling import SAMPLES_PER_S
from ..video.scan import scan
from ..video.source import Video
from ..video.stills import SampleRecorder, stills_in
from .importance import sharpness

LEAST_SAMPLES = 120  # a short video is sampled more densely, up to every frame
ASSUMED_DURATION_S = 30  # of a file that states none

STROKE_SKETCH_WIDTH, STILL_FOR_S, SAME_LETTERING = 256, 0.4, 0.8

# A sample is a blend if it lies on the line between two unlike pictures that are some seconds to each side.
BLEND_REACHES_S = (1, 2, 4, 8)
UNLIKE_SHARE, UNLIKE_FLOOR = 0.3, 25  # their squared distance, against their variances
BLEND_MIDDLE = 0.35  # how far from half and half the mix may be
OFF_THE_LINE = 0.25


@dataclass(frozen=True)
class Samples:
    """A video's samples, a row each. `clean` is false inside a dissolve or a fade; `shots` numbers the shots.

    `lettering` is a unit vector for a title or a slide that stands still, and zero for any other picture.
    """

    frames: NDArray[np.int64]
    times_s: NDArray[np.float64]
    embeddings: NDArray[np.float32]
    luminance: NDArray[np.float64]
    sharpness: NDArray[np.float64]
    clean: NDArray[np.bool_]
    shots: NDArray[np.int64]
    lettering: NDArray[np.float32]


@dataclass(frozen=True)
class SampleExtractor(Extractor):
    """Describes a video's samples. It takes at least `least`, if the video has that many frames."""

    name = "summary sample"

    least: int = LEAST_SAMPLES

    def upstream(self) -> object:
        return shots_key(), SampleRecorder().key, STROKE_SKETCH_WIDTH

    def of_video(self, video: Video) -> Samples:
        return Samples(**self.cached(video.digest, lambda: self._describe(video)))

    def _describe(self, video: Video) -> Arrays:
        with VideoFile(video.path) as file:
            rate = max(SAMPLES_PER_S, self.least / (file.expected_s or ASSUMED_DURATION_S))
        shots = find_shots(video, None, SampleRecorder(rate))
        stills = stills_in(scan(video, SampleRecorder(rate)))
        small, sharp, lettering = [], [], []

        def squares() -> Iterator[Picture]:
            for still in track(stills, video.path.name):
                square = still.picture((self.backbone.size, self.backbone.size))
                small.append(resize(square, *THUMBNAIL))
                sharp.append(sharpness(square))
                lettering.append(_lettering(square))
                yield square

        embeddings = embed(self.backbone.source, squares())
        frames = shots.times_s.searchsorted([still.time_s for still in stills], "right") - 1
        thumbnails = np.stack(small)
        return {
            "frames": frames,
            "times_s": shots.times_s[frames],
            "embeddings": embeddings,
            "luminance": thumbnails.mean((1, 2)) @ LUMA / 255,
            "sharpness": np.array(sharp),
            "lettering": _if_still(np.stack(lettering), shots.times_s[frames]),
            "shots": shots.starts.searchsorted(frames, "right") - 1,
            "clean": shots.clean[frames] & ~blended(thumbnails, shots.times_s[frames]),
        }


def _lettering(square: Picture) -> Values:
    """A random projection of where a slide's strokes lie, or zeros. It tells slides apart, as a backbone cannot."""
    if not Flatness.of(square).is_slide:
        return np.zeros(STROKE_SKETCH_WIDTH, np.float32)
    strokes = np.diff(square @ LUMA, axis=1).ravel()
    places = np.random.default_rng(0).integers(2 * STROKE_SKETCH_WIDTH, size=len(strokes))
    added, subtracted = np.bincount(places, strokes, 2 * STROKE_SKETCH_WIDTH).reshape(2, -1)
    return np.asarray(unit(np.subtract(added, subtracted, dtype=float)), np.float32)


def _if_still(lettering: Values, times_s: NDArray[np.float64]) -> Values:
    """The lettering, zeroed where it does not stand still, or each moment of rolling credits would be a slide."""
    earlier = times_s.searchsorted(times_s - STILL_FOR_S, "right") - 1
    is_held = (earlier >= 0) & ((lettering * lettering[earlier]).sum(1) > SAME_LETTERING)
    is_held[earlier[is_held]] = True
    held: Values = lettering * is_held[:, None]
    return held


def blended(thumbnails: NDArray[np.uint8], times_s: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Samples that are a mix of two unlike pictures around them, in a fade too slow for the shot detector."""
    coarse = thumbnails.reshape(len(thumbnails), 9, 2, 16, 2, 3).mean((2, 4), dtype=np.float32)
    pixels = (coarse - coarse.mean((1, 2), keepdims=True)).reshape(len(coarse), -1)
    mixed = np.zeros(len(pixels), bool)
    for reach_s in BLEND_REACHES_S:
        before, after = (
            pixels[times_s.searchsorted(times_s + shift_s).clip(max=len(pixels) - 1)]
            for shift_s in (-reach_s, reach_s)
        )
        span = np.square(after - before).mean(1) + 1e-6
        share = ((pixels - before) * (after - before)).mean(1) / span
        off = np.square(pixels - before - share[:, None] * (after - before)).mean(1)
        unlike = span > UNLIKE_SHARE * (np.square(before).mean(1) + np.square(after).mean(1)) + UNLIKE_FLOOR
        on_the_line = off < OFF_THE_LINE * share * (1 - share) * span
        mixed |= unlike & (np.abs(share - 0.5) < BLEND_MIDDLE) & on_the_line
    return mixed
