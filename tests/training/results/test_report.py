import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from shotlab import report_runs
from shotlab.formats.demo_sets import write_demo_concepts
from shotlab.training.results.statistics import Shares, interval
from tests.support.runs import SCENES, leaderboard, table, write_films

NAME = "=a_b|<i>&%#$"


@pytest.fixture(scope="module")
def sweep(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    root = write_films(folder / "set", range(9), {"vgg19": (4,)})
    settings = (
        f"datamodule.root={root}",
        "model.optimizer.lr=0,0.01",
        "datamodule.fold=0,1,2",
        f"+note='{NAME}',b",
    )
    train(folder / "sweep", "-m", *SCENES, *settings)
    return folder / "sweep"


def test_a_sweeps_table(sweep):
    (result,) = report_runs(sweep).tables
    rows = {row.name: row for row in result.rows}
    assert (result.metrics[0], result.ranked_on, result.unit, result.units) == ("mAP", "val/mAP", "film", 9)
    assert [row.baseline for row in result.rows] == [False] * 4 + [True] * 5
    best, untrained = rows["scenes lr=0.01 note=b"], rows["scenes lr=0 note=b"]
    assert best.scores["mAP"].value == pytest.approx(float(leaderboard(sweep)[0]["test/mAP"]))
    by_film = {
        row["film"]: float(row["mAP"])
        for folder in sweep.glob("*lr0.01_b_*")
        for row in table(folder / "test/films.csv")
    }
    assert (best.scores["mAP"].low, best.scores["mAP"].high) == pytest.approx(
        interval(Shares.of_runs([by_film]))
    )
    assert all(score.low <= score.value <= score.high for row in result.rows for score in row.scores.values())
    assert [row.p_value for row in result.rows[:2]] == [None, 1]  # they differ only in a note
    assert untrained.p_value == pytest.approx(
        6 * 2 / 2**9
    )  # worse on all nine films, in one of six comparisons
    assert rows["training-free: global grouping"].p_value is None  # it has no mAP


def test_every_format_keeps_names_as_text(sweep, shotlab, tmp_path, page):
    outs = [each for suffix in ("md", "TEX", "csv", "html") for each in ("--out", tmp_path / f"r.{suffix}")]
    printed = json.loads(shotlab("report", sweep, *outs, "--metrics", "F1,mAP", "--json"))
    rows = printed["tables"][0]["rows"]
    saved = table(tmp_path / "r.csv")
    assert [float(row["F1 low"]) for row in saved] == [row["scores"]["F1"]["low"] for row in rows]
    assert r"note==a\_b\textbar{}\textless{}i\textgreater{}\&\%\#\$" in (tmp_path / "r.TEX").read_text()
    markdown = [line for line in (tmp_path / "r.md").read_text().splitlines() if line.startswith("|")]
    assert {line.replace(r"\|", "").count("|") for line in markdown} == {7}
    page.goto((tmp_path / "r.html").as_uri())
    assert page.locator("td:first-child").all_inner_texts() == [row["name"] for row in rows]


def test_runs_on_other_test_sets_get_tables_of_their_own(sweep, train, tmp_path):
    for seed in (1, 2):
        train(tmp_path / f"runs/{seed}", *SCENES, f"seed={seed}")
    demo, real = report_runs([tmp_path / "runs", sweep, tmp_path / "runs/1"]).tables
    assert (demo.rows[0].runs, demo.units, real.units) == (2, 3, 9)
    assert "DEMO" in demo.notes[0]
    assert real.notes == []


def test_a_net_from_the_command_line_is_named_by_its_class(train, tmp_path):
    train(tmp_path / "ours", *SCENES)
    train(tmp_path / "theirs", *SCENES, "~model.net", "+model.net._target_=tests.support.outside.Distance")
    (result,) = report_runs(tmp_path).tables
    assert {row.name for row in result.rows if not row.baseline} == {"scenes", "Distance"}


def test_a_run_of_format_1_is_reported_without_intervals():
    stored = Path(__file__).parents[2] / "stored/format-1/run"
    (result,) = report_runs(stored).tables
    then = json.loads((stored / "metrics.json").read_text())
    assert vars(result.rows[0].scores["AP"]) == {"value": then["test/AP"], "low": None, "high": None}
    assert result.rows[-1].name == "chance"


def test_what_cannot_be_reported_is_refused(sweep, shotlab, tmp_path):
    assert "holds no run" in shotlab("report", tmp_path, refused=True)
    assert "Use .md, .tex" in shotlab("report", sweep, "--out", tmp_path / "r.pdf", refused=True)
    assert "Choose from AP, mAP" in shotlab("report", sweep, "--metrics", "AUC", refused=True)
    run = shutil.copytree(next(sweep.glob("*fold0*")), tmp_path / "run")
    (run / "metrics.json").unlink()
    assert "Let one finish" in shotlab("report", run, refused=True)


def test_reporting_needs_no_torch(sweep):
    script = "import sys, shotlab; shotlab.report_runs(sys.argv[1]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, sweep], check=True)


def test_many_videos_are_resampled_in_groups(train, tmp_path):
    write_demo_concepts(tmp_path / "set", videos=150, keyframes=2)
    metrics = train(tmp_path / "run", "experiment=concepts", f"datamodule.root={tmp_path}/set")
    shares = [float(row["F1"]) for row in table(tmp_path / "run/test/shares.csv") if row["method"] == "net"]
    assert len(shares) <= 128
    assert np.mean(shares) == pytest.approx(metrics["test/F1"])
    assert report_runs(tmp_path / "run").tables[0].unit == "group of videos"
