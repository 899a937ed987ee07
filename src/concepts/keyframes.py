"""A keyframe for every few seconds of every shot: what text queries and concept detectors look at."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.console import progress
from ..core.threads import run_ahead
from ..features.cache import Arrays, cached
from ..features.weights import BackboneSpec
from ..shots.detector import shipped_weights
from ..shots.stream import stream_shots
from ..video.frames import Picture
from ..video.reader import VideoReader, video_digest

LONGEST_STRETCH_S = 4.0
VERSION = 1

Embed = Callable[[Sequence[Picture]], NDArray[np.float32]]


def embed_keyframes(path: Path, content: str, model_key: object, side: int, embed: Embed) -> Arrays:
    """`vectors` and `time_s` of the keyframes, and `start_s` and `end_s` of the stretches they stand for."""

    def compute() -> Arrays:
        times_s, vectors = [], []
        with VideoReader(path, rough=True) as reader, progress(path.name, reader.expected_s) as report:
            stretches = stream_shots(reader.frames(), shipped_weights(), longest_s=LONGEST_STRETCH_S)
            middles = ((stretch.start_s, stretch.key_moments(1)[0].frame) for stretch in stretches)
            keyframes = ((start_s, frame.time_s, frame.picture(side, side)) for start_s, frame in middles)
            with run_ahead(keyframes, 64) as ready:
                while batch := list(islice(ready, 8)):
                    times_s += [entry[:2] for entry in batch]
                    vectors.append(embed([entry[2] for entry in batch]))
                    report(times_s[-1][1])
        start_s, time_s = np.array(times_s).T
        end_s = np.append(start_s[1:], reader.info.duration_s)
        return {"vectors": np.concatenate(vectors), "time_s": time_s, "start_s": start_s, "end_s": end_s}

    return cached(content, ("keyframes", VERSION, model_key, side), compute)


def backbone_keyframes(path: Path, spec: BackboneSpec) -> Arrays:
    """`embed_keyframes` with a backbone's embeddings."""

    def embed(pictures: Sequence[Picture]) -> NDArray[np.float32]:
        from ..features.backbones import load_backbone

        return load_backbone(spec).embed(np.stack(pictures))

    return embed_keyframes(path, video_digest(path), spec.key, spec.size, embed)
