"""Clips as a loader's items."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.cache.packing import Packed
from ..core.splits import Member
from ..features.clips import ClipExtractor, SpanS
from ..features.stored_clips import StoredClips
from ..video.footage import Footage

FRAME_ORDERS = ("forward", "shuffle", "reverse")


@dataclass(frozen=True)
class ClippedVideo:
    """A video, and the ranges that are its clips.

    Attributes:
        too_short: counts the ranges that gave no clip.
        inputs: (clips, frames), with a field for each of a net's inputs.
        frames: the pictures themselves, in a run that needs them.
    """

    footage: Footage
    topic: str
    spans_s: list[SpanS]
    too_short: int
    inputs: Packed | None = None
    frames: StoredClips | None = None


class Clips:
    """The clips of some videos, as a loader's items. docs/contracts.md gives an item's entries.

    Args:
        topics: the number of each class.
        frame_order: one of `FRAME_ORDERS`. Each clip, and each draw of it, is shuffled in its own way.
    """

    def __init__(
        self,
        videos: list[Member[ClippedVideo]],
        topics: Mapping[str, int],
        extractor: ClipExtractor,
        frame_order: str,
    ) -> None:
        self.videos, self.extractor, self.frame_order = videos, extractor, frame_order
        self.clips = [(n, row) for n, video in enumerate(videos) for row in range(len(video.item.spans_s))]
        self.topics = np.array([topics[videos[number].item.topic] for number, _ in self.clips], np.int64)
        self.has_groups = any(video.group for video in videos)

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, key: int | tuple[int, int]) -> dict[str, Any]:
        index, seed = (key, key) if isinstance(key, int) else key
        number, row = self.clips[index]
        member, video = self.videos[number], self.videos[number].item
        start_s, end_s = video.spans_s[row]
        item = {"item": index, "video": number, "name": member.name, "start_s": start_s, "end_s": end_s}
        item["topic"] = self.topics[index]
        if self.has_groups:
            item["group"] = member.group or member.name
        assert video.inputs is not None
        order, inputs = self._order(seed), video.inputs.open()[row]
        item |= {name: inputs[name][order].astype(np.float32) for name in inputs.dtype.names}
        if video.frames:
            item["frames"] = video.frames[row][order]
        return item

    def _order(self, seed: int) -> NDArray[np.int64]:
        """The frames' numbers in the order in which they are given. Views keep their places."""
        numbers = np.arange(self.extractor.views * self.extractor.frames).reshape(self.extractor.views, -1)
        if self.frame_order == "shuffle":
            numbers = np.random.default_rng(seed).permuted(numbers, axis=1)
        return (numbers[:, ::-1] if self.frame_order == "reverse" else numbers).ravel()
