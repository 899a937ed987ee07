"""A trained clip net, such as a TRN, applied to a video: a topic and an embedding for every few seconds."""

from dataclasses import dataclass
from math import inf
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..core.vectors import Values
from ..features.clips import ClipExtractor, SpanS, equal_parts, read_clip
from ..nets.checkpoint import Card
from ..nets.trn import class_scores, embed_frames
from ..video.proxies import proxy_duration_s, proxy_of
from ..video.source import Video

CLIP_S = 4  # for a checkpoint that does not say how long its clips were
CLIPS_AT_ONCE = 64


@dataclass(frozen=True)
class DescribedClips:
    """They tile the video. `scores` is (clips, classes), and `embeddings` is (clips, width)."""

    spans_s: list[SpanS]
    scores: Values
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

    @torch.inference_mode()
    def describe(self, video: Video) -> DescribedClips:
        proxy = proxy_of(video)
        spans_s = equal_parts(0, proxy_duration_s(proxy), self.clip_s)
        if self.card.net.get("backbone"):  # it was trained too, so its features are its own
            size, backbone = (self.extractor.backbone.size,) * 2, self.net.get_submodule("backbone")
            clips = (
                torch.from_numpy(read_clip(proxy, *span, self.extractor.frames, size)) for span in spans_s
            )
            outputs = [self.net(embed_frames(backbone, clip[None])) for clip in clips]
        else:
            features = self.extractor.of_spans(proxy, spans_s).open()
            parts = np.split(features, range(CLIPS_AT_ONCE, len(features), CLIPS_AT_ONCE))
            outputs = [self.net(torch.tensor(part).float()) for part in parts]
        logits, embeddings = map(torch.cat, zip(*outputs, strict=True))
        return DescribedClips(spans_s, class_scores(logits, self.card.usual_lead).numpy(), embeddings.numpy())
