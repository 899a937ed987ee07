"""What turns a video into a library's features. A library keeps its own, and takes no other."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from ..core.cache.digests import check_unchanged
from ..core.errors import ShotlabError
from ..core.files import atomic, file_digest
from ..features.layer_maxima import LayerMaxima, SampledVideo
from ..features.weights import BackboneSpec
from ..features.whitening import Whitening, whitening_for
from ..video.facts import Facts
from ..video.source import Video
from .fingerprints import Pool, fingerprint
from .frame_features import FrameFeatures, probe_type, to_codes
from .store import Store
from .videos import Description

NET_FILE = "fingerprint.ckpt"


@dataclass(frozen=True)
class Encoder:
    """Describes videos. A `checkpoint`'s net makes the fingerprints; frames have whitened features either way."""

    extractor: LayerMaxima
    whitening: Whitening
    by_scene: bool
    checkpoint: Path | None

    @classmethod
    def of(cls, store: Store, backbone: str | None = None) -> Self:
        """The encoder that a library was made with. `backbone` may say where its weights are now."""
        record = store.settings.get("extractor")
        extractor = LayerMaxima.from_record(record, store.folder, backbone)
        checkpoint = store.folder / NET_FILE if record["net"] else None
        return cls(
            extractor, Whitening.from_bytes(store.settings.get("whitening")), record["by_scene"], checkpoint
        )

    @classmethod
    def settle(
        cls, store: Store, backbone: str | None, checkpoint: Path | None, by_scene: bool | None
    ) -> Self:
        """Give a new library its extractor, or refuse settings that differ from an existing one's."""
        trained_on = extractor_for(backbone, checkpoint) if checkpoint else None
        net = checkpoint and file_digest(checkpoint)
        if (record := store.settings.get("extractor")) is None:
            extractor = trained_on or extractor_for(backbone, None)
            if checkpoint:
                with atomic(store.folder / NET_FILE) as scratch:
                    shutil.copyfile(checkpoint, scratch)
            record = extractor.record() | {"net": net, "by_scene": by_scene is not False}
            store.settings.save(extractor=record, whitening=whitening_for(extractor.backbone).to_bytes())
        elif store.settings.get("whitening") is None:  # it was damaged
            spec = LayerMaxima.from_record(record, store.folder, backbone).backbone
            store.settings.save(whitening=whitening_for(spec).to_bytes())
        for name, asked, held in (
            ("checkpoint", net, record["net"]),
            ("scene setting", by_scene, record["by_scene"]),
        ):
            if asked not in (None, held):
                raise ShotlabError(
                    f"{store.folder}: was made with another {name}, and features of different extractors "
                    "cannot be mixed. Leave the option out, or index into a new library."
                )
        encoder = cls.of(store, backbone)
        spec = encoder.extractor.backbone
        if spec.source != record["backbone"]["source"]:  # the same weights, moved
            store.settings.save(extractor=record | {"backbone": spec.record()})
        return encoder

    @cached_property
    def _pooling(self) -> Callable[[Video, SampledVideo], Pool]:
        from .trained_pooling import load_pooling  # it imports torch

        assert self.checkpoint
        return load_pooling(self.checkpoint)

    def check_net(self) -> None:
        """Refuse a net that cannot be loaded before any video is read, since that is no fault of one video."""
        if self.checkpoint:
            _ = self._pooling

    def describe(self, video: Video) -> Description:
        sampled = self.extractor.of_video(video)
        codes = to_codes(self.whitening(sampled.maxima))
        probes = np.zeros(len(sampled.probe_samples), probe_type(codes.shape[-1]))
        probes["sample"], probes["window"] = sampled.probe_samples, sampled.probe_windows
        probes["code"] = to_codes(self.whitening(sampled.probe_maxima))
        frames = FrameFeatures(codes, sampled.info.duration_s, probes)
        pool = self._pooling(video, sampled) if self.checkpoint else None
        facts = Facts.of(video, sampled.info)
        check_unchanged(video.path, video.stamp)
        return Description(
            sampled.info, facts, frames, fingerprint(frames, self.by_scene, pool), sampled.stills
        )


def extractor_for(backbone: str | None, checkpoint: Path | None) -> LayerMaxima:
    """The extractor that a new library gets: the one that a fingerprint net was trained on, if there is one."""
    if checkpoint is not None:
        from ..nets.checkpoint import load_net

        _, card = load_net(checkpoint, "fingerprints", "topics")
        record = card.video_extractor(checkpoint, "Train it on videos, with experiment=siamese or trn.")
        if card.task == "fingerprints":
            return LayerMaxima.from_record(record, checkpoint, backbone)
    return LayerMaxima(BackboneSpec.named(backbone))
