"""A config as flat settings, and which of them decide what a run learns."""

from collections.abc import Iterator, Mapping
from typing import Any

Settings = dict[str, Any]

HARDWARE = tuple(
    f"trainer.{name}"
    for name in ("accelerator", "devices", "num_nodes", "strategy", "precision", "sync_batchnorm")
)
# These say where a run is carried out and who watches it.
RUNTIME_ONLY_KEYS = (
    *("resume", "logger", "search", "rank_on", "collective_timeout_min"),
    *("datamodule.num_workers", "datamodule.predict_root"),
    *HARDWARE,
    *("trainer.profiler", "trainer.log_every_n_steps"),
    *("trainer.num_sanity_val_steps", "trainer.detect_anomaly"),
    *(f"trainer.enable_{name}" for name in ("model_summary", "progress_bar")),
)
LINK = r"\$\{(?:oc\.select:)?([\w.]+)(?:,\w+)?\}"  # an interpolation that repeats another setting
# A run may go on for longer than it was first meant to.
LENGTH = (
    "trainer.max_epochs",
    "trainer.min_epochs",
    "trainer.max_steps",
    "trainer.max_time",
    "callbacks.early_stopping",
    "monitor.patience",
)


def flat(config: object) -> Settings:
    """A nested config's settings by dotted key. Null counts as absent."""

    def leaves(node: object, key: str) -> Iterator[tuple[str, object]]:
        if isinstance(node, Mapping):
            for name, child in node.items():
                yield from leaves(child, f"{key}.{name}".lstrip("."))
        elif node is not None:
            yield key, node

    return dict(leaves(config, ""))


def is_under(key: str, groups: tuple[str, ...]) -> bool:
    return any(key == group or key.startswith(f"{group}.") for group in groups)


def without(settings: Settings, *groups: str) -> Settings:
    return {key: value for key, value in settings.items() if not is_under(key, groups)}


def within(settings: Settings, *groups: str) -> Settings:
    return {key: value for key, value in settings.items() if is_under(key, groups)}


def first_difference(one: Settings, other: Settings) -> str | None:
    return next((key for key in one | other if one.get(key) != other.get(key)), None)
