"""A run that is resumed or evaluated keeps its settings, without their being typed again."""

import json
import shutil

import pytest
import torch
import yaml

from shotlab import report_runs
from tests.support.runs import SCENES, metrics_of, scores_of, small, table, weights_of, write_films

CHOICES = "model.net.hidden=5", "datamodule.fold=1", "model.optimizer.lr=0.01", "seed=3"


def config_of(folder):
    return yaml.safe_load((folder / "config.yaml").read_text())


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_films(tmp_path_factory.mktemp("set"), range(7))


@pytest.fixture(scope="module")
def run(train, root, tmp_path_factory):
    train(
        folder := tmp_path_factory.mktemp("run"), *SCENES, *CHOICES, f"datamodule.root={root}", "logger=wandb"
    )
    return folder


@pytest.mark.parametrize("given", [(), SCENES, ["datamodule.fold=1"], ["debug=profile"]])
def test_a_checkpoint_is_evaluated_with_its_runs_settings(run, train, tmp_path, given):
    again = train(tmp_path, *given, "train=false", f"ckpt_path={run}/checkpoints/best.ckpt")
    assert scores_of(again) == scores_of(metrics_of(run))
    assert config_of(tmp_path)["logger"] == {}  # nothing is uploaded unless this command asks


def test_another_set_is_tested_on_its_own_split(run, train, tmp_path):
    other = write_films(tmp_path / "other", range(10, 17))
    train(
        tmp_path / "run", "train=false", f"ckpt_path={run}/checkpoints/best.ckpt", f"datamodule.root={other}"
    )
    assert {row["film"] for row in table(tmp_path / "run/test/films.csv")} == {"10", "13", "16"}


def test_predicting_needs_no_labelled_set(run, train, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    (copy / "config.yaml").write_text((run / "config.yaml").read_text().replace("root: /", "root: /gone/"))
    new = write_films(tmp_path / "new", [20])
    start = "train=false", f"ckpt_path={copy}/checkpoints/best.ckpt"
    assert scores_of(train(tmp_path / "run", *start, f"datamodule.predict_root={new}")) == {}
    assert len(table(tmp_path / "run/predict/predictions.csv")) == 39


def test_a_run_goes_on_as_itself_and_the_earlier_one_stays_whole(run, root, train, tmp_path):
    folder = shutil.copytree(run, tmp_path / "runs/longer", symlinks=True)
    train(folder, "resume=true", "trainer.max_epochs=4", "monitor.patience=9")
    whole = *SCENES, *CHOICES, f"datamodule.root={root}", "trainer.max_epochs=4", "monitor.patience=9"
    train(tmp_path / "runs/whole", *whole, "resume=true")
    torch.testing.assert_close(weights_of(folder), weights_of(tmp_path / "runs/whole"), rtol=0, atol=0)
    assert config_of(folder) == config_of(tmp_path / "runs/whole")
    assert report_runs(tmp_path / "runs").tables[0].rows[0].runs == 2
    for name in ("best", "last"):
        torch.testing.assert_close(
            weights_of(folder / "earlier-1", name), weights_of(run, name), rtol=0, atol=0
        )
    assert report_runs(folder / "earlier-1") == report_runs(run)


@pytest.mark.parametrize("name", ["best", "last"])
def test_resuming_refuses_weights_that_have_seen_the_test(run, root, train, tmp_path, capsys, name):
    settings = *SCENES, *CHOICES, f"datamodule.root={root}", "datamodule.fold=0"
    before = train(tmp_path, *settings)
    shutil.copy(run / f"checkpoints/{name}.ckpt", tmp_path / "checkpoints")
    with pytest.raises(SystemExit):
        train(tmp_path, *settings, "resume=true", "trainer.max_epochs=3")
    assert "the scores would be too good" in capsys.readouterr().err
    assert metrics_of(tmp_path) == before


@pytest.mark.parametrize("experiment", ["lgss", "siamese", "trn", "importance", "concepts", "concepts_head"])
def test_a_checkpoint_that_has_left_its_run_states_its_net(train, tmp_path, experiment):
    then = train(tmp_path / "run", *small(experiment), "trainer.max_epochs=1")
    moved = (tmp_path / "run/checkpoints/best.ckpt").rename(tmp_path / "moved.ckpt")
    again = train(tmp_path / "again", "train=false", f"ckpt_path={moved}")
    assert scores_of(again) == pytest.approx(scores_of(then), abs=1e-5)


def test_a_sweep_evaluates_checkpoints_of_different_nets(run, root, train, tmp_path):
    train(tmp_path / "lgss", *small("lgss"), "trainer.max_epochs=1")
    files = f"{run}/checkpoints/best.ckpt,{tmp_path}/lgss/checkpoints/best.ckpt"
    train(tmp_path / "sweep", "-m", "train=false", f"ckpt_path={files}")
    nets = {json.loads(path.read_text())["about"]["net"] for path in tmp_path.glob("sweep/*/metrics.json")}
    assert nets == {"scenes", "lgss"}


@pytest.mark.parametrize(
    "target", ["pathlib.Path.touch", "shotlab.core.files.write_text", "torch.nn.${seed}"]
)
@pytest.mark.parametrize("nested", [False, True])
def test_a_saved_config_runs_no_code_that_the_user_has_not_named(run, refusal, tmp_path, target, nested):
    copy, config = shutil.copytree(run, tmp_path / "copy"), config_of(run)
    call = {"_target_": target, "_args_": [str(tmp_path / "ran")]}
    config["datamodule"] = config["datamodule"] | {"modalities": [call]} if nested else call
    (copy / "config.yaml").write_text(yaml.safe_dump(config))
    line = refusal("train=false", f"ckpt_path={copy}/checkpoints/best.ckpt")
    assert "If you trust that code" in line or "cannot be imported" in line


def test_a_loss_of_ones_own_is_not_needed_to_evaluate(train, tmp_path, refusal):
    then = train(
        tmp_path / "run",
        *SCENES,
        "+model.loss._target_=torch.nn.functional.mse_loss",
        "+model.loss._partial_=true",
    )
    start = f"ckpt_path={tmp_path}/run/checkpoints/best.ckpt"
    assert scores_of(train(tmp_path / "again", start, "train=false")) == scores_of(then)
    assert "If you trust that code" in refusal(start, "trainer.max_epochs=3")
