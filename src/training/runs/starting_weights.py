"""Whether a checkpoint fits a run: to be continued or evaluated with `ckpt_path`, or to start from."""

from dataclasses import replace
from typing import Any

from ...core.errors import ShotlabError
from ...datamodules.spec import DataSpec
from ...features.extractor import same_features
from ...lightning_modules.base import Task
from ...nets.checkpoint import Card, Checkpoint
from ...nets.registry import FROM_DATA, short_name
from .saved_configs import RECIPE
from .settings import Settings, first_difference, within, without

RECIPE_KEYS = ("model.optimizer", "model.backbone_lr", "model.scheduler", "model.scheduler_interval")
FRESH_OPTIMISER = "init_from=FILE starts from its weights alone."


def epochs_done(checkpoint: Checkpoint) -> int:
    progress = checkpoint.content.get("loops", {}).get("fit_loop", {}).get("epoch_progress")
    return int(progress["total"]["processed"]) if progress else 0


def check_evaluation(
    checkpoint: Checkpoint, task: Task, wanted: Card, spec: DataSpec, tested: bool
) -> list[str]:
    """Refuse a checkpoint whose scores on this data would mean nothing. Returns notes for those scores.

    Args:
        wanted: what this config and data would have trained.
        tested: False if it only predicts.
    """
    theirs, notes = checkpoint.card, []
    shapes, given = theirs.net["shapes"], wanted.net["shapes"]
    if not tested:  # unlabelled data has no classes and no folds, and any number of keyframes
        of_data = {key: theirs.net[key] for key in FROM_DATA if key in theirs.net}
        same_widths = all(shapes.get(name, [])[-1:] == shape[-1:] for name, shape in given.items())
        of_data["shapes"] = shapes if same_widths and "data" in theirs.net else given
        wanted = replace(wanted, net=wanted.net | of_data, classes=theirs.classes)
    fits_as_given = all(shapes.get(name) == given[name] for name in given)
    if "data" not in theirs.net and given != shapes and fits_as_given:
        notes.append(f"the net reads {', '.join(shapes)}, and is given only {', '.join(given)}.")
        wanted = replace(wanted, net=wanted.net | {"shapes": shapes})
    return notes + check_fits(checkpoint, task, wanted, spec)


def check_continuation(
    checkpoint: Checkpoint, task: Task, wanted: Card, spec: DataSpec, settings: Settings
) -> list[str]:
    """Refuse to continue where the settings would be recorded, but would not take effect."""
    notes, path = check_fits(checkpoint, task, wanted, spec), checkpoint.path
    if not checkpoint.content.get("optimizer_states"):
        raise ShotlabError(f"{path}: holds no training state to continue. {FRESH_OPTIMISER}")
    if 0 <= settings.get("trainer.max_epochs", -1) <= (done := epochs_done(checkpoint)):
        raise ShotlabError(
            f"{path}: has trained {done} epoch(s) already, so none would be left. Raise trainer.max_epochs, "
            f"or add train=false to evaluate it. {FRESH_OPTIMISER}"
        )
    recipe = within(settings, *RECIPE_KEYS)
    earlier = checkpoint.content.get(RECIPE) or _recipe_of_format_1(checkpoint.content, recipe)
    if key := first_difference(earlier, recipe):
        raise ShotlabError(
            f"{path}: continues with its own {key}={earlier.get(key)}, and would ignore {recipe.get(key)}. "
            f"{FRESH_OPTIMISER}"
        )
    return notes


def _recipe_of_format_1(content: dict[str, Any], recipe: Settings) -> Settings:
    """The recipe that format 1's optimiser and scheduler states show. What they do not show is taken to agree."""
    group = dict(content["optimizer_states"][0]["param_groups"][0])
    group["lr"] = group.get("initial_lr", group["lr"])
    states = {"optimizer": group, "scheduler": next(iter(content.get("lr_schedulers", [])), {})}
    shown = {
        f"model.{part}.{key}": list(value) if isinstance(value, tuple | dict) else value
        for part, state in states.items()
        for key, value in state.items()
    }
    earlier = {key: shown.get(key, value) for key, value in recipe.items()}
    if bool(states["scheduler"]) != ("model.scheduler._target_" in recipe):
        earlier["model.scheduler._target_"] = "a scheduler" if states["scheduler"] else None
    return earlier


