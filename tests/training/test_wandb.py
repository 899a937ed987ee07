"""W&B, with its own commands and settings files, against a stand-in on loopback."""

import json
from pathlib import Path

import pytest
import torch
import wandb

from shotlab import ShotlabError, create_dashboard
from shotlab.training.dashboard import build_dashboard
from tests.support.runs import SCENES, metrics_of
from tests.support.wandb_runs import offline_runs, records
from tests.support.wandb_server import KEY, run_wandb

JOB = *SCENES, "logger=wandb"
SWEEP_FILE = Path(__file__).parents[2] / "examples/wandb_sweep.yaml"


@pytest.fixture
def server(wandb_host):
    run_wandb("login", KEY)
    wandb_host.requests.clear()
    return wandb_host


def test_a_run_has_its_config_curves_tables_and_pictures_and_all_that_the_dashboard_shows(train, tmp_path):
    metrics = train(tmp_path, *JOB, "trainer.max_epochs=3")
    (run,) = offline_runs(tmp_path)
    assert run["config"]["model"]["net"]["hidden"] == 32
    assert len(run["history"]["train/loss"]) == 3
    assert run["history"]["train/lr"] == pytest.approx([0.003] * 3)
    assert run["history"]["test/mAP"] == [metrics["test/mAP"]]
    sections = {section.name: section.panels for section in build_dashboard("team", "project").sections}
    panels = sections["Training"] + sections["Scenes"]
    shown = {
        name for panel in panels for key in ("y", "metrics", "media_keys") for name in getattr(panel, key, [])
    }
    assert len(shown) == 11
    assert shown | {"tables/films"} <= set(run["history"])
    (file,) = tmp_path.glob("logs/wandb/offline-run-*/*.wandb")
    axes = [each.metric.step_metric for each in records(file) if each.metric.glob_name == "*"]
    assert axes[-1] == "epoch"


def test_after_a_login_a_run_is_uploaded_as_its_variables_say(server, train, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_PROJECT", "films")
    monkeypatch.setenv("WANDB_NAME", "first try")
    metrics = train(tmp_path / "run", *JOB, f"logger.wandb.dir={tmp_path}/elsewhere")
    ((name, run),) = server.runs.items()
    assert (run["project"], run["displayName"], server.exit_codes[name]) == ("films", "first try", 0)
    assert server.summaries[name]["test/mAP"] == metrics["test/mAP"]
    assert len(list(tmp_path.glob("elsewhere/wandb/run-*"))) == 1
    assert not any(each["artifactTypeName"] == "model" for each in server.artifacts)


@pytest.mark.parametrize("job", [(*SCENES, "monitor.mode=max"), ["experiment=concepts"]], ids=["net", "svms"])
def test_log_model_uploads_the_best_checkpoint(server, train, tmp_path, job):
    train(tmp_path / "run", *job, "logger=wandb", "logger.wandb.log_model=true")
    (model,) = (each for each in server.artifacts if each["artifactTypeName"] == "model")
    assert json.loads(model["metadata"])["original_filename"] == "best.ckpt"


@pytest.mark.parametrize(
    ("command", "override", "saved"),
    [
        ("offline", "seed=0", 1),
        ("disabled", "seed=0", 0),
        ("disabled", "logger.wandb.offline=true", 0),
        ("online", "logger.wandb.offline=true", 1),
        ("online", "logger.wandb.mode=offline", 1),
        ("online", "logger.wandb.mode=disabled", 0),
    ],
)
def test_nothing_is_sent_when_it_is_switched_off(server, train, tmp_path, command, override, saved):
    run_wandb(command)
    train(tmp_path / "run", *JOB, override, "logger.wandb.log_model=true")
    wandb.teardown()
    assert server.requests == []
    assert len(offline_runs(tmp_path)) == saved


def test_with_no_key_a_run_is_kept_offline_and_no_dashboard_is_saved(wandb_host, train, shotlab, tmp_path):
    train(tmp_path / "run", *JOB)
    assert len(offline_runs(tmp_path)) == 1
    assert "no W&B key" in shotlab("dashboard", "--entity", "team", refused=True)
    assert wandb_host.requests == []


def test_the_parts_of_an_offline_run_sync_as_one(server, train, tmp_path):
    for epochs in (2, 4):
        train(
            tmp_path / "run", *JOB, "logger.wandb.offline=true", "resume=true", f"trainer.max_epochs={epochs}"
        )
    run_wandb("sync", "--yes", tmp_path / "run/logs/wandb")
    (rows,) = map(server.rows, server.runs)
    assert [row["epoch"] for row in rows if "train/loss" in row] == [0, 1, 2, 3]
    assert [row["_step"] for row in rows] == list(range(len(rows)))


def test_a_run_that_fails_is_marked_as_failed(server, train, tmp_path):
    with pytest.raises(SystemExit):
        train(tmp_path / "run", *JOB, "+model.loss._target_=tests.support.outside.NotFiniteLoss")
    assert list(server.exit_codes.values()) == [1]


def test_the_dashboard_updates_its_view_and_obeys_the_mode(server, shotlab):
    first, second = (shotlab("dashboard", "--entity", "team") for _ in range(2))
    assert first == second
    assert (server.requests.count("UpsertView2"), len(server.views)) == (2, 1)
    wandb.teardown()
    run_wandb("offline")
    server.requests.clear()
    with pytest.raises(ShotlabError, match="W&B is offline"):
        create_dashboard("team")
    assert server.requests == []


def test_an_agent_runs_the_manuals_sweep(server, tmp_path):
    run_wandb("sweep", SWEEP_FILE)
    run_wandb("agent", "--count", 2, "team/shotlab/sweep")
    by_width = {}
    for folder in tmp_path.glob("runs/*/*"):
        by_width[torch.load(folder / "checkpoints/best.ckpt")["shotlab"]["net"]["hidden"]] = metrics_of(
            folder
        )
    assert {name: run["sweep"] for name, run in server.runs.items()} == {"trial0": "sweep", "trial1": "sweep"}
    assert [server.summaries[name]["val/loss"] for name in ("trial0", "trial1")] == [
        by_width[width]["val/loss"] for width in (8, 32)
    ]


def test_several_ranks_keep_one_offline_run_with_its_model(train, tmp_path):
    train(tmp_path, *JOB, "trainer=ddp_cpu", "logger.wandb.offline=true", "logger.wandb.log_model=true")
    assert len(offline_runs(tmp_path)) == 1
