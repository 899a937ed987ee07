"""An extractor names itself: one object gives its cache key, its stored record and its computation.

Training and inference therefore cannot see different features.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

from ..core.cache.archives import Arrays, cached
from ..core.errors import ModelError
from .weights import BackboneSpec, check_weights, model_key, weights_digest

# Entries of a record that say where models lie, or which parts of a video were taken.
NO_PART_OF_A_FEATURE = ("backbone", "detector", "weights", "modalities", "clip_s", "views")


@dataclass(frozen=True)
class Extractor:
    """Makes one kind of features. A subclass adds its settings as fields, which all enter the key and the record.

    Attributes:
        version: raise it when the features change their meaning. Stored records then need a migration.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1

    backbone: BackboneSpec

    def further_models(self) -> dict[str, str]:
        """The source of each pretrained model that it runs besides the backbone, by its role."""
        return {}

    def upstream(self) -> object:
        """The keys of whatever makes its input, such as the sampler and the shot detector."""
        return None

    @classmethod
    def _setting_names(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.name != "backbone"]

    def _settings(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self._setting_names()}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    @property
    def key(self) -> object:
        """All that the features depend on, besides the video or the pictures."""
        models = {role: model_key(source) for role, source in self.further_models().items()}
        return self.name, self.version, self.backbone.key, self._settings(), models, self.upstream()

    def cached(self, content: object, compute: Callable[[], Arrays]) -> Arrays:
        """What `compute` makes of the video or the pictures that `content` names."""
        return cached((content, self.key), compute)

    def record(self) -> dict[str, Any]:
        """What a data set, a checkpoint or a library keeps, to make the same features again."""
        weights = {role: weights_digest(source) for role, source in self.further_models().items()}
        identity = {"name": self.name, "version": self.version, "backbone": self.backbone.record()}
        return identity | self._settings() | {"weights": weights}

    @classmethod
    def from_record(cls, record: dict[str, Any], owner: Path, backbone: str | None = None) -> Self:
        """The extractor that `owner` was made with. `backbone` says where the same weights are now.

        A record of format 1 may have no `name`, `version` or `weights`.
        """
        if (name := record.get("name", cls.name)) != cls.name:
            cause = f"was made with {name} features, and this needs {cls.name}"
            raise ModelError(f"{owner}: {cause}. Use another.")
        if record.get("version", 1) != cls.version:
            raise ModelError(f"{owner}: its features are newer than this shotlab. Upgrade shotlab.")
        try:
            settings = {name: record[name] for name in cls._setting_names()}
            spec = BackboneSpec.from_record(record["backbone"], owner, backbone)
        except KeyError, TypeError:
            raise ModelError(f"{owner}: the record of its features is incomplete. Make it again.") from None
        frozen: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
        extractor = cls(spec, **frozen)
        for role, source in extractor.further_models().items():
            if expected := record.get("weights", {}).get(role):
                check_weights(source, expected, source, owner)
        return extractor


def same_features(one: dict[str, Any] | None, other: dict[str, Any] | None) -> bool:
    """Whether two records describe the same features, wherever their models lie. None is "not by shotlab"."""
    if not one or not other:
        return not one and not other

    def comparable(record: dict[str, Any]) -> dict[str, Any]:
        backbone = {f"backbone {key}": record.get("backbone", {}).get(key) for key in ("weights", "size")}
        settings = {key: value for key, value in record.items() if key not in NO_PART_OF_A_FEATURE}
        weights = {f"{role} weights": each for role, each in record.get("weights", {}).items()}
        return settings | backbone | weights

    first, second = comparable(one), comparable(other)
    return all(first[key] == second[key] for key in first.keys() & second.keys())
