"""A set in the MULTISENSOR format, with its features read from a file or embedded from pictures."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..core.cache.packing import Packed, pack
from ..core.errors import ShotlabError
from ..core.files import read_json
from ..features.weights import BackboneSpec
from ..formats.labels import read_vectors
from ..formats.multisensor import ConceptLabels, FileNames, numbered_keyframes, read_concept_labels
from .keyframes import KeyframeExtractor


@dataclass(frozen=True)
class KeyframeSet(ConceptLabels):
    """A set's labels and `features`, (keyframes, width). `extractor` records what made them, if shotlab did."""

    root: Path
    features: Packed
    extractor: dict[str, Any] | None


def read_keyframe_set(root: Path, names: FileNames, backbone: BackboneSpec, labelled: bool) -> KeyframeSet:
    names = names.as_found_in(root)
    features, extractor = _read_features(root, root / names.features, backbone)
    labels = read_concept_labels(root, names, features.shape[0], labelled)
    return KeyframeSet(**vars(labels), root=root, features=features, extractor=extractor)


def _read_features(root: Path, source: Path, backbone: BackboneSpec) -> tuple[Packed, dict[str, Any] | None]:
    if not source.exists() and (root / "keyframes").is_dir():
        source = root / "keyframes"
    if source.is_dir():
        extractor = KeyframeExtractor(backbone)
        features = pack(extractor.key, [source], lambda: extractor.of_files(numbered_keyframes(source)))
        return features, extractor.record()
    if not source.exists():
        raise ShotlabError(
            f"{source}: no such file, and no folder keyframes/ beside it. Set datamodule.features_file."
        )
    record = source.with_name("extractor.json")
    features = pack("vectors", [source], partial(read_vectors, source))
    return features, read_json(record) if record.exists() else None
