"""The leaderboard and the report, on runs whose scores are chosen."""

import json

import pytest

from shotlab import report_runs
from shotlab.core.files import write_csv, write_json, write_text
from shotlab.training.results.jobs import read_jobs
from shotlab.training.sweeps.leaderboard import write_leaderboard
from tests.support.runs import SCENES, leaderboard, write_films


def job(sweep, model, fold, score, seed=0, failure="the disk <b>is</b> full"):
    """With no score, it has failed. Its fold has two films."""
    folder = sweep / f"{model}_{fold}_{seed}"
    settings = {"model": model, "datamodule.fold": str(fold), "seed": str(seed)}
    write_json(folder / "job.json", {"settings": settings, "metric": "val/loss", "mode": "min"})
    write_json(folder / "provenance.json", {"format": 2, "versions": {"shotlab": "0"}})
    if score is None:
        return write_text(folder / "error.txt", failure)
    about = {"task": "scenes", "unit": "film", "test_set": f"fold {fold}"}
    scores = {"val/loss": score, "val/mAP": score, "val/F1": 1 - score, "test/mAP": score}
    write_json(folder / "metrics.json", scores | {"demo": False, "beside": {}, "about": about})
    films = {f"{fold}a": score - 0.01, f"{fold}b": score + 0.01}
    write_csv(
        folder / "test/shares.csv", [{"method": "net", "unit": film, "mAP": films[film]} for film in films]
    )
    return None


def both_orders(sweep, rank_on=None):
    write_leaderboard(read_jobs(sweep), sweep, rank_on)
    reported = [row.name for table in report_runs(sweep, rank_on=rank_on).tables for row in table.rows]
    assert reported == [row["model"] for row in leaderboard(sweep) if row["finished"] != "0"]
    return reported


@pytest.fixture
def sweep(tmp_path):
    for model, scores in {"a": (0.9, 0.3), "b": (0.85, 0.4)}.items():
        for fold, score in enumerate(scores):
            job(tmp_path, model, fold, score)
    return tmp_path


def test_a_further_seed_does_not_make_its_fold_count_twice(sweep):
    job(sweep, "a", 0, 0.92, seed=1)
    assert both_orders(sweep) == ["b", "a"]
    row = report_runs(sweep).tables[0].rows[1]
    means = [row.validation, row.scores["mAP"].value, float(leaderboard(sweep)[1]["test/mAP"])]
    assert means == pytest.approx([(0.91 + 0.3) / 2] * 3)
    assert (row.scores["mAP"].low + row.scores["mAP"].high) / 2 == pytest.approx(0.605)


@pytest.mark.parametrize("started", [True, False])
def test_a_row_that_lacks_a_fold_wins_in_neither(sweep, started):
    job(sweep, "0", 0, 0.99)
    if started:
        job(sweep, "0", 1, None)
    assert both_orders(sweep) == ["b", "a", "0"]


def test_a_failed_job_is_named_in_every_format(sweep, page):
    job(sweep, "b", 0, None, seed=1)
    job(sweep, "c", 0, None)
    assert both_orders(sweep) == ["a", "b"]
    report_runs(sweep, [sweep / f"r.{suffix}" for suffix in ("md", "tex", "csv", "html")])
    assert all("2 run(s) did not finish" in path.read_text() for path in sweep.glob("r.*"))
    page.goto((sweep / "r.html").as_uri())
    assert page.locator("#unfinished li").first.inner_text() == "b_0_1: the disk <b>is</b> full"


def test_the_score_that_ranks_and_the_reference_can_be_chosen(sweep, shotlab):
    assert both_orders(sweep, "F1") == both_orders(sweep, "val/loss") == ["a", "b"]
    (table,) = json.loads(shotlab("report", sweep, "--rank-on", "val/F1", "--reference", "b", "--json"))[
        "tables"
    ]
    assert (table["ranked_on"], table["reference"]) == ("val/F1", "b")
    assert [row[key] for row in table["rows"] for key in ("validation", "p_value")] == pytest.approx(
        [0.4, 0.75, 0.375, None]
    )
    assert "0.625" in shotlab("report", sweep).partition("\n  a")[0]
    assert "Choose from val/loss" in shotlab("report", sweep, "--rank-on", "test/mAP", refused=True)
    assert "Choose from b; a" in shotlab("report", sweep, "--reference", "c", refused=True)


def test_swept_split_files_are_folds(train, tmp_path):
    root, films = write_films(tmp_path / "set", range(6)), [f"{number:02}" for number in range(6)]
    for name, order in {"one": films, "two": films[::-1]}.items():
        write_json(tmp_path / f"{name}.json", {"train": order[:3], "val": order[3:4], "test": order[4:]})
    splits = f"datamodule.split_file={tmp_path}/one.json,{tmp_path}/two.json"
    train(tmp_path / "sweep", "-m", *SCENES, f"datamodule.root={root}", splits, "rank_on=val/F1")
    (row,), (table,) = leaderboard(tmp_path / "sweep"), report_runs(tmp_path / "sweep").tables
    assert (row["finished"], "val/F1" in row, table.rows[0].runs, table.units) == ("2", True, 2, 4)
