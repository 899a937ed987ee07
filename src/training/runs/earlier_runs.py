"""A run that is resumed, continued or evaluated keeps its settings. The command line changes only what it gives."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hydra import compose
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from ...core.errors import ShotlabError
from ...core.files import file_digest
from ...nets.checkpoint import Checkpoint, read_checkpoint
from ...nets.registry import describe_net, short_name
from ..launch.command_line import CONFIG_NAME
from ..targets import is_trusted, targets_in
from .layout import CHECKPOINTS, CONFIG, last_checkpoint, read_provenance
from .saved_configs import adopt_checkpoint, net_config, saved_config
from .settings import HARDWARE, LINK, RUNTIME_ONLY_KEYS, flat, is_under, within

OF_THE_MODEL = ("datamodule", "model", "backbone", "augmentation", "monitor", "seed", "evaluator")
OF_THE_TRAINING = ("trainer", "callbacks")
WHOLE_CONFIGS = ("experiment", "config")
GROUPS = (*WHOLE_CONFIGS, "datamodule", "model", "backbone", "augmentation", "debug", *OF_THE_TRAINING)
OF_THE_SPLIT = ("datamodule.split_file", "datamodule.fold")
OF_THE_SET = tuple(f"datamodule.{name}" for name in ("root", "test_root", "labels_file", "reviews_file"))
UNUSED_IN_A_TEST = ("model.loss", "model.optimizer", "model.scheduler", "model.metrics", "evaluator")
EXPERIMENTS = {"concept_svms": "concepts", "concepts": "concepts_head", "fingerprints": "siamese"}
EXPERIMENTS |= {"importance": "importance", "shots": "shots", "topics": "trn"}  # by net, or else by task
ABSENT: Any = object()


@dataclass(frozen=True)
class Basis:
    """A job's settings, with those that it takes from the run or the checkpoint at `source`.

    Attributes:
        overrides: those of this command line, and of the earlier ones as far as they still hold.
        release: the version of shotlab whose defaults the config has.
    """

    config: DictConfig
    overrides: dict[str, str]
    release: str
    source: Path | None = None


def basis_of(composed: DictConfig, folder: Path, given: dict[str, str], in_sweep: bool) -> Basis:
    """A job's settings: `composed`, which Hydra made of the `given` overrides, over any earlier run's."""
    checkpoint = read_checkpoint(Path(str(composed.ckpt_path))) if composed.ckpt_path else None
    run = _run_of(checkpoint) if checkpoint else folder if composed.resume else None
    recorded = read_provenance(run) if run and (run / CONFIG).is_file() else None
    today = Basis(composed, given, version("shotlab"))
    if run and recorded and not _changed_groups(recorded, given) & set(WHOLE_CONFIGS):
        release = recorded.get("defaults_of", recorded["versions"]["shotlab"])
        if in_sweep and not checkpoint and release == today.release:
            return today  # a sweep follows edits of its config files, and only an upgrade must not restart it
        basis = _of_run(run, recorded, today, release)
    elif checkpoint:
        basis = Basis(_of_checkpoint(composed, checkpoint, given), given, today.release, checkpoint.path)
    else:
        return today
    if checkpoint:
        basis.config.model.net = _net_of(checkpoint, composed)
    for key in given.keys() - set(GROUPS):
        _copy(key.lstrip("~"), composed, basis.config)
    _check_targets(basis, composed)
    return basis


def _run_of(checkpoint: Checkpoint) -> Path | None:
    folder = checkpoint.path.resolve().parent
    return folder.parent if folder.name == CHECKPOINTS else None


def _changed_groups(recorded: dict[str, Any], given: dict[str, str]) -> set[str]:
    """The config groups for which another option is given than the run had. Format 1 did not record those."""
    earlier = recorded.get("overrides", given)
    return {group for group in GROUPS if group in given and given[group] != earlier.get(group)}


def _of_run(run: Path, recorded: dict[str, Any], today: Basis, release: str) -> Basis:
    composed, given, saved = today.config, today.overrides, saved_config(run)
    changed = _changed_groups(recorded, given)
    changed |= set(OF_THE_TRAINING) if "debug" in changed else set()
    if "datamodule" in given and composed.datamodule._target_ != saved.datamodule._target_:
        changed.add("datamodule")
    kept = [*OF_THE_MODEL, *OF_THE_TRAINING] if composed.train else [*OF_THE_MODEL]
    if not composed.ckpt_path:
        kept += ["init_from", "ckpt_path"] if _still_starts_there(run, saved, recorded) else ["init_from"]
    kept = [part for part in kept if part not in changed or (part == "trainer" and "debug" not in changed)]
    config = _unlocked(composed)
    for part in kept:
        if part in saved or part in config:
            config[part] = saved.get(part)
    _restore_links(config, saved, flat(OmegaConf.to_container(composed)) | recorded.get("links", {}))

    # A run that is resumed in its folder stays on its hardware, unless other hardware is given.
    stays = () if composed.ckpt_path or given.keys() & {"trainer", "trainer.accelerator"} else HARDWARE
    reset = [*(key for key in RUNTIME_ONLY_KEYS if key not in stays), *_of_other_data(today, saved)]
    for key in reset:
        if _has(config, key) or key in HARDWARE:
            _copy(key, composed, config)
    lasting = (*kept, *WHOLE_CONFIGS, *(["debug"] if "callbacks" in kept else []))
    overrides = {
        key: value
        for key, value in recorded.get("overrides", {}).items()
        if is_under(name := key.lstrip("~"), lasting) and not is_under(name, tuple(reset))
    }
    return Basis(config, overrides | given, release, run)


def _still_starts_there(run: Path, saved: DictConfig, recorded: dict[str, Any]) -> bool:
    """Whether a run keeps its `ckpt_path`. Once it has a checkpoint of its own, that file may change or go."""
    if not (saved.train and saved.ckpt_path):
        return False
    start, digest = Path(saved.ckpt_path), recorded.get("digests", {}).get(f"weights {saved.ckpt_path}")
    return not last_checkpoint(run).exists() or (start.exists() and file_digest(start) == digest)


def _of_other_data(today: Basis, saved: DictConfig) -> tuple[str, ...]:
    """The settings that do not carry over, because the command names another set or split, or only predicts."""
    given, config = today.overrides, today.config
    only_predicts = not config.train and "datamodule.predict_root" in given and not within(given, *OF_THE_SET)
    has_new_root = "datamodule.root" in given and config.datamodule.root != saved.datamodule.get("root")
    if only_predicts or has_new_root:
        return *OF_THE_SET, *OF_THE_SPLIT
    return OF_THE_SPLIT if within(given, *OF_THE_SPLIT) else ()


def _restore_links(config: DictConfig, saved: DictConfig, unresolved: dict[str, Any]) -> None:
    """Put back the interpolations that saving resolved, so that a new `monitor.patience` reaches the callback."""
    for key, text in unresolved.items():
        link = re.fullmatch(LINK, str(text))
        if link and _has(config, key) and _has(saved, key):
            held = OmegaConf.select(saved, key)
            if held == OmegaConf.select(saved, link[1]) == OmegaConf.select(config, key):
                OmegaConf.update(config, key, text, merge=False)


def _of_checkpoint(composed: DictConfig, checkpoint: Checkpoint, given: dict[str, str]) -> DictConfig:
    """The config for a checkpoint that has left its run. With no model chosen, it is its task's usual experiment."""
    experiment = EXPERIMENTS.get(checkpoint.card.net["name"], EXPERIMENTS.get(checkpoint.card.task))
    chosen = composed
    if experiment and not given.keys() & {*WHOLE_CONFIGS, "model", "sweep"}:
        chosen = compose(CONFIG_NAME, [f"experiment={experiment}", *HydraConfig.get().overrides.task])
    config = _unlocked(chosen)
    adopt_checkpoint(config, checkpoint)
    config.update(resume=composed.resume, backbone=(composed if "backbone" in given else config).backbone)
    return config


