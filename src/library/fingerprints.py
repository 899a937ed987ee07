"""One vector for a whole video and one for each of its scenes. They shortlist; frames decide."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..features.views import WHOLE
from .frame_features import Codes, FrameFeatures, to_codes

LONGEST_SCENE = 16  # samples
SPIKE = 0.45  # neighbouring samples that are less alike than this belong to different scenes

Pool = Callable[[NDArray[np.int64], int], NDArray[np.floating]]  # samples and a view -> one vector


@dataclass(frozen=True)
class Fingerprints:
    """A video's fingerprints: `vectors` (count, width) and `spans_s` (count, 2). The first is the whole video's."""

    vectors: Codes
    spans_s: NDArray[np.float64]


def split_scenes(features: FrameFeatures) -> list[NDArray[np.int64]]:
    """The samples of each scene. Long scenes are divided, so that a short excerpt resembles one part."""
    samples = np.flatnonzero(features.shown)
    vectors = features.vectors[samples, WHOLE]
    spikes = np.flatnonzero((vectors[:-1] * vectors[1:]).sum(1) < SPIKE) + 1
    edges = [0]
    for spike in spikes.tolist():
        if spike - edges[-1] > 1:  # in fast action every sample is a spike
            edges.append(spike)
    scenes = [samples[start:end] for start, end in pairwise([*edges, len(samples)]) if start < end]
    return [part for scene in scenes for part in np.array_split(scene, -(-len(scene) // LONGEST_SCENE))]


def fingerprint(features: FrameFeatures, by_scene: bool = True, pool: Pool | None = None) -> Fingerprints:
    """Pool the video and its scenes, in each view. A blank video has no fingerprint.

    Args:
        pool: a trained net's pooling; by default, the mean of the frames' vectors.
    """
    scenes = split_scenes(features) if by_scene else []
    has_view, vectors, spans_s = np.asarray(features.codes.any(2)), [], []
    for scene in [np.flatnonzero(features.shown), *(scenes if len(scenes) > 1 else [])]:
        for view in range(has_view.shape[1]):
            if len(samples := scene[has_view[scene, view]]):
                vectors.append(pool(samples, view) if pool else features.vectors[samples, view].mean(0))
                spans_s.append(features.span_s(samples[0], samples[-1]))
    return Fingerprints(
        to_codes(np.array(vectors).reshape(len(vectors), -1 if vectors else 0)), np.array(spans_s)
    )


def as_text(vector: Codes) -> str:
    """The signs of a fingerprint, in URL-safe base64. Near fingerprints differ in few bits."""
    return base64.urlsafe_b64encode(np.packbits(vector > 0).tobytes()).decode().rstrip("=")
