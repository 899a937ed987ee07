"""A user's own nets, losses, metrics, schedules, loggers, callbacks, datamodules and configs."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hydra.core.override_parser.overrides_parser import OverridesParser
from sklearn.metrics import roc_auc_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from references.plain_writer import encode
from shotlab import ShotlabError, register_net
from shotlab.nets import registry
from shotlab.nets.checkpoint import load_net
from shotlab.synthetic.films import demo_film
from shotlab.training.launch.overrides import quote_path
from tests.support import outside
from tests.support.runs import (
    SCENES,
    leaderboard,
    scores_of,
    small,
    table,
    weights_of,
    write_films,
)
from tests.support.videos import reel
from tests.support.wandb_runs import offline_runs

OUTSIDE = "tests.support.outside"


@pytest.fixture(autouse=True)
def nothing_is_named(monkeypatch):
    monkeypatch.setattr(registry, "_named", {})
    monkeypatch.setattr(outside.Rates, "seen", [])


def net(name, settings=""):
    return "~model.net", f"+model.net={{_target_:{OUTSIDE}.{name}{settings}}}"


@pytest.mark.parametrize(
    ("experiment", "name"),
    [
        ("scenes", "Distance"),
        ("shots", "Cuts"),
        ("siamese", "Projection"),
        ("trn", "Recurrent"),
        ("importance", "Ranker"),
        ("concepts_head", "Linears"),
    ],
)
def test_each_task_takes_an_outside_net_loss_and_metric(train, tmp_path, experiment, name):
    settings = [each for each in small(experiment) if not each.startswith("model.net")]
    loss = f"+model.loss._target_={OUTSIDE}.Constant"
    metric = f"+model.metrics.items={{_target_:{OUTSIDE}.items,_partial_:true}}"
    metrics = train(tmp_path, *settings, *net(name), loss, metric, "trainer.max_epochs=1")
    assert {row["train/loss"] for row in table(tmp_path / "logs/version_0/metrics.csv")} == {"", "7.0"}
    assert metrics["test/items"] == list(metrics["beside"].values())[-1]["items"] > 1
    assert metrics["about"]["net"] == name
    checkpoint = tmp_path / "checkpoints/best.ckpt"
    registry._named.clear()
    with pytest.raises(ShotlabError, match="name its class with --net"):
        load_net(checkpoint, metrics["about"]["task"])
    register_net(getattr(outside, name))
    assert type(load_net(checkpoint, metrics["about"]["task"])[0]).__name__ == name


def test_a_command_applies_an_outside_net_only_once_it_is_named(train, tmp_path, shotlab):
    settings = *small("shots"), *net("Cuts"), "trainer.max_epochs=30", "model.optimizer.lr=0.1"
    train(tmp_path, *settings, "datamodule.batch_size=1")
    registry._named.clear()
    video, checkpoint = encode(tmp_path / "v.mp4", reel(1, 2, 3)), tmp_path / "checkpoints/best.ckpt"
    assert "--net" in shotlab("shots", video, "--checkpoint", checkpoint, refused=True)
    found = json.loads(
        shotlab("shots", video, "--checkpoint", checkpoint, "--net", f"{OUTSIDE}.Cuts", "--json")
    )
    assert [shot["start_frame"] for shot in found["shots"]] == [0, 36, 72]


def test_a_checkpoint_imports_nothing_that_it_names(train, tmp_path, monkeypatch):
    train(tmp_path, *SCENES, *net("Distance", ",activation:{_target_:torch.nn.Tanh},drop_path:0.1"))
    loaded, _ = load_net(tmp_path / "checkpoints/best.ckpt", "scenes")
    assert (type(loaded.activation), float(loaded.scale), loaded.drop.p) == (torch.nn.Tanh, 2, 0.1)
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Net: pass")
    monkeypatch.syspath_prepend(tmp_path)
    for change in ({"name": "planted.Net"}, {"activation": {"_target_": "planted.Net"}}):
        content = torch.load(tmp_path / "checkpoints/best.ckpt")
        content["shotlab"]["net"] |= change
        torch.save(content, tmp_path / "bad.ckpt")
        with pytest.raises(ShotlabError, match=r"no net called 'planted\.Net'"):
            load_net(tmp_path / "bad.ckpt", "scenes")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (net("OneTooMany"), "returned the shape [2, 16, 1]"),
        (net("Ranker"), "must subclass shotlab.nets.boundary_net.BoundaryNet"),
        (net("Nothing"), "cannot be imported"),
        (["model.loss=focal"], "must have a _target_"),
        (["+model.focal=2"], "no such setting"),
        (["+logger.mlflow.uri=here"], "logger.mlflow has no _target_"),
        (["+logger.other._target_=torch.nn.Tanh"], "is no Lightning logger"),
        (["+callbacks.swa.lr=1"], "callbacks.swa has no _target_"),
        (["+trainer.logger=false"], "trainer.logger is set by shotlab"),
        (
            ["+model.metrics.top={_target_:torchmetrics.ConfusionMatrix,task:binary}"],
            "metrics.top gives no number",
        ),
    ],
)
def test_what_would_not_work_or_would_be_ignored_is_refused(refusal, overrides, expected):
    assert expected in refusal(*SCENES, *overrides)


def test_a_further_metric_equals_scikit_learns_and_can_be_monitored(train, tmp_path):
    metric = "+model.metrics.auroc={_target_:torchmetrics.AUROC,task:binary}"
    metrics = train(
        tmp_path, *SCENES, *net("Distance"), metric, "monitor.metric=val/auroc", "monitor.mode=max"
    )
    rows = table(tmp_path / "test/predictions.csv")
    expected = roc_auc_score([int(row["label"]) for row in rows], [float(row["score"]) for row in rows])
    assert metrics["test/auroc"] == pytest.approx(expected)
    assert metrics["beside"]["chance"]["auroc"] == pytest.approx(0.5, abs=0.05)


RATES = f"+callbacks.rates._target_={OUTSIDE}.Rates", "datamodule.batch_size=3", "model.optimizer.lr=0.01"


@pytest.mark.parametrize(
    ("interval", "expected"), [("step", np.arange(4) / 4), ("epoch", np.array([0, 0, 1, 1]) / 2)]
)
def test_a_schedule_by_step_or_by_epoch_is_told_its_length(train, tmp_path, interval, expected):
    schedule = f"+model.scheduler._target_={OUTSIDE}.numpy_cosine", f"model.scheduler_interval={interval}"
    train(tmp_path, *SCENES, *RATES, *schedule)
    assert outside.Rates.seen == pytest.approx(0.01 * np.cos(expected))
    assert load_net(tmp_path / "checkpoints/last.ckpt", "scenes")  # though its rate was a NumPy number


def test_a_plateau_follows_the_monitored_score_and_survives_a_resume(train, tmp_path):
    plateau = "+model.scheduler={_target_:torch.optim.lr_scheduler.ReduceLROnPlateau,patience:0,factor:0.5}"
    settings = *SCENES, *RATES, plateau, "monitor.mode=max"  # the loss falls, so by this mode it never gains
    train(tmp_path, *settings, "trainer.max_epochs=2")
    train(tmp_path, *settings, "trainer.max_epochs=4", "resume=true")
    assert outside.Rates.seen[::2] == pytest.approx([0.01, 0.01, 0.005, 0.0025])


def test_tensorboard_and_a_checkpoint_callback_of_ones_own(train, tmp_path):
    keeper = (
        "+callbacks.top={_target_:lightning.pytorch.callbacks.ModelCheckpoint,monitor:val/loss,save_top_k:2}"
    )
    metrics = train(tmp_path, *SCENES, "logger=tensorboard", keeper, f"+callbacks.top.dirpath={tmp_path}/top")
    events = EventAccumulator(str(tmp_path / "logs/tensorboard")).Reload()
    assert len(events.Scalars("train/loss")) == 2
    assert events.Scalars("test/mAP")[0].value == pytest.approx(metrics["test/mAP"])
    assert len(list(tmp_path.glob("top/*.ckpt"))) == 2


def test_a_wandb_logger_of_ones_own_gives_each_job_a_run(train, tmp_path):
    logger = "+logger.mine={_target_:lightning.pytorch.loggers.WandbLogger,offline:true}"
    train(tmp_path, "-m", *SCENES, logger, "seed=1,2")
    assert len({run["id"] for run in offline_runs(tmp_path)}) == 2


@pytest.fixture
def project(tmp_path):
    for seed, split in enumerate(["train"] * 3 + ["val"] * 2 + ["test"] * 3):
        film = demo_film(seed, 60, {"place": (8,)})
        (tmp_path / "films" / split).mkdir(parents=True, exist_ok=True)
        np.savez(tmp_path / f"films/{split}/{seed}.npz", labels=film.labels, **film.features)
    files = {
        "datamodule/npz": f"_target_: {OUTSIDE}.NpzFilms\nroot: {tmp_path}/films",
        "experiment/mine": "# @package _global_\ndefaults: [scenes, _self_]\ntrainer: {max_epochs: 1}",
        "sweep/mine": "# @package _global_\ndefaults:\n- override /experiment: mine\n"
        "hydra: {sweeper: {params: {seed: '1,2'}}}",
    }
    for name, text in files.items():
        (tmp_path / f"my conf/{name}.yaml").parent.mkdir(parents=True)
        (tmp_path / f"my conf/{name}.yaml").write_text(text)
    return tmp_path


def test_a_plain_dataloader_serves_every_scene_net_and_the_baselines(train, project, refusal):
    data = "--config-dir", project / "my conf", "datamodule=npz", "trainer.max_epochs=3"
    cues = train(project / "cues", *data, "model=scenes")
    lgss = train(project / "lgss", *data, "model.net.hidden=4", "model.net.channels=4")
    assert cues["test/mAP"] > cues["beside"]["chance"]["mAP"] + 0.1
    assert cues["test/recall_3s"] is None  # the films have no times
    assert lgss["beside"]["training-free: partitions"] == cues["beside"]["training-free: partitions"]
    assert "batch_size=None" in refusal(*data, "+datamodule.batch_size=2")


@pytest.mark.thorough
def test_a_plain_dataloader_scores_the_same_on_two_ranks(train, project, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])  # the ranks find the classes in the current folder
    data = "--config-dir", project / "my conf", "datamodule=npz", "model=scenes", *net("Distance")
    two = train(project / "two", *data, "trainer=ddp_cpu", "trainer.max_epochs=2")
    monkeypatch.setattr("shotlab.nets.registry._named", {})  # as in a new process
    one = train(project / "one", *data, "train=false", f"ckpt_path={project}/two/checkpoints/best.ckpt")
    assert scores_of(one) == pytest.approx(scores_of(two))


@pytest.mark.parametrize(
    "arguments",
    [
        ["--config-dir", "my conf", "-m", "experiment=mine", "seed=1,2"],
        ["experiment=mine", "--config-dir=my conf", "seed=1,2", "-m"],
        ["-m", "hydra.searchpath=['file://my conf']", "experiment=mine", "seed=1,2"],
        ["-cd", "my conf", "sweep=mine"],
        ["--config-dir", "my conf", "experiment=mine", "search=optimizer", "search.trials=2"],
    ],
)
def test_outside_configs_work_in_sweeps(project, shotlab, monkeypatch, arguments):
    monkeypatch.chdir(project)
    shotlab("train", *arguments, "datamodule=bbc")
    (sweep,) = project.glob("runs/sweeps/*")
    assert sum(int(row["finished"]) for row in leaderboard(sweep)) == 2
    assert all("max_epochs: 1\n" in path.read_text() for path in sweep.glob("*/config.yaml"))


def test_a_runs_own_config_runs_again(train, tmp_path, monkeypatch):
    first = train(tmp_path / "first", *SCENES)
    monkeypatch.chdir(tmp_path)
    assert train(tmp_path / "again", "--config-path", "first", "--config-name", "config") == first
    torch.testing.assert_close(weights_of(tmp_path / "again"), weights_of(tmp_path / "first"))


@pytest.mark.parametrize(
    "argument",
    [
        "model.net.drop_path=0.1",
        "model.net.bidir=true",
        "hydra.searchpath=[file://conf,pkg://a.b]",
        "a.root=${b}",
    ],
)
def test_what_hydra_can_read_is_not_rewritten(argument):
    assert quote_path(argument, multirun=False) == quote_path(argument, multirun=True) == argument


def test_a_list_of_awkward_paths_stays_a_list(tmp_path):
    a, b = write_films(tmp_path / "l'été #1", [1]), write_films(tmp_path / "b=2", [2])
    parsed = OverridesParser.create().parse_override(
        quote_path(f"datamodule.root=[{a}, {b}]", multirun=False)
    )
    assert parsed.value() == [str(a), str(b)]


def test_the_manuals_plain_lightning_example(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/own-models.md").read_text()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["python"])
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], scope := {})
    assert [len(film["score"]) for film in scope["films"]] == [79] * 7
