"""`shots`, `scenes` and `summarize` on a folder."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from references.plain_writer import encode
from shotlab import detect_scenes, detect_shots, extract_scenes, summarize
from shotlab.formats.rank_labels import read_rank_labels
from shotlab.video.folders import output_names
from tests.support.videos import reel

NAMES = ["a.mp4", "=<img src=x onerror=alert(1)>.mp4", "trip/a.mp4"]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    (folder / "trip").mkdir()
    for name, first in zip(NAMES, (0, 10, 20), strict=True):
        encode(folder / name, reel(*(first + n for n in (1, 2, 1, 2, 3, 4, 3, 4))))
    (folder / "bad.mp4").write_text("words")
    (folder / "notes.txt").write_text("words")
    return folder


@pytest.fixture(autouse=True)
def videos(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(originals, "videos")


def table(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("command", ["shots", "scenes"])
def test_each_video_gets_the_result_that_it_gets_alone(shotlab, command):
    together = json.loads(shotlab(command, "videos", "--json", "--out", "all.json"))
    alone = [json.loads(shotlab(command, f"videos/{name}", "--json")) for name in sorted(NAMES)]
    assert together["videos"] == alone
    assert [(each["video"], each["reason"][:11]) for each in together["failed"]] == [
        ("videos/bad.mp4", "not a video")
    ]
    assert json.loads(Path("all.json").read_text()) == together


def test_one_csv_holds_every_shot_with_its_scene_and_timecodes(shotlab):
    shotlab("scenes", "videos", "--out", "all.csv")
    rows = table("all.csv")
    assert [row["scene"] for row in rows] == list("11112222") * 3
    assert float(rows[13].pop("transition_score")) > 0.9
    assert rows[13] == {
        "video": "videos/a.mp4", "scene": "2", "shot": "6", "start_s": "7.5", "end_s": "9.0",
        "start_frame": "180", "end_frame": "216", "duration_s": "1.5",
        "start_timecode": "00:00:07:12", "end_timecode": "00:00:09:00", "transition": "cut", "transition_s": "0.0",
    }  # fmt: skip
    made = extract_scenes("videos", "all.csv", "set", modalities=["colour"])
    assert (made.films, made.shots, made.scenes) == (3, 24, 6)


def test_other_formats_and_clips_are_named_after_their_videos(shotlab):
    assert "Put {name} in its path" in shotlab("shots", "videos", "--out", "all.edl", refused=True)
    shotlab("scenes", "videos", "--out", "lists/{name}.vtt", "--split", "clips")
    stems = [name.removesuffix(".mp4") for name in NAMES]
    assert set(Path("lists").rglob("*.vtt")) == {Path(f"lists/{stem}.vtt") for stem in stems}
    assert set(Path("clips").rglob("*.mp4")) == {
        Path(f"clips/{stem}-scene-00{n}.mp4") for stem in stems for n in (1, 2)
    }
    assert "earlier split" in shotlab("scenes", "videos", "--split", "clips", refused=True)


def test_a_missing_file_is_passed_over_and_a_repeated_one_is_read_once():
    results = detect_shots(["videos/a.mp4", "gone.mp4", Path("videos/a.mp4").resolve()])
    assert [len(each.shots) for each in results.videos] == [8]
    assert [problem.video.name for problem in results.failed] == ["gone.mp4"]
    assert len(detect_scenes("videos/trip").videos) == 1


@pytest.mark.parametrize("command", [["shots", "--out", "kept.csv"], ["summarize", "--out", "."]])
def test_with_no_good_video_the_status_is_1_and_nothing_is_replaced(shotlab, command):
    Path("kept.csv").write_text("earlier")
    Path("empty").mkdir()
    assert "found no video" in shotlab(*command, "empty", refused=True)
    shutil.move("videos/bad.mp4", "empty")
    assert "failed: empty/bad.mp4: not a video" in shotlab(*command, "empty", refused=True)
    assert Path("kept.csv").read_text() == "earlier"


def test_summaries_get_a_folder_each_a_table_and_a_page(tmp_path, page):
    result = summarize("videos", "out", count=2)
    assert [each.page for each in result.videos] == [
        Path("out", name[:-4], "summary.html") for name in sorted(NAMES)
    ]
    rows = table(result.table)
    assert [row["video"] for row in rows] == [f"videos/{name}" for name in sorted(NAMES) for _ in range(2)]
    assert [len(keyframes) for keyframes in read_rank_labels(Path("out"), None).values()] == [2, 2, 2]
    page.goto((tmp_path / result.page).as_uri())
    assert "bad.mp4: not a video" in page.inner_text("body")
    page.click("h2 a >> nth=0")
    assert page.inner_text("h1") == NAMES[1]


PARTS = st.lists(st.sampled_from(["a", "A", "a.mp4", "a-2", "b"]), min_size=1, max_size=2).map("/".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.tuples(PARTS, st.sampled_from([".mp4", ".MP4", ".mkv"])).map("".join), min_size=1))
def test_no_two_videos_share_an_output_name(paths):
    files = [Path("videos", path) for path in sorted(paths)]
    names = output_names(files, [Path("videos")])
    assert len({name.lower() for name in names.values()}) == len(files)
