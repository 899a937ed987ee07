import json
import signal
import subprocess
import time

import numpy as np
import pytest
import torch

from tests.support.runs import TRAIN, leaderboard
from tests.support.wandb_runs import offline_runs

SCENES = "experiment=scenes", "datamodule=bbc", "trainer.max_epochs=2"


def test_two_jobs_on_two_ranks_are_two_folders_and_two_wandb_runs(data, tmp_path):
    command = "-m experiment=scenes datamodule=bbc trainer=ddp_cpu seed=1,2 logger=wandb trainer.max_epochs=3"
    subprocess.run([*TRAIN, *command.split(), f"datamodule.root={data}/bbc"], cwd=tmp_path, check=True)
    (sweep,) = (tmp_path / "runs/sweeps").iterdir()
    folders, runs = sorted(path for path in sweep.iterdir() if path.is_dir()), offline_runs(tmp_path)
    assert [run["config"]["seed"] for run in runs] == [1, 2]
    assert len({run["id"] for run in runs}) == 2
    for folder, run in zip(folders, runs, strict=True):
        assert run["group"] == sweep.name
        assert run["history"]["test/mAP"] == [json.loads((folder / "metrics.json").read_text())["test/mAP"]]


def test_a_failed_job_loses_no_other_and_a_rerun_skips_the_finished(train, tmp_path, capsys, page):
    sweep, overrides = (
        tmp_path / "l'été, a=b",
        ("-m", *SCENES, "model.net.hidden=-1,4,8", "datamodule.fold=0,1"),
    )
    with pytest.raises(SystemExit):
        train(sweep, *overrides)
    assert "2 of 6 jobs did not finish" in capsys.readouterr().err
    rows, stamps = (
        leaderboard(sweep),
        {path: path.stat().st_mtime_ns for path in sweep.glob("*/metrics.json")},
    )
    assert [row["finished"] for row in rows] == ["2", "2", "0"]
    assert float(rows[0]["val/mAP"]) >= float(rows[1]["val/mAP"])
    scores = [
        json.loads(path.read_text())["test/AP"]
        for path in stamps
        if f"hidden{rows[0]['model.net.hidden']}" in str(path.parent.name)
    ]
    assert (float(rows[0]["test/AP"]), float(rows[0]["test/AP std"])) == pytest.approx(
        (np.mean(scores), np.std(scores, ddof=1))
    )
    with pytest.raises(SystemExit):
        train(sweep, *overrides)
    assert capsys.readouterr().err.count("is finished, and is not run again") == 4
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps
    page.goto((sweep / "leaderboard.html").as_uri())
    assert page.locator("#leaderboard tr").count() == 4
    assert "cannot be built" in page.inner_text("body")


def test_adaptive_search_continues_where_it_stopped(train, tmp_path):
    search = "-m", *SCENES, "search=optimizer", "+search.space.model.net.hidden=[4,8]"
    train(tmp_path, *search, "search.trials=2")
    first = (tmp_path / "trials/0.json").read_text()
    train(tmp_path, *search, "search.trials=3")
    rows = leaderboard(tmp_path)
    assert (tmp_path / "trials/0.json").read_text() == first
    assert len(rows) == len({row["model.optimizer.lr"] for row in rows}) == 3
    (folder,) = tmp_path.glob("*trial0*")
    assert f"lr: {json.loads(first)['model.optimizer.lr']}" in (folder / "config.yaml").read_text()


def test_a_killed_run_resumes_to_the_same_weights(train, tmp_path):
    settings = (
        "model.net.hidden=8",
        "model.net.channels=8",
        "trainer.max_epochs=6",
        "callbacks=none",
        "datamodule=bbc",
    )
    process = subprocess.Popen([*TRAIN, *settings, f"hydra.run.dir={tmp_path}/killed"])
    while not (tmp_path / "killed/checkpoints/last.ckpt").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert not (tmp_path / "killed/metrics.json").exists()
    train(tmp_path / "killed", *settings, "resume=true")
    train(tmp_path / "alone", *settings)
    killed, alone = (
        torch.load(tmp_path / f"{name}/checkpoints/last.ckpt")["state_dict"] for name in ("killed", "alone")
    )
    torch.testing.assert_close(killed, alone, rtol=0, atol=0)
