"""A config as flat settings, and which of them decide what a run learns."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..core.imports import import_path
from ..nets.registry import NETS

Settings = dict[str, Any]

# These say where a run is carried out and who watches it.
SURROUNDINGS = (
    "resume",
    "logger",
    "search",
    "datamodule.num_workers",
    "datamodule.predict_root",
    *(
        f"trainer.{name}"
        for name in ("accelerator", "devices", "num_nodes", "strategy", "precision", "sync_batchnorm")
    ),
    *(
        f"trainer.{name}"
        for name in ("profiler", "log_every_n_steps", "num_sanity_val_steps", "detect_anomaly")
    ),
    *(f"trainer.enable_{name}" for name in ("model_summary", "progress_bar")),
)
# A run may go on for longer than it was first meant to.
LENGTH = (
    "trainer.max_epochs",
    "trainer.min_epochs",
    "trainer.max_steps",
    "trainer.max_time",
    "callbacks.early_stopping",
)


def flat(config: object) -> Settings:
    """By dotted key. Null counts as absent."""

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


def from_format_1(earlier: Settings, now: Settings) -> Settings:
    """The settings of a format-1 run, as today's config says them."""
    upgraded = without(earlier, "datamodule.net", "datamodule.sequence")
    if earlier.get("model.net.name") in NETS and "model.net._target_" in now:
        upgraded["model.net._target_"] = import_path(NETS[upgraded.pop("model.net.name")])
    implied = {
        "model.scheduler_interval": "epoch",
        "datamodule.split_by": "video",
        "datamodule.skip_bad": False,
        "datamodule.cut_bars": False,
    }
    unused = within(now, "datamodule.backbone", "datamodule.fold", "datamodule.folds")  # where it had none
    return unused | {key: value for key, value in implied.items() if key in now} | upgraded
