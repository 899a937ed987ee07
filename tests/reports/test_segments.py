import base64
import csv
import json
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import opentimelineio as otio
import pytest

from references.plain_writer import encode
from shotlab import ShotlabError, detect_scenes, detect_shots, save_segments, split_video
from shotlab.formats.labels import read_table
from shotlab.video.pictures import from_jpeg, to_jpeg
from tests.support.videos import decode, reel, tone, wait_until_at

NTSC = Fraction(24000, 1001)
NAME = '=é, a:b <img src=x onerror=alert(1)> "مرحبا" #1?.mp4'


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    sound = np.concatenate([tone(hertz, 36 / NTSC) for hertz in (500, 1000, 2000)])
    return encode(tmp_path_factory.mktemp("video") / NAME, reel(1, 2, 3), rate=NTSC, sound=sound)


def test_json_has_the_fixed_keys(video, shotlab, monkeypatch):
    monkeypatch.chdir(video.parent)
    result = json.loads(shotlab("scenes", NAME, "--count", 2, "--json"))
    assert (result["video"], result["frames"], result["width"], result["height"]) == (NAME, 108, 160, 90)
    assert result["duration_s"] == pytest.approx(4.5045)
    assert result["shots"][1] == {"start_s": 1.5015, "end_s": 3.003, "start_frame": 36, "end_frame": 72}
    assert set(result["scenes"][1]) >= {"start_s", "end_s", "first_shot", "last_shot"}


def test_editor_formats(video, shotlab, tmp_path, monkeypatch):
    monkeypatch.chdir(video.parent)
    outputs = [f"--out={tmp_path}/out.{suffix}" for suffix in ("csv", "edl", "otio", "VTT")]
    assert "1.502" in shotlab("shots", NAME, *outputs)
    assert next(csv.DictReader((tmp_path / "out.csv").open()))["video"] == f"'{NAME}"
    assert [
        (row.cells["video"], row.seconds("start_s")) for row in read_table(tmp_path / "out.csv", "video")
    ] == [(NAME, start_s) for start_s in (0, 1.5015, 3.003)]
    assert (
        "002  AX       AA/V  C        00:00:01:12 00:00:03:00 00:00:01:12"
        in (tmp_path / "out.edl").read_text()
    )
    clips = otio.adapters.read_from_file(str(tmp_path / "out.otio")).video_tracks()[0]
    assert [(c.source_range.start_time.value, c.source_range.duration.value) for c in clips] == [
        (0, 36),
        (36, 36),
        (72, 36),
    ]
    with av.open(tmp_path / "out.VTT") as chapters:
        assert [packet.pts for packet in chapters.demux() if packet.size] == [0, 1502, 3003]


def test_clips_hold_no_frame_or_sound_of_their_neighbours(video, tmp_path):
    source, result = decode(video)[1].astype(float), detect_shots(video)
    for number, clip in enumerate(split_video(result, tmp_path)):
        times_s, pictures = decode(clip)
        assert times_s == pytest.approx(np.arange(36) / float(NTSC), abs=1e-4)
        assert np.abs(pictures - source[36 * number :][:36]).mean((1, 2, 3)).max() < 12
        with av.open(f"file:{clip}") as container:
            assert container.duration / av.time_base == pytest.approx(1.5015, abs=0.03)
            sound = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
        for part in (sound[:800], sound[23_200:24_000]):  # the first and the last 50 ms
            assert np.abs(np.fft.rfft(part)).argmax() * 20 == (500, 1000, 2000)[number]
    with pytest.raises(ShotlabError, match="earlier split"):
        split_video(result, tmp_path)


@pytest.mark.parametrize(("first_s", "suffix"), [(0, ".mp4"), (10, ".mkv")])
def test_a_click_on_the_page_seeks_to_that_shot(tmp_path, page, first_s, suffix):
    video = encode(
        (tmp_path / NAME).with_suffix(suffix), reel(1, 2, 3), times_s=first_s + np.arange(108) / 25
    )
    save_segments(detect_scenes(video, 2), tmp_path / "pages/scenes.html")
    page.goto((tmp_path / "pages/scenes.html").as_uri())
    assert page.inner_text("h1") == video.name
    page.wait_for_function("player.readyState >= 2")
    page.click(".shot >> nth=2")
    page.wait_for_selector(".shot[aria-current] [alt='Shot 3']")
    wait_until_at(page, "#player", first_s + 72 / 25)


def test_without_its_video_the_page_shows_stills_and_takes_another(tmp_path, page):
    video = encode(tmp_path / "v.mp4", reel(1, 2, 3).repeat(4, 1).repeat(4, 2))
    save_segments(detect_scenes(video, 3), tmp_path / "scenes.html")
    moved = video.rename(tmp_path / "moved.mp4")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "scenes.html").as_uri())
    page.click(".heading >> nth=2")
    page.wait_for_selector("#still:visible")
    shown = from_jpeg(base64.b64decode(page.get_attribute("#still", "src").partition(",")[2]))
    assert np.abs(shown - decode(moved)[1][90].astype(float)).mean() < 4
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.set_input_files("#chooser", moved)
    wait_until_at(page, "#player", 3)
    assert not page.is_visible("#still")


def test_boundaries_are_corrected_on_the_page_and_saved_as_labels(tmp_path, page):
    video = encode(tmp_path / NAME, reel(1, 2, 1, 2, 3, 4, 3, 4))
    save_segments(detect_scenes(video, 2), tmp_path / "scenes.html")
    page.goto((tmp_path / "scenes.html").as_uri())
    for control in ("#later-4", "#split-2", "#split-7", "#join-2"):
        page.click(control)
    page.focus("#earlier-5")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    assert "3 scenes, not saved" in page.inner_text("#count")
    with page.expect_download() as download:
        page.click("#save")
    rows = read_table(Path(download.value.path()), "video", "start_s")
    assert [(row.cells["video"], row.seconds("start_s")) for row in rows] == [
        (str(video), s) for s in (0, 4.5, 10.5)
    ]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("gone.mp4", None, "no such file"),
        ("empty.mp4", b"", "is empty"),
        ("notes.txt", b"words\n" * 999, "not a video"),
        ("noise.mp4", bytes(range(256)) * 99, "not a video"),
        ("photo.jpg", to_jpeg(reel(1)[0]), "a still picture"),
        ("list.m3u8", b"#EXTM3U\n#EXTINF:2,\na.ts\n", "playlists are not followed"),
        (
            "sound.au",
            b".snd\0\0\0\x18\xff\xff\xff\xff\0\0\0\3\0\0\x1f\x40\0\0\0\1" + bytes(999),
            "only audio",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("command", ["shots", "scenes"])
def test_a_bad_file_gets_one_line(shotlab, tmp_path, command, name, content, expected):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    line = shotlab(command, tmp_path / name, refused=True)
    assert name in line
    assert expected in line


def test_an_unknown_format_is_refused(video, shotlab):
    assert "unknown format" in shotlab("shots", video, "--out", video, refused=True)
