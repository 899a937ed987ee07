"""From a config to a datamodule and a model that fit each other."""

import inspect
from collections.abc import Collection
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from lightning import LightningDataModule, seed_everything
from omegaconf import DictConfig, OmegaConf, open_dict

from ..core.console import messages
from ..core.errors import ShotlabError
from ..core.imports import import_named
from ..datamodules.spec import DataSpec
from ..lightning_modules.base import Task
from ..nets.checkpoint import read_checkpoint
from ..nets.registry import describe_net
from .runs.settings import flat
from .runs.starting_weights import (
    check_continuation,
    check_evaluation,
    check_fits,
    start_from,
    with_history,
)
from .targets import build

CALLED_LATER = ("optimizer", "scheduler")  # with the weights, and with the optimiser
SET_BY_US = {
    "logger": "logger",
    "callbacks": "callbacks",
    "plugins": None,
    "default_root_dir": "hydra.run.dir",
}


@dataclass(frozen=True)
class Assembled:
    datamodule: LightningDataModule
    spec: DataSpec
    model: Task


def only_predicts(config: DictConfig) -> bool:
    """Whether the run only applies a checkpoint to unlabelled data, and has no labelled set."""
    data = config.datamodule
    has_labels = data.get("root") not in (None, "demo") or data.get("test_root")
    return bool(not config.train and data.get("predict_root") and not has_labels)


def check_config(config: DictConfig) -> None:
    """Refuse, before any work, settings that contradict each other or would have no effect."""
    for key, value in flat(OmegaConf.to_container(config)).items():
        if key.endswith("._target_"):
            import_named(value)
    model, data = (_task(config[group].get("_target_")) for group in ("model", "datamodule"))
    if model != data:
        raise ShotlabError(
            f"The model is for {model}, but the datamodule's `task` is {data}. Use datamodule="
            f"{'|'.join(_options('datamodule', model))}, or model={'|'.join(_options('model', data))}."
        )
    if not config.train and not config.ckpt_path:
        raise ShotlabError("train=false needs weights to evaluate. Add ckpt_path=FILE.")
    if config.init_from and config.ckpt_path:
        raise ShotlabError("ckpt_path continues a run, and init_from starts a new one. Give one of them.")
    if config.datamodule.get("split_file") and config.datamodule.get("fold"):
        raise ShotlabError(
            "datamodule.split_file gives the split, so datamodule.fold would do nothing. Give one."
        )
    if config.datamodule.get("test_root") and config.datamodule.get("root") == "demo":
        raise ShotlabError(
            "test_root needs a datamodule.root too, on which the baselines are tuned. Give one."
        )
    if config.get("augmentation") and "augmentation" not in config.datamodule:
        raise ShotlabError(
            "This datamodule takes no augmentation. Only the clip classifiers do: use experiment=trn."
        )
    for key, instead in SET_BY_US.items():
        if key in config.trainer:
            raise ShotlabError(f"trainer.{key} is set by shotlab." + (f" Use {instead}." if instead else ""))
    for name, callback in (config.get("callbacks") or {}).items():
        if callback is not None and not (isinstance(callback, DictConfig) and "_target_" in callback):
            raise ShotlabError(
                f"callbacks.{name} has no _target_. Give each callback a name, with its class under it."
            )


def drop_unwanted_batch_size(config: DictConfig, overrides: Collection[str]) -> None:
    """Remove the batch size that our experiments set, if the datamodule takes none and the user gave none."""
    parameters = inspect.signature(import_named(config.datamodule._target_)).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if not (takes_any or "batch_size" in parameters or "datamodule.batch_size" in overrides):
        with open_dict(config):
            config.datamodule.pop("batch_size", None)


def _task(target: str | None) -> str | None:
    return getattr(import_named(target), "task", None) if target else None


def _options(group: str, task: str | None) -> list[str]:
    configs = {
        file.name.removesuffix(".yaml"): OmegaConf.create(file.read_text())
        for file in (files("shotlab.conf") / group).iterdir()
    }
    targets = {name: OmegaConf.select(config, "_target_") for name, config in configs.items()}
    return sorted(name for name, target in targets.items() if target and _task(target) == task)


def read_data(config: DictConfig) -> tuple[LightningDataModule, DataSpec]:
    """The datamodule, with all of its data checked, and what it declares."""
    seed_everything(config.seed, verbose=False)
    is_unlabelled = only_predicts(config) and "root" in config.datamodule
    no_labelled_set: dict[str, Any] = {"root": []} if is_unlabelled else {}
    datamodule = build(config.datamodule, **no_labelled_set)
    if not isinstance(datamodule, LightningDataModule):
        raise ShotlabError(f"{type(datamodule).__name__} is no LightningDataModule. Subclass that.")
    datamodule.prepare_data()
    datamodule.setup("fit")
    if not isinstance(spec := getattr(datamodule, "spec", None), DataSpec):
        raise ShotlabError(
            f"{type(datamodule).__name__} declares no shapes. In its setup, set self.spec to a "
            "shotlab.datamodules.spec.DataSpec."
        )
    return datamodule, spec


def assemble(
    config: DictConfig, datamodule: LightningDataModule, spec: DataSpec, own: list[Path]
) -> Assembled:
    """Size the model from the data, or take a checkpoint's net. `own` are a resumed run's checkpoints."""
    plain: Any = OmegaConf.to_container(config)
    resumed = [read_checkpoint(path) for path in own]
    start = config.ckpt_path or config.init_from
    checkpoint = resumed[0] if resumed else None
    if start and not resumed:
        checkpoint = read_checkpoint(Path(str(start)))
    seed_everything(config.seed, verbose=False)  # the same weights, whether or not a cache was filled
    arguments = dict(plain["model"])
    net = arguments.pop("net")
    describe_net(net)  # this registers the user's classes, which a checkpoint may need
    arguments |= {key: arguments[key] | {"_partial_": True} for key in CALLED_LATER if arguments.get(key)}
    make = build(arguments, _partial_=True)
    try:
        model: Task = make(spec=spec, net=checkpoint if resumed or config.ckpt_path else net)
    except TypeError as error:
        if "unexpected keyword argument" not in str(error):
            raise
        raise ShotlabError(f"The model has no such setting: {error}. Leave it out.") from None

    if hasattr(datamodule, "prepare_for"):
        datamodule.prepare_for(model.net)
    notes = []
    if checkpoint and config.init_from and not resumed:
        notes = start_from(checkpoint, model, spec)
    elif checkpoint:
        wanted = model.card_for(spec, net)
        if not config.train:
            notes = check_evaluation(checkpoint, model, wanted, spec, not only_predicts(config))
        elif not resumed:
            notes = check_continuation(checkpoint, model, wanted, spec, flat(plain))
        for each in resumed:
            notes = check_fits(each, model, wanted, spec)
        if config.train:
            model.card = with_history(wanted, checkpoint.card)
    for note in notes:
        messages.print(f"warning: {note}")
    return Assembled(datamodule, replace(spec, notes=(*spec.notes, *notes)), model)