def _net_of(checkpoint: Checkpoint, composed: DictConfig) -> dict[str, Any]:
    named: Any = OmegaConf.to_container(composed.model.net, resolve=True)
    net = net_config(checkpoint.card.net)
    # Describing a net registers its classes, one of which may be the checkpoint's in another module.
    if short_name(describe_net(named)["name"]) == short_name(checkpoint.card.net["name"]):
        net["_target_"] = named["_target_"]
    return net


def _check_targets(basis: Basis, composed: DictConfig) -> None:
    """Refuse classes that are neither trusted nor named by the user, since a saved run may be anyone's."""
    named = set(targets_in(OmegaConf.to_container(composed, resolve=True)))

    def untrusted(node: Any) -> list[str]:
        plain = OmegaConf.to_container(node, resolve=True) if OmegaConf.is_config(node) else None
        return [target for target in targets_in(plain) if target not in named and not is_trusted(target)]

    for key in () if basis.config.train else UNUSED_IN_A_TEST:
        if untrusted(OmegaConf.select(basis.config, key)):
            _copy(key, composed, basis.config)
    if targets := untrusted(basis.config):
        raise ShotlabError(
            f"{basis.source}: was made with {targets[0][:200]}, which is not shotlab's. If you trust that code, "
            "give the experiment or the override that names it."
        )


def _unlocked(config: DictConfig) -> DictConfig:
    """A copy that takes new keys."""
    return DictConfig(OmegaConf.to_container(config))


def _has(config: DictConfig, key: str) -> bool:
    return OmegaConf.select(config, key, default=ABSENT) is not ABSENT


def _copy(key: str, source: DictConfig, config: DictConfig) -> None:
    """Make the setting the same as in `source`, where it may be absent."""
    parent, _, name = key.rpartition(".")
    if _has(source, key):
        OmegaConf.update(config, key, OmegaConf.select(source, key), merge=False, force_add=True)
    elif _has(config, key):
        del OmegaConf.select(config, parent)[name]
