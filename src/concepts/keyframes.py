"""A keyframe for every few seconds of every shot: what text queries and concept detectors look at."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.cache.archives import Arrays
from ..core.console import track
from ..core.vectors import Values
from ..features.extractor import Extractor
from ..features.runners import embed
from ..features.siglip import embed_pictures
from ..shots.finder import KEY_FRAMES, find_shots, shots_key
from ..video.frames import Picture
from ..video.pictures import read_picture, resize
from ..video.source import Video
from ..video.stills import squares


@dataclass(frozen=True)
class KeyframeExtractor(Extractor):
    """Extracts a backbone's embedding of each keyframe."""

    name = "keyframe"

    def upstream(self) -> object:
        return shots_key()

    def of_squares(self, pictures: Iterable[Picture]) -> Values:
        """(pictures, width): the embeddings of pictures of the backbone's size."""
        return embed(self.backbone.source, pictures)

    def of_files(self, paths: Sequence[Path]) -> Values:
        """(pictures, width): the embeddings of keyframes that come as picture files."""
        side = self.backbone.size
        pictures = (read_picture(path, 4 * side) for path in track(paths, "Embedding keyframes"))
        return self.of_squares(resize(picture, side, side) for picture in pictures)

    def of_video(self, video: Video) -> Arrays:
        """`vectors` and `time_s` of the keyframes, and `start_s` and `end_s` of the stretches they stand for."""

        def compute() -> Arrays:
            shots = find_shots(video)
            start_s = shots.times_s[shots.stretch_starts]
            stills = shots.stills(shots.stretch_key_frames[:, KEY_FRAMES // 2])
            pictures = squares(video, stills, self.backbone.size)
            counted = (picture for picture, _ in zip(pictures, track(stills, video.path.name), strict=True))
            return {
                "vectors": self.of_squares(counted),
                "time_s": np.array([still.time_s for still in stills]),
                "start_s": start_s,
                "end_s": np.append(start_s[1:], shots.info.duration_s),
            }

        return self.cached(video.digest, compute)


@dataclass(frozen=True)
class SiglipKeyframes(KeyframeExtractor):
    """Extracts SigLIP's vector of each keyframe, which can be compared with phrases."""

    name = "SigLIP keyframe"

    def of_squares(self, pictures: Iterable[Picture]) -> Values:
        return embed_pictures(self.backbone.source, pictures)
