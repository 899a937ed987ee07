"""What a library keeps, through changes, crashes and other writers."""

import csv
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from multiprocessing import get_context

import pytest

from shotlab import ShotlabError, find_copies, index_videos, list_videos, remove_videos
from shotlab.library import shortlist
from shotlab.library.decisions import Subject
from shotlab.library.opening import open_library, write_library
from shotlab.video.reader import VideoReader
from shotlab.video.source import Video
from tests.support.libraries import clip, save


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    save(folder, a=clip(1), a2=clip(1)[:, :, ::-1], b=clip(2))
    return folder


@pytest.fixture
def videos(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "videos")


@pytest.fixture
def library(videos, tmp_path):
    index_videos([videos], tmp_path / "library")
    return tmp_path / "library"


def pairs(library):
    return [(match.a.name, match.b.name) for match in find_copies(library).matches]


def test_commands_print_the_fixed_keys(videos, shotlab, tmp_path):
    (videos / "=bad.mp4").write_text("words")
    library = "--library", tmp_path / "l'é, a=b"
    report = json.loads(shotlab("index", videos, *library, "--json"))
    assert (report["indexed"], report["unchanged"]) == (3, 0)
    assert report["failed"][0]["video"].endswith("=bad.mp4")
    assert "not a video" in report["failed"][0]["reason"]
    (match,) = json.loads(shotlab("copies", *library, "--json", "--out", tmp_path / "out.csv"))["matches"]
    assert match["segments"] == [{"a_start_s": 0, "a_end_s": 6, "b_start_s": 0, "b_end_s": 6}]
    assert next(csv.DictReader((tmp_path / "out.csv").open()))["group"] == "1"
    assert "duplicate" in shotlab("copies", *library)
    assert "a2.mp4" in shotlab("find", *library, "--video", videos / "a.mp4")
    assert len(json.loads(shotlab("videos", *library, "--json"))["videos"][0]["fingerprint"]) == 43
    assert "exactly one" in shotlab("find", *library, refused=True)
    assert "is not a library" in shotlab("copies", "--library", videos, refused=True)


def test_a_rerun_reads_no_video(videos, library, monkeypatch):
    monkeypatch.setattr(Video, "at", pytest.fail)
    report = index_videos(str(videos), library)
    assert (report.indexed, report.unchanged) == (0, 3)


