"""Finding pretrained weights, by hub name or in a folder. Nothing here imports torch."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from threading import Lock
from typing import Any, Self

import yaml

from ..core.cache.digests import remembered_checksum
from ..core.errors import ModelError, ShotlabError
from ..core.files import DIGEST_LENGTH, digest, read_json
from .hub import HUB_NAME, has_weights, hub_folder

DEFAULT_BACKBONE = "mobilenet"
DEFAULT_DETECTOR = "facebook/detr-resnet-50"
DINO_MODEL = "facebook/dinov2-small"
DEFAULT_TEXT_MODEL = "google/siglip2-base-patch16-224"
DEFAULT_SIZE = 224
VIDEO_MODELS = ("timesformer", "videomae", "vivit", "xclip")  # as transformers names their types

_downloading = Lock()


def model_folder(source: str) -> Path:
    """The folder that holds a model. The hub is asked only if the model is not on this machine."""
    with _downloading:
        return _find_folder(source)


@cache
def _find_folder(source: str) -> Path:
    folder = Path(source).expanduser()
    if not folder.is_dir():
        if not HUB_NAME.fullmatch(source):
            known = ", ".join(backbone_names())
            raise ModelError(f"{source}: no such model. Give a folder, a hub name, or one of {known}.")
        folder = hub_folder(source)
    if not has_weights(folder):
        raise ModelError(f"{source}: has no config.json with safetensors weights. Choose a model that has.")
    return folder


@cache
def weights_digest(source: str) -> str:
    """A digest of a model's weights, which tells models apart by content, wherever they lie."""
    files = sorted(model_folder(source).glob("*.safetensors"))
    return digest([remembered_checksum(path)[0][:DIGEST_LENGTH] for path in files])


def model_settings(source: str, name: str = "config.json") -> dict[str, Any]:
    """One of a model's JSON files, or nothing if it has no such file."""
    path = model_folder(source) / name
    try:
        return read_json(path) if path.exists() else {}
    except ShotlabError as error:
        raise ModelError(str(error)) from None


@cache
def is_video_model(source: str) -> bool:
    return model_settings(source).get("model_type") in VIDEO_MODELS


@cache
def model_key(source: str) -> str:
    """All that a model's outputs depend on: its weights, its structure and how its input is normalised."""
    settings = [model_settings(source, name) for name in ("config.json", "preprocessor_config.json")]
    return digest(weights_digest(source), settings)


def check_weights(source: str, expected: str, made_with: str, owner: Path) -> None:
    """Refuse a model whose weights are not those that `owner` recorded."""
    if weights_digest(source) != expected:
        raise ModelError(
            f"{owner}: was made with the weights of {made_with}, and {source} now holds "
            "others. Features of different extractors cannot be mixed: use the same weights."
        )


def backbone_names() -> list[str]:
    return sorted(file.name.removesuffix(".yaml") for file in (files("shotlab.conf") / "backbone").iterdir())


@dataclass(frozen=True)
class BackboneSpec:
    """A pretrained image or video model, and the side of the square that pictures are scaled to for it."""

    source: str
    size: int = DEFAULT_SIZE

    @classmethod
    def named(cls, name: str | None) -> Self:
        """The backbone for an option of the `backbone` config group, a hub name or a folder. None is the default."""
        name = name or DEFAULT_BACKBONE
        if name in backbone_names():
            return cls(**yaml.safe_load((files("shotlab.conf") / "backbone" / f"{name}.yaml").read_text()))
        return cls(str(Path(name).resolve()) if Path(name).is_dir() else name)

    @property
    def key(self) -> tuple[str, int]:
        """What its features depend on."""
        return model_key(self.source), self.size

    def record(self) -> dict[str, Any]:
        """What a data set, a checkpoint or a library keeps of it."""
        record = {"source": self.source, "size": self.size, "weights": weights_digest(self.source)}
        from_hub = not Path(self.source).expanduser().is_dir()
        return record | {"revision": model_folder(self.source).name} if from_hub else record

    @classmethod
    def from_record(cls, record: dict[str, Any], owner: Path, instead: str | None = None) -> Self:
        """The backbone that `owner` was made with. `instead` says where the same weights are now."""
        spec = cls(cls.named(instead).source if instead else record["source"], record["size"])
        if not instead and "revision" in record and weights_digest(spec.source) != record["weights"]:
            name = spec.source.partition("@")[0]  # the model has changed upstream
            spec = cls(f"{name}@{record['revision']}", spec.size)
        check_weights(spec.source, record["weights"], record["source"], owner)
        return spec
