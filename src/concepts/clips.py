"""A trained clip net, such as a TRN, applied to a video: a topic and an embedding for every few seconds."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from ..core.vectors import Values
from ..features.clips import ClipExtractor, Inputs, SpanS, equal_parts, inputs_of_frames
from ..nets.checkpoint import Card
from ..nets.clip_net import backbone_in, class_scores, inputs_read_by, mean_over_views
from ..video.footage import Footage, VideoFootage
from ..video.source import Video

CLIP_S = 4  # for a checkpoint that does not say how long its clips were
CLIPS_AT_ONCE = 64


@dataclass(frozen=True)
class DescribedClips:
    """Clips that tile a video. `scores` and `labels` are (clips, classes), and `embeddings` is (clips, width)."""

    spans_s: list[SpanS]
    scores: Values
    labels: NDArray[np.bool_]
    embeddings: Values


class ClipReader:
    """Cuts a video as the net's training videos were cut, and gives it the same features.

    Args:
        backbone: where the checkpoint's backbone is now.
    """

    def __init__(self, net: nn.Module, card: Card, path: Path, backbone: str | None = None) -> None:
        record = card.video_extractor(path, "Train it on datamodule=vcdb_segments.")
        self.net, self.card, self.clip_s = net, card, record.get("clip_s", CLIP_S) or inf
        self.extractor = ClipExtractor.from_record(record, path, backbone)
        self.shapes = {name: card.net["shapes"][name] for name in inputs_read_by(net, card.net["shapes"])}

    @torch.inference_mode()
    def describe(self, video: Video) -> DescribedClips:
        footage = self.extractor.source_of(VideoFootage.of(video))
        spans_s = equal_parts(0, footage.duration_s, self.clip_s)
        outputs = [mean_over_views(self.net, each, self.shapes) for each in self._inputs(footage, spans_s)]
        logits, embeddings = map(torch.cat, zip(*outputs, strict=True))
        scores, labels = class_scores(logits, self.card.calibration)
        return DescribedClips(spans_s, scores.numpy(), labels.numpy(), embeddings.numpy())

    def _inputs(self, footage: Footage, spans_s: list[SpanS]) -> Iterator[Inputs]:
        if self.card.net.get("backbone"):  # it was trained too, so its features are its own
            backbone = backbone_in(self.net)
            for clip in self.extractor.decode(footage, spans_s):
                yield inputs_of_frames(backbone, torch.from_numpy(clip)[None], self.shapes)
            return
        stored = self.extractor.of_spans(footage, spans_s).open()
        for part in np.split(stored, range(CLIPS_AT_ONCE, len(stored), CLIPS_AT_ONCE)):
            yield {name: torch.from_numpy(part[name].astype(np.float32)) for name in self.shapes}
