"""From a video file to ranked keyframes and their tapestries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.console import messages, track
from ..core.errors import ShotlabError
from ..core.limits import KEYFRAMES
from ..features.cache import Arrays
from ..features.weights import DEFAULT_DETECTOR, BackboneSpec
from ..formats.rank_labels import RANKS
from ..video.frames import Picture
from ..video.pictures import resize
from .importance import FEATURES, default_importance, describe_keyframes, distances, ranks_by_share
from .keyframes import choose_keyframes
from .scanning import fetch_frames, scan
from .tapestry import TILE_HEIGHT, Tapestry, make_tile, weave, without_bars

LEAST_ALLOWED, MOST_ALLOWED, ALLOWED_PER_MINUTE = 16, 48, 1.5  # for the automatic count
SAMPLES_PER_KEYFRAME = 4

Scorer = Callable[[Arrays, NDArray[np.number]], NDArray[np.floating]]


@dataclass(frozen=True)
class RankedFrames:
    """Keyframes in time order. Tapestry k holds those of ranks 0 to k. `distances` is (keyframes, keyframes)."""

    frames: list[int]
    times_s: list[float]
    ranks: list[int]
    pictures: list[Picture]
    distances: NDArray[np.float32]
    tapestries: list[Tapestry]


def rank_and_weave(
    video: Path,
    content: str,
    count: int | None,
    checkpoint: Path | None,
    backbone: str | None,
    corrected: Mapping[int, int],
) -> RankedFrames:
    """`content` is the file's digest. `corrected` holds ranks that a person has set, by frame."""
    if count is not None and not 1 <= count <= KEYFRAMES:
        raise ShotlabError(f"Cannot make {count} keyframes. Ask for 1 to {KEYFRAMES}.")
    spec, detector, score_importance = (
        _trained(checkpoint, backbone)
        if checkpoint
        else (BackboneSpec.named(backbone), DEFAULT_DETECTOR, default_importance)
    )
    # Keyframes are always chosen with the same backbone: the choice's distances are set for it.
    samples = scan(video, content, BackboneSpec.named(None), SAMPLES_PER_KEYFRAME * (count or 0))
    allowed = min(LEAST_ALLOWED + ceil(ALLOWED_PER_MINUTE * samples.times_s[-1] / 60), MOST_ALLOWED)
    chosen = choose_keyframes(samples, count, allowed)
    if count is not None and len(chosen) < count:
        messages.print(
            f"{video} has only {len(chosen)} different picture(s) outside its dark parts and transitions."
        )
    frames = samples.frames[chosen].tolist()
    pictures = fetch_frames(video, frames)
    cropped = without_bars(pictures)
    described = describe_keyframes(cropped, spec, detector)
    ranked = ranks_by_share(score_importance(described, np.array(frames))).tolist()
    ranks = [corrected.get(frame, rank) for frame, rank in zip(frames, ranked, strict=True)]
    tiles = _tiles(cropped, described["boxes"])
    # A corrected rank may leave a level empty. It then shows the next one that is not.
    levels = [
        [tile for tile, rank in zip(tiles, ranks, strict=True) if rank <= max(level, min(ranks))]
        for level in range(RANKS)
    ]
    tapestries = [weave(level) for level in track(levels, "Weaving")]
    times_s, apart = samples.times_s[chosen].tolist(), distances(described["embeddings"])
    return RankedFrames(frames, times_s, ranks, pictures, apart, tapestries)


def _tiles(pictures: list[Picture], boxes: NDArray[np.float32]) -> list[Tapestry]:
    from .saliency import protection, saliency_maps

    widths = [
        int(np.clip(TILE_HEIGHT * picture.shape[1] / picture.shape[0], 16, 6 * TILE_HEIGHT))
        for picture in pictures
    ]
    scaled = [resize(picture, width, TILE_HEIGHT) for picture, width in zip(pictures, widths, strict=True)]
    return [
        make_tile(number, picture, protection(saliency, boxes[boxes[:, 0] == number, 1:]))
        for number, (picture, saliency) in enumerate(zip(scaled, saliency_maps(scaled), strict=True))
    ]


def _trained(checkpoint: Path, backbone: str | None) -> tuple[BackboneSpec, str, Scorer]:
    import torch

    from ..nets.checkpoint import load_net
    from ..nets.importance_net import ImportanceNet, expected_rank

    net, card = load_net(checkpoint, "importance")
    assert isinstance(net, ImportanceNet)
    extractor = card.video_extractor(checkpoint, "Train it again with experiment=importance.")

    def score_importance(described: Arrays, positions: NDArray[np.number]) -> NDArray[np.floating]:
        with torch.inference_mode():
            return -expected_rank(net(torch.from_numpy(FEATURES[net.features](described, positions)))).numpy()

    return (
        BackboneSpec.from_record(extractor["backbone"], checkpoint, backbone),
        extractor["detector"],
        score_importance,
    )
