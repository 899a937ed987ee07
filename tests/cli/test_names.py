"""Names that a page, a spreadsheet, a database or a terminal could take for instructions."""

import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shotlab import index_videos
from shotlab.core.files import write_bytes, write_csv
from shotlab.formats.labels import read_table
from shotlab.formats.multisensor import read_names, write_concept_set
from shotlab.video.pictures import to_jpeg
from tests.support.libraries import clip, save

NAME = """=<img src=x onerror=alert(1)>"'); DROP TABLE files;-- {{7*7}} $x$ [red] مرحبا"""
TRICKY = (
    st.text("=+-@'\",;| <a7م", min_size=1, max_size=6).map(lambda text: " ".join(text.split())).filter(bool)
)


def cells(path):
    with path.open(encoding="utf-8", newline="") as file:
        found = {cell for row in csv.reader(file) for cell in row}
    assert not [cell for cell in found if cell.startswith("=")]
    return found


def shown(page, path):
    page.goto(path.as_uri())
    assert not page.query_selector("img[onerror]")
    return page.text_content("body")


@pytest.fixture
def video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save(tmp_path, **{NAME: clip(1, 4)})[0].name


def test_a_videos_name_in_its_reports(video, tmp_path, shotlab, page):
    shotlab("scenes", video, *(f"--out=s.{suffix}" for suffix in ("csv", "html", "edl", "otio")))
    shotlab("summarize", video, "--out", "summary", "--count", 2)
    for table in ("s.csv", "summary/ranks.csv"):
        assert f"'{video}" in cells(tmp_path / table)
    for html in ("s.html", "summary/summary.html"):
        assert video in shown(page, tmp_path / html)
    assert f"* FROM CLIP NAME: {video}" in (tmp_path / "s.edl").read_text().splitlines()
    assert json.loads((tmp_path / "s.otio").read_text())["name"] == NAME


def test_names_in_a_library(video, tmp_path, shotlab):
    save(tmp_path, **{"\x1b[2J": clip(1, 4)[:, :, ::-1]})
    write_bytes(tmp_path / "templates" / NAME / "1.jpg", to_jpeg(clip(1, 4)[8]))
    index_videos(tmp_path, "library")
    table = shotlab("copies", "--library", "library", "--out", "copies.csv")
    assert video in table
    assert r"\x1b[2J.mp4" in table
    assert str(tmp_path / video) in cells(tmp_path / "copies.csv")
    for query, expected in (("--templates=templates", NAME), (f"--video={video}", video)):
        assert expected in shotlab("find", "--library", "library", query, "--out", "hits.csv")
        assert f"'{expected}" in cells(tmp_path / "hits.csv")
    assert "\x1b" not in shotlab("shots", "\x1b[2J.missing", refused=True)


def test_a_concepts_name_through_a_sweep(tmp_path, train, page):
    labels = {f"{NAME}{n}": np.array([[n % 2 == 0], [False]]) for n in range(12)}
    features = np.concatenate(list(labels.values())) + np.random.default_rng(0).random((24, 3))
    roots = [tmp_path / "=<img src=x onerror=alert(1)>", tmp_path / "plain"]
    for root in roots:
        write_concept_set(root, features, labels, [NAME])
    train(tmp_path / "sweep", "-m", "experiment=concepts", f"datamodule.root={roots[0]},{roots[1]}")
    assert roots[0].name in shown(page, tmp_path / "sweep/leaderboard.html")
    found = set().union(*map(cells, (tmp_path / "sweep").rglob("*.csv")))
    assert {f"'{NAME}", f"'{NAME}0"} <= found


@given(TRICKY)
def test_a_name_is_read_as_it_was_written(tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp() / "names"
    write_csv(folder / "t.csv", [{"video": name, "frame": 1}])
    assert read_table(folder / "t.csv", "video")[0].cells["video"] == name
    write_concept_set(folder, np.zeros((1, 1)), {"v": np.ones((1, 1), bool)}, [name])
    assert read_names(folder / "concept_names.txt", ["001"]) == [name]
