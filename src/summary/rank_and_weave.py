"""From a video file to ranked keyframes and their tapestries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Arrays
from ..core.console import messages
from ..core.errors import ShotlabError
from ..core.limits import KEYFRAMES
from ..core.threads import map_in_threads, run_ahead
from ..features.weights import BackboneSpec
from ..formats.rank_labels import RANK_FILE, RANKS
from ..shots.finder import find_shots
from ..video.frames import Picture
from ..video.source import Video
from ..video.stills import pick
from .bars import without_bars
from .importance import (
    FEATURES,
    PICTURE_SIDE,
    ImportanceExtractor,
    default_importance,
    distances,
    ranks_by_share,
)
from .keyframes import choose_keyframes
from .saliency import protection, saliency_maps
from .samples import LEAST_SAMPLES, SampleExtractor
from .tapestry import Tapestry, row_height, weave
from .tiles import Tile

LEAST_ALLOWED, MOST_ALLOWED, ALLOWED_PER_MINUTE = 16, 48, 1.5  # for the automatic count
SAMPLES_PER_KEYFRAME = 4
PICTURE_QUALITY = 90

Scorer = Callable[[Arrays, NDArray[np.number]], NDArray[np.floating]]


@dataclass(frozen=True)
class RankedFrames:
    """Keyframes in time order. Tapestry k holds those of ranks 0 to k. `distances` is (keyframes, keyframes)."""

    frames: list[int]
    times_s: list[float]
    ranks: list[int]
    pictures: list[Picture]
    jpegs: list[bytes]
    distances: NDArray[np.float32]
    tapestries: list[Tapestry]


@dataclass(frozen=True)
class Ranker:
    """How keyframes are described, and how their importance follows from that."""

    extractor: ImportanceExtractor
    score: Scorer

    @classmethod
    def load(cls, checkpoint: Path | None, backbone: str | None) -> Ranker:
        if checkpoint:
            return _trained(checkpoint, backbone)
        return cls(ImportanceExtractor(BackboneSpec.named(backbone)), default_importance)


def check_count(count: int | None) -> None:
    if count is not None and not 1 <= count <= KEYFRAMES:
        raise ShotlabError(f"Cannot make {count} keyframes. Ask for 1 to {KEYFRAMES}.")


def rank_and_weave(
    video: Video, count: int | None, ranker: Ranker, corrected: Mapping[int, int]
) -> RankedFrames:
    """Choose and rank keyframes, and weave their tapestries. `corrected` holds a person's ranks, by frame."""
    if corrected and count in (None, len(corrected)):
        frames, times_s = _ranked_keyframes(video, sorted(corrected))
    else:
        frames, times_s = _chosen_keyframes(video, count)
    stills = pick(video, times_s, PICTURE_SIDE, PICTURE_QUALITY)
    pictures = [still.picture() for still in stills]
    cropped = without_bars(pictures)
    with run_ahead(map(saliency_maps, [cropped]), depth=1) as salient:  # one model loads while the other runs
        described = ranker.extractor.of_pictures(cropped)
        (saliency,) = salient
    ranked = ranks_by_share(ranker.score(described, np.array(frames))).tolist()
    ranks = [corrected.get(frame, rank) for frame, rank in zip(frames, ranked, strict=True)]
    tiles = _tiles(cropped, saliency, described["boxes"])
    # A corrected rank may leave a level empty. It then shows the next one that is not.
    levels = [
        [tile for tile, rank in zip(tiles, ranks, strict=True) if rank <= max(level, min(ranks))]
        for level in range(RANKS)
    ]
    # The largest goes first, so that the threads end together.
    tapestries = map_in_threads(weave, levels[::-1])[::-1]
    jpegs = [still.jpeg() for still in stills]
    apart = distances(described["embeddings"])
    return RankedFrames(frames, times_s, ranks, pictures, jpegs, apart, tapestries)


def _chosen_keyframes(video: Video, count: int | None) -> tuple[list[int], list[float]]:
    """Choose a video's keyframes, and return their frames and their times."""
    # Keyframes are always chosen with the same backbone: the choice's distances are set for it.
    least = max(LEAST_SAMPLES, SAMPLES_PER_KEYFRAME * (count or 0))
    samples = SampleExtractor(BackboneSpec.named(None), least).of_video(video)
    allowed = min(LEAST_ALLOWED + ceil(ALLOWED_PER_MINUTE * samples.times_s[-1] / 60), MOST_ALLOWED)
    chosen = choose_keyframes(samples, count, allowed)
    if count is not None and len(chosen) < count:
        messages.print(
            f"{video.path} has only {len(chosen)} different picture(s) outside its dark parts and transitions."
        )
    return samples.frames[chosen].tolist(), samples.times_s[chosen].tolist()


def _ranked_keyframes(video: Video, frames: list[int]) -> tuple[list[int], list[float]]:
    """The frames and times of keyframes that a person has ranked. They stay even if shotlab would choose others."""
    check_count(len(frames))
    times_s = find_shots(video).times_s
    if outside := [frame for frame in frames if not 0 <= frame < len(times_s)]:
        raise ShotlabError(f"{video.path}: has no frame {outside[0]}. Correct that row of its {RANK_FILE}.")
    return frames, times_s[frames].tolist()


def _tiles(
    pictures: list[Picture], saliency: list[NDArray[np.uint8]], boxes: NDArray[np.float32]
) -> list[Tile]:
    height = row_height(pictures)

    def tile(number: int) -> Tile:
        own_boxes = boxes[boxes[:, 0] == number, 1:]
        protected = protection(pictures[number], saliency[number], own_boxes)
        return Tile.of(number, pictures[number], protected, height)

    return map_in_threads(tile, range(len(pictures)))


def _trained(checkpoint: Path, backbone: str | None) -> Ranker:
    import torch

    from ..nets.checkpoint import load_net
    from ..nets.importance_net import expected_rank

    net, card = load_net(checkpoint, "importance")
    if (features := next(iter(card.net["shapes"]))) not in FEATURES:
        raise ShotlabError(f"{checkpoint}: reads {features} features. A video gives {' or '.join(FEATURES)}.")
    record = card.video_extractor(checkpoint, "Train it again with experiment=importance.")

    def score_importance(described: Arrays, positions: NDArray[np.number]) -> NDArray[np.floating]:
        with torch.inference_mode():
            return -expected_rank(net(torch.from_numpy(FEATURES[features](described, positions)))).numpy()

    return Ranker(ImportanceExtractor.from_record(record, checkpoint, backbone), score_importance)
