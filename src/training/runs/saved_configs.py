"""What a run folder or a checkpoint of any format says of its settings, in today's terms."""

from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from ...core.imports import import_path
from ...nets.checkpoint import Checkpoint
from ...nets.registry import FROM_DATA, NETS
from .layout import read_config, read_provenance
from .settings import Settings, within, without

RECIPE = "recipe"  # a checkpoint's entry with the settings of its optimiser and its schedule
OF_THE_EXTRACTOR = ("frames", "grid", "thumbnail", "small_proxy")
# By class: a checkpoint format, and what a run before that format did unless it says otherwise.
LATER_SETTINGS: dict[str, tuple[int, Settings]] = {
    "RankedKeyframes": (2, {"cut_bars": False, "features": "context"}),
    "VCDBSegments": (
        3,
        {"split_by": "video", "groups_file": None, "folds": 4, "balance": False, "augment": False}
        | {"frames": 30, "grid": None, "thumbnail": None, "small_proxy": True},
    ),
    "TopicTask": (3, {"backbone_lr": None, "label_smoothing": 0, "balance": False}),
}


def saved_config(run: Path) -> DictConfig:
    config = read_config(run)
    if "name" in config["model"]["net"]:  # format 1, whose datamodules were told of the net
        config["model"]["net"] = net_config(config["model"]["net"])
        config["datamodule"] = without(config["datamodule"], "net", "sequence")
    if config["model"]["_target_"].endswith(".SVMTask") and config["monitor"]["metric"] == "val/accuracy":
        config["monitor"]["metric"] = "val/F1"  # the SVMs of format 1 logged the former
    if "defaults_of" not in (read_provenance(run) or {}):  # else a setting that it lacks was left out
        for part in ("datamodule", "model"):
            config[part] = _later_settings(config[part]["_target_"]) | config[part]
    return OmegaConf.create(config)


def net_config(net: Settings) -> Settings:
    """A checkpoint's net as `model.net` gives it, without the arguments that come from the data."""
    target = import_path(NETS[net["name"]]) if net["name"] in NETS else net["name"]
    return {"_target_": target} | without(net, "name", "backbone", *FROM_DATA)


def adopt_checkpoint(config: DictConfig, checkpoint: Checkpoint) -> None:
    """Give a config for the same task all that the checkpoint states, but for its net."""
    card, content = checkpoint.card, checkpoint.content
    for part in ("datamodule", "model"):
        for key, value in _later_settings(config[part]._target_, card.format).items():
            config[part][key] = value
    stated = {"model": without(content.get("hyper_parameters", {}), "loss")}
    if extractor := card.extractor:
        stated["backbone"] = within(extractor.get("backbone", {}), "source", "size")
        stated["datamodule"] = within(extractor, *OF_THE_EXTRACTOR)
    for part, settings in stated.items():
        config[part].update(within(settings, *config[part]))
    if config.train and content.get(RECIPE):
        config.model.update(optimizer=None, scheduler=None)
        for key, value in content[RECIPE].items():
            OmegaConf.update(config, key, value)


def _later_settings(target: str, checkpoint_format: int = 0) -> Settings:
    since, settings = LATER_SETTINGS.get(target.rpartition(".")[2], (0, {}))
    return settings if checkpoint_format < since and target.startswith("shotlab.") else {}
