"""Fingerprints from a trained net: a Siamese net on the library's samples, or a TRN on the video's clips."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from ..concepts.clips import ClipReader
from ..core.vectors import Values, unit
from ..features.layer_maxima import SampledVideo
from ..nets.checkpoint import load_net
from ..video.sampling import SAMPLES_PER_S
from ..video.source import Video
from .fingerprints import Pool


def load_pooling(checkpoint: Path) -> Callable[[Video, SampledVideo], Pool]:
    net, card = load_net(checkpoint, "fingerprints", "topics", warn_of_demo=False)

    def of_samples(video: Video, sampled: SampledVideo) -> Pool:
        @torch.inference_mode()
        def pool(samples: NDArray[np.int64], view: int) -> Values:
            vector: Values = net(torch.from_numpy(sampled.maxima[samples, view]).float()[None])[0].numpy()
            return vector

        return pool

    if card.task == "fingerprints":
        return of_samples
    reader = ClipReader(net, card, checkpoint)

    def of_clips(video: Video, sampled: SampledVideo) -> Pool:
        clips = reader.describe(video)
        # A TRN's embeddings are all positive. Unless they are centred, every video is near every other.
        vectors = unit(clips.embeddings - np.array(card.calibration.get("centre") or 0, np.float32))
        starts_s = np.array([start_s for start_s, _ in clips.spans_s])

        def pool(samples: NDArray[np.int64], view: int) -> Values:
            """The mean over the clips in which the samples lie. A clip has only one view."""
            mean: Values = vectors[starts_s.searchsorted((samples + 0.5) / SAMPLES_PER_S) - 1].mean(0)
            return mean

        return pool

    return of_clips
