"""From a config to a datamodule and a model that fit each other."""

from importlib.resources import files
from pathlib import Path

from hydra.utils import get_class, instantiate
from lightning import seed_everything
from omegaconf import DictConfig, OmegaConf

from ..core.errors import ShotlabError
from ..datamodules.base import DataModule
from ..lightning_modules.base import Task


def check_pairing(config: DictConfig) -> None:
    """Refuse a model and a datamodule of different tasks, and list those that would fit."""
    model, data = (_task(config[group]._target_) for group in ("model", "datamodule"))
    if model != data:
        raise ShotlabError(
            f"The model is for {model}, but the datamodule is for {data}. Use datamodule="
            f"{'|'.join(_options('datamodule', model))}, or model={'|'.join(_options('model', data))}."
        )


def _task(target: str) -> str | None:
    return getattr(get_class(target), "task", None)


def _options(group: str, task: str | None) -> list[str]:
    configs = {
        file.name.removesuffix(".yaml"): OmegaConf.create(file.read_text())
        for file in (files("shotlab.conf") / group).iterdir()
    }
    targets = {name: OmegaConf.select(config, "_target_") for name, config in configs.items()}
    return sorted(name for name, target in targets.items() if target and _task(target) == task)


def assemble(config: DictConfig) -> tuple[DataModule, Task]:
    """Read and check the data, then size the model from it."""
    if not config.train and not config.ckpt_path:
        raise ShotlabError("train=false needs weights to evaluate. Add ckpt_path=FILE.")
    seed_everything(config.seed, verbose=False)
    datamodule: DataModule = instantiate(config.datamodule, _convert_="all")
    spec = datamodule.load()
    seed_everything(config.seed, verbose=False)  # the same weights, whether or not a cache was filled
    model: Task = instantiate(config.model, _convert_="all", _partial_=True)(spec=spec)
    if config.ckpt_path:
        model.check_fits(Path(config.ckpt_path))
    return datamodule, model
