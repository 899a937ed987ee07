"""A run that is resumed ends as the unbroken one does, wherever it was stopped and whatever it was started with."""

import json
import shutil
from importlib.resources import files

import pytest
import torch
import yaml

from shotlab.training.runs.saved_configs import saved_config
from shotlab.training.targets import is_trusted, targets_in
from tests.support.runs import SCENES, scores_of, small, weights_of, write_films

# The loss falls from epoch to epoch, so the first epoch is the best and each later one is worse.
FIRST_IS_BEST = "monitor.metric=val/loss", "monitor.mode=max"


def assert_same_weights(one, other, name="last"):
    torch.testing.assert_close(weights_of(one, name), weights_of(other, name), rtol=0, atol=0)


def epoch_of(folder, name):
    return torch.load(folder / f"checkpoints/{name}.ckpt")["epoch"]


@pytest.mark.parametrize("group", ["augmentation", "callbacks", "datamodule", "experiment", "model"])
def test_a_saved_run_may_name_every_class_of_our_own_configs(group):
    configs = [yaml.safe_load(file.read_text()) for file in (files("shotlab.conf") / group).iterdir()]
    targets = list(targets_in(configs))
    assert targets
    assert [target for target in targets if not is_trusted(target)] == []


def test_a_run_that_has_moved_keeps_its_best_weights(train, tmp_path):
    first = train(tmp_path / "first", *SCENES, *FIRST_IS_BEST)
    assert epoch_of(tmp_path / "first", "best") == 0
    moved = shutil.copytree(tmp_path / "first", tmp_path / "moved")
    assert scores_of(train(moved, "resume=true", "trainer.max_epochs=4")) == scores_of(first)
    assert epoch_of(moved, "last") == 3
    assert_same_weights(moved, tmp_path / "first", "best")


def test_a_best_score_on_other_data_is_none_to_beat(train, tmp_path):
    root, folder = write_films(tmp_path / "set", range(7)), tmp_path / "run"
    train(folder, *SCENES, *FIRST_IS_BEST, f"datamodule.root={root}")
    (root / "01/scenes.txt").write_text((root / "01/scenes.txt").read_text().replace("0,", "0,1,", 1))
    train(folder, f"ckpt_path={folder}/checkpoints/last.ckpt", "trainer.max_epochs=3")
    assert epoch_of(folder, "best") == 2


def test_a_run_that_stopped_early_and_was_killed_in_its_test_trains_no_more(train, tmp_path):
    then = train(tmp_path, *SCENES, *FIRST_IS_BEST, "monitor.patience=1", "trainer.max_epochs=9")
    assert epoch_of(tmp_path, "last") == 1
    (tmp_path / "metrics.json").unlink()
    assert scores_of(train(tmp_path, "resume=true")) == scores_of(then)
    assert epoch_of(tmp_path, "last") == 1
    train(tmp_path, "resume=true", "monitor.patience=3")
    assert epoch_of(tmp_path, "last") == 3


def test_a_continuation_that_was_killed_in_its_first_epoch_starts_from_the_same_checkpoint(train, tmp_path):
    train(tmp_path / "first", *SCENES)
    train(tmp_path / "whole", f"ckpt_path={tmp_path}/first/checkpoints/last.ckpt", "trainer.max_epochs=3")
    killed = shutil.copytree(
        tmp_path / "whole", tmp_path / "killed", ignore=lambda *_: ["metrics.json", "checkpoints"]
    )
    train(killed, "resume=true")
    assert_same_weights(killed, tmp_path / "whole")
    assert saved_config(killed).ckpt_path == saved_config(tmp_path / "whole").ckpt_path
    shutil.rmtree(tmp_path / "first")
    train(killed, "resume=true", "trainer.max_epochs=4")
    assert epoch_of(killed, "last") == 3


def test_a_setting_that_was_removed_stays_removed(train, tmp_path):
    train(tmp_path, *small("trn"), "trainer.max_epochs=1", "~model.label_smoothing", "augmentation=standard")
    before = json.loads((tmp_path / "provenance.json").read_text())
    (tmp_path / "metrics.json").unlink()
    train(tmp_path, "resume=true")
    after = json.loads((tmp_path / "provenance.json").read_text())
    assert "label_smoothing" not in saved_config(tmp_path).model
    assert (after["overrides"], after["digests"]) == (before["overrides"], before["digests"])


def test_another_accelerator_has_its_own_precision(train, tmp_path):
    train(tmp_path, *SCENES, "trainer.precision=bf16-mixed")
    train(tmp_path, "resume=true", "trainer.accelerator=cpu", "trainer.max_epochs=3")
    assert saved_config(tmp_path).trainer.precision == "32-true"
