"""Which concepts appear in videos, and when."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Arrays
from ..core.errors import ShotlabError
from ..core.files import Location, Locations, as_paths
from ..core.spans import Span
from ..core.vectors import Floats
from ..features.siglip import embed_phrases, siglip_spec
from ..features.weights import DEFAULT_TEXT_MODEL
from ..shots.detect import list_shots
from ..video.batch import Problem, each_video
from ..video.folders import videos_in
from ..video.source import Video
from .keyframes import KeyframeExtractor, SiglipKeyframes

if TYPE_CHECKING:
    from .clips import ClipReader

EVEN = 0.5
NEARLY_BEST = 0.25  # of a margin: where a concept is present and no keyframe is positive, these are its times


@dataclass(frozen=True)
class ScoredSpan(Span):
    """A stretch that shows a concept. `score` is the highest of a keyframe or a clip in it."""

    score: float


@dataclass(frozen=True)
class Concept:
    """Whether a concept appears in a video, and when. If it is not present, `times_s` and `ranges` are empty.

    `times_s` are those of the keyframes or clips that show it, and `ranges` the stretches that they stand for.
    """

    name: str
    score: float
    present: bool
    times_s: list[float]
    ranges: list[ScoredSpan]


@dataclass(frozen=True)
class TaggedVideo:
    video: Path
    concepts: list[Concept]
    damage: list[Span] = field(default_factory=list)


@dataclass(frozen=True)
class Tags:
    videos: list[TaggedVideo]
    failed: list[Problem]


def detect_concepts(
    videos: Locations,
    checkpoint: Location | None = None,
    labels: Sequence[str] = (),
    backbone: str | None = None,
) -> Tags:
    """Tag videos with a trained detector's concepts or, with no training, with phrases.

    Of several files, a bad one is listed in `failed` and passed over.

    Args:
        videos: files, or folders of them.
        checkpoint: of a concept model, or of a clip classifier, whose concepts are its classes.
        labels: phrases such as "fire" or "a crowd", for SigLIP.
        backbone: where the checkpoint's backbone is now or, with `labels`, another SigLIP.
    """
    labels = [labels] if isinstance(labels, str) and labels else labels
    if bool(checkpoint) == bool(labels):
        raise ShotlabError('Say what to detect with one of --checkpoint FILE and --labels "fire,a crowd".')
    files = videos_in(as_paths(videos))
    if len(files) == 1:
        Video.at(files[0])  # a bad file is refused before any model is loaded
    tag = _trained(Path(checkpoint), backbone) if checkpoint else _by_phrases(labels, backbone)
    result = Tags([], [])

    def tagged(video: Video) -> TaggedVideo:
        return TaggedVideo(video.path, tag(video), list_shots(video).damage)

    with each_video(files, tagged, "Tagging") as outcomes:
        for path, outcome in outcomes:
            if isinstance(outcome, TaggedVideo):
                result.videos.append(outcome)
            elif len(files) == 1:
                raise outcome
            else:
                result.failed.append(Problem.of(path, outcome))
    return result


def _concept(
    name: str, score: float, present: bool, showing: NDArray[np.bool_], scores: Floats, parts: Arrays
) -> Concept:
    """A concept's result. `showing` and `scores` are of the video's `parts`, with `time_s`, `start_s` and `end_s`."""
    showing = showing & present
    runs = np.flatnonzero(np.diff(showing, prepend=False, append=False)).reshape(-1, 2)
    ranges = []
    for first, end in runs:
        start_s, end_s = float(parts["start_s"][first]), float(parts["end_s"][end - 1])
        ranges.append(ScoredSpan(start_s, end_s, round(float(scores[first:end].max()), 4)))
    return Concept(name, round(score, 4), present, parts["time_s"][showing].tolist(), ranges)


def _by_clips(reader: ClipReader) -> Callable[[Video], list[Concept]]:
    def tag(video: Video) -> list[Concept]:
        clips = reader.describe(video)
        start_s, end_s = np.transpose(clips.spans_s).round(3)
        parts = {"time_s": (start_s + end_s) / 2, "start_s": start_s, "end_s": end_s}
        return [
            _concept(reader.card.class_name(n), float(scores.max()), bool(given.any()), given, scores, parts)
            for n, (scores, given) in enumerate(zip(clips.scores.T, clips.labels.T, strict=True))
        ]

    return tag


def _by_phrases(labels: Sequence[str], model: str | None) -> Callable[[Video], list[Concept]]:
    source = model or DEFAULT_TEXT_MODEL
    phrases, extractor = embed_phrases(source, labels), SiglipKeyframes(siglip_spec(source))

    def tag(video: Video) -> list[Concept]:
        keyframes = extractor.of_video(video)
        scores = phrases.scores(keyframes["vectors"])
        return [
            _concept(name, float(each.max()), bool(each.max() >= EVEN), each >= EVEN, each, keyframes)
            for name, each in zip(labels, scores.T, strict=True)
        ]

    return tag


def _trained(checkpoint: Path, backbone: str | None) -> Callable[[Video], list[Concept]]:
    import torch

    from ..nets.checkpoint import load_net
    from ..nets.concept_nets import ConceptNet
    from .clips import ClipReader

    net, card = load_net(checkpoint, "concepts", "topics")
    if card.task == "topics":
        return _by_clips(ClipReader(net, card, checkpoint, backbone))
    card.check_net(net, ConceptNet)
    assert isinstance(net, ConceptNet)
    remedy = "Train on the output of `shotlab extract concepts`, or on a folder of keyframes."
    extractor = KeyframeExtractor.from_record(card.video_extractor(checkpoint, remedy), checkpoint, backbone)

    def tag(video: Video) -> list[Concept]:
        keyframes = extractor.of_video(video)
        with torch.inference_mode():
            margins = net(torch.from_numpy(keyframes["vectors"]))
            scores, thresholds = net.video_scores(margins)[-1].tolist(), net.threshold[-1].tolist()
            alone = torch.stack([net.video_scores(keyframe[None])[-1] for keyframe in margins]).numpy().T
        showing = (margins[:, -1] >= (margins[:, -1].amax(0) - NEARLY_BEST).clamp(max=0)).numpy().T
        present = [score >= threshold for score, threshold in zip(scores, thresholds, strict=True)]
        by_concept = zip(net.concepts, scores, present, showing, alone, strict=True)
        return [_concept(*each, keyframes) for each in by_concept]

    return tag