def check_fits(checkpoint: Checkpoint, task: Task, wanted: Card, spec: DataSpec) -> list[str]:
    """Refuse another net, other features, and weights that have seen the test. Returns notes for the scores."""
    theirs, path = checkpoint.card, checkpoint.path

    def comparable(card: Card) -> Settings:
        """A card's net as settings. Its name comes first, and without the module, since a class may have moved."""
        settings = {"name": short_name(card.net["name"])} | without(card.net, "name")
        return settings | {"classes": card.classes} if theirs.classes else settings

    saved, ours = comparable(theirs), comparable(wanted)
    if key := first_difference(saved, ours):
        raise ShotlabError(
            f"{path}: its net has {key} {saved.get(key)}, but this config and data give {ours.get(key)}. "
            "Leave that override out, or give data like its own."
        )
    _check_unseen(checkpoint, wanted, spec)
    if same_features(theirs.extractor, spec.extractor):
        return []
    if not (reason := task.carries_over()):
        raise ShotlabError(
            f"{path}: was trained on {_features(theirs.extractor)}, but this data has {_features(spec.extractor)}. "
            f"Give it the same backbone and settings. {FRESH_OPTIMISER}"
        )
    return [f"the net was trained on {_features(theirs.extractor)}. {reason}"]


def _features(extractor: dict[str, Any] | None) -> str:
    if not extractor:
        return "features that shotlab did not make"
    backbone = extractor["backbone"]
    return f"features of {backbone['source']} at size {backbone['size']} (weights {backbone['weights'][:8]})"


def _check_unseen(checkpoint: Checkpoint, wanted: Card, spec: DataSpec) -> None:
    theirs = checkpoint.card
    has_same_folds = "data" in theirs.net and theirs.net["data"] == wanted.net.get("data")
    seen = sorted({spec.tested[each] for each in theirs.seen if each in spec.tested})
    if seen and not has_same_folds and not spec.demo:
        raise ShotlabError(
            f"{checkpoint.path}: was trained or validated on {len(seen)} of what this run tests, such as "
            f"{seen[0]}, so the scores would be too good. Use the split that it was trained with, or other data."
        )


def start_from(checkpoint: Checkpoint, task: Task, spec: DataSpec) -> list[str]:
    """Copy a checkpoint's weights into a fresh task. Only those that the data sizes, as a classifier's, may differ."""
    theirs, ours = checkpoint.card, task.card
    _check_unseen(checkpoint, ours, spec)
    own, weights = task.net.state_dict(), checkpoint.weights
    fitting = {name: each for name, each in weights.items() if name in own and own[name].shape == each.shape}
    fresh = [name for name in own if name not in fitting]
    saved, wanted = (
        {k: v for k, v in card.net.items() if k not in (*FROM_DATA, "backbone")} for card in (theirs, ours)
    )
    if (fresh or len(fitting) < len(weights)) and (key := first_difference(saved, wanted)):
        raise ShotlabError(
            f"{checkpoint.path}: its net has {key} {saved.get(key)}, and its weights do not fit one with "
            f"{wanted.get(key)}. Pass the model that it was trained with."
        )
    if fresh and not fitting.keys() & dict(task.net.named_parameters()).keys():
        raise ShotlabError(
            f"{checkpoint.path}: none of its weights fits this net on this data. Leave init_from out."
        )
    task.net.load_state_dict(own | fitting)
    task.card = with_history(ours, theirs)
    notes = []
    if fresh:
        notes.append(
            f"{len(fresh)} of the net's {len(own)} tensors are not in init_from at this size, such as {fresh[0]}."
        )
    if not same_features(theirs.extractor, spec.extractor):
        notes.append(f"init_from was trained on {_features(theirs.extractor)}, and this data has others.")
    return notes


def with_history(card: Card, earlier: Card) -> Card:
    """The card with the earlier card's training items added, so that weights record all that they have seen."""
    return replace(card, seen=sorted({*card.seen, *earlier.seen}))