def test_moves_copies_changes_and_deletions_are_followed(videos, library, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOTLAB_CACHE", str(tmp_path / "empty"))
    odd = os.fsdecode(b"\xff.MP4") if sys.platform == "linux" else "odd.MP4"
    (videos / "a.mp4").rename(videos / odd)
    shutil.copy(videos / "b.mp4", videos / "b2.mp4")
    with monkeypatch.context() as patch:
        patch.setattr(VideoReader, "decode", pytest.fail)
        report = index_videos([videos], library)
    assert (report.indexed, report.unchanged, report.moved, report.removed) == (1, 3, 1, 0)
    assert pairs(library) == [("b.mp4", "b2.mp4"), ("a2.mp4", odd)]
    save(videos, a2=clip(3))
    (videos / "b.mp4").unlink()
    report = index_videos([videos], library)
    assert (report.removed, report.offline, pairs(library)) == (1, 1, [("b.mp4", "b2.mp4")])
    assert remove_videos(videos, library, only_offline=True) == [videos / "b.mp4"]
    assert pairs(library) == []
    assert len(list_videos(library)) == 3


@pytest.mark.parametrize("moment", ["waiting", "hashed"])
def test_a_file_that_is_replaced_during_indexing_poisons_no_library(tmp_path, monkeypatch, moment):
    monkeypatch.setenv("SHOTLAB_CACHE", str(tmp_path / "cache"))
    video, other = save(tmp_path / "videos", first=clip(11), other=clip(12))
    kept, at = shutil.copy(video, tmp_path / "kept.mp4"), Video.at

    def replaced(path):
        found = at(path) if moment == "hashed" else None
        shutil.copy(other, path)
        return found or at(path)

    with monkeypatch.context() as patch:
        patch.setattr(Video, "at", replaced)
        report = index_videos(video, tmp_path / "then")
    if moment == "hashed":
        assert "changed while it was being read" in report.failed[0].reason
    else:
        assert [file.digest for file in list_videos(tmp_path / "then")] == [at(other).digest]
    index_videos([kept, other], tmp_path / "later")
    assert pairs(tmp_path / "later") == []


def test_files_outside_the_given_folders_stay(videos, library, tmp_path):
    videos.rename(tmp_path / "unmounted")
    index_videos(save(tmp_path / "more", c=clip(3)), library)
    assert len(list_videos(library)) == 4


@pytest.mark.parametrize("other", [{"backbone": "resnet18"}, {"by_scene": False}])
def test_extractors_are_not_mixed(videos, library, other):
    with pytest.raises(ShotlabError, match="cannot be mixed"):
        index_videos([videos], library, **other)


def test_a_damaged_or_missing_index_is_made_again(library):
    os.truncate(library / "index.faiss", 100)
    assert pairs(library) == [("a.mp4", "a2.mp4")]
    (library / "index.faiss").unlink()
    assert pairs(library) == [("a.mp4", "a2.mp4")]


def test_the_graph_index_finds_what_the_exact_one_does(videos, library, tmp_path, monkeypatch):
    exact = find_copies(library)
    monkeypatch.setenv("SHOTLAB_CACHE", str(tmp_path / "another cache"))
    monkeypatch.setattr(shortlist, "EXACT_UP_TO", 0)
    index_videos([videos], library)
    assert find_copies(library) == exact


def test_a_newer_or_damaged_library_is_refused(library):
    database = sqlite3.connect(library / "library.sqlite")
    database.execute("PRAGMA user_version = 3")
    database.close()
    with pytest.raises(ShotlabError, match="Upgrade shotlab"):
        find_copies(library)
    (library / "library.sqlite").write_text("words" * 99)
    with pytest.raises(ShotlabError, match="not a database"):
        find_copies(library)


def test_shards_give_the_same_matches(videos, library, tmp_path):
    counts = [index_videos([videos], tmp_path / "sharded", shard=(number, 2)).indexed for number in (1, 0)]
    assert sum(counts) == 3
    assert find_copies(tmp_path / "sharded", 0) == find_copies(library, 0)


def test_a_second_writer_waits_and_says_so(videos, library):
    command = [
        sys.executable,
        "-c",
        "from shotlab.cli.app import main; main()",
        "index",
        videos,
        "--library",
        library,
    ]
    with write_library(library):
        second = subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
        assert "Waiting for it" in second.stderr.readline()
        assert second.poll() is None
        assert pairs(library)  # readers do not wait
    second.communicate()
    assert second.returncode == 0


def index_when_told(videos, library, started):
    started.set()
    index_videos([videos], library)


def test_killed_twenty_times_while_indexing(videos, library, tmp_path):
    with open_library(library) as store:
        subject = Subject.pair(*(file.digest for file in store.files.all()[:2]))
        store.decisions().save(subject, False, {})
    (short,) = save(tmp_path, short=clip(2, 2))
    for number in range(300):  # other bytes, so other videos
        (videos / f"more{number}.mp4").write_bytes(
            short.read_bytes() + b"\0\0\0\x0cfree" + number.to_bytes(4)
        )
    context, chance, counts = get_context("forkserver"), random.Random(0), [3]
    context.set_forkserver_preload(["shotlab.library.index", __name__])
    for _ in range(20):
        process = context.Process(target=index_when_told, args=(videos, library, started := context.Event()))
        process.start()
        started.wait()
        time.sleep(chance.uniform(0, 1))
        process.kill()
        process.join()
        with open_library(library) as store:
            assert store.database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert all(store.videos.features(file.video).shown.all() for file in store.files.all())
            assert store.decisions().verdict(subject) == "rejected"
            counts.append(len(store.files.all()))
    assert counts == sorted(counts)
    assert len(set(counts)) > 2
    report = index_videos([videos], library)
    assert (report.unchanged, report.indexed) == (counts[-1], 303 - counts[-1])
