"""Whichever commands follow each other, no work is done twice."""

import json
import shutil
from collections import Counter

import pytest

from shotlab.core.cache import digests
from shotlab.features import siglip
from shotlab.features.batching import Runner
from shotlab.shots.finder import ShotFinder
from shotlab.video.pictures import to_jpeg
from shotlab.video.reader import VideoReader
from tests.support.libraries import clip, save

COMMANDS = {
    "shots": "shots videos/film.mp4",
    "scenes": "scenes videos/film.mp4",
    "summarize": "summarize videos/film.mp4 --out summary --count 2",
    "concepts": "concepts videos/film.mp4 --labels shapes",
    "index": "index videos --library library",
    "find a video": "find --library library --video videos/film.mp4",
    "find a template": "find --library library --templates template",
    "find words": "find --library library --text shapes --min-score 0",
}
ORDERS = [
    list(COMMANDS),
    ["index", "find a video", "find a template", "find words", "summarize", "concepts", "scenes", "shots"],
]


@pytest.fixture
def work(tmp_path, monkeypatch):
    """Counts of what is done, in a folder with a video and a template."""
    counts = Counter()

    def count(owner, name, what, when=lambda *_: True):
        real = getattr(owner, name)

        def counted(*arguments, **options):
            counts[what] += when(*arguments)
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, counted)

    count(digests, "file_checksum", "hashes", when=lambda path: path.suffix == ".mp4")
    count(ShotFinder, "finish", "shot searches")
    count(VideoReader, "__init__", "openings")
    count(VideoReader, "decode", "decodes")
    count(Runner, "run", "model runs")
    count(siglip, "_embed_sentences", "model runs")
    save(tmp_path / "videos", film=clip(1, 8)[::16, ::2, ::2][:, :62].repeat(128, 0))
    (tmp_path / "template").mkdir()
    (tmp_path / "template/1.jpg").write_bytes(to_jpeg(clip(1, 2)[0]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHOTLAB_CACHE", str(tmp_path / "cache"))
    return counts


def test_a_video_is_hashed_once_and_its_shots_are_found_once(work, shotlab, tmp_path):
    results = []
    for order in ORDERS:
        for name in ("cache", "library", "summary"):
            shutil.rmtree(tmp_path / name, ignore_errors=True)
        work.clear()
        results.append({name: shotlab(*COMMANDS[name].split(), "--json") for name in order})
        # One scan, the library's samples, and the summary's few large keyframes.
        assert (work["hashes"], work["shot searches"], work["decodes"]) == (1, 1, 3)
        work.clear()
        shutil.rmtree(tmp_path / "library")
        assert {name: shotlab(*COMMANDS[name].split(), "--json") for name in order} == results[-1]
        assert not +work
    assert results[0] == results[1]


def test_two_files_with_one_content_share_their_work(work, shotlab, tmp_path):
    shutil.copy("videos/film.mp4", "videos/again.mp4")
    first, second = json.loads(shotlab("scenes", "videos", "--json"))["videos"]
    assert first["scenes"] == second["scenes"]
    assert (work["shot searches"], work["decodes"], work["model runs"]) == (1, 1, 1)


def test_a_cache_that_cannot_be_written_costs_no_second_scan(work, shotlab, monkeypatch):
    monkeypatch.setenv("SHOTLAB_CACHE", "videos/film.mp4/cache")
    assert len(json.loads(shotlab("scenes", "videos/film.mp4", "--json"))["shots"]) == 4
    assert (work["hashes"], work["shot searches"], work["decodes"]) == (1, 1, 1)
