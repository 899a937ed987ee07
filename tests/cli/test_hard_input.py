"""Oversized input, and a machine that lets us down."""

import os
import re
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from references.plain_writer import encode
from shotlab import ShotlabError, index_videos, list_videos
from shotlab.core.files import write_bytes
from shotlab.nets.checkpoint import load_net
from shotlab.video.pictures import to_jpeg
from tests.support.damage import spoil
from tests.support.libraries import clip, save
from tests.support.videos import reel

SHOTLAB = Path(sys.executable).with_name("shotlab")


def run(*arguments, limits=(), **environment):
    """As a user whom permissions stop. Root gives up its right to ignore them."""

    def restrict():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for kind, most in limits:
            resource.setrlimit(kind, (most, most))

    env = os.environ | {name: str(value) for name, value in environment.items()}
    user = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    return subprocess.run(
        [*user, SHOTLAB, *arguments],
        capture_output=True,
        text=True,
        preexec_fn=restrict,
        env=env,
        timeout=200,
        check=False,
    )


def refusal(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 1, result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


def test_oversized_input_is_refused_under_a_4_gb_cap(tmp_path):
    cap = [(resource.RLIMIT_DATA, 4 * 2**30)]
    (tmp_path / "wide.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 C420\nFRAME\n" + bytes(999))
    for name in ("long.mkv", "long.mp4"):
        encode(tmp_path / name, reel(1, frames=2), times_s=[0, 25 * 3600])
    for name, size in (("features.txt", 3 * 2**30), ("scenes.csv", 2**29), ("long.mp4", 2**40)):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, size)  # sparse; reading it all would outlast the test
    (tmp_path / "rows.csv").write_text("video,start_s\n" + "a,1\n" * 10**7)
    for arguments in (
        ["extract", "scenes", tmp_path, "--labels", tmp_path / "rows.csv", "--out", tmp_path / "out"],
        ["shots", tmp_path / "wide.y4m"],
        ["summarize", tmp_path / "long.mkv", "--out", tmp_path / "out"],
        ["summarize", tmp_path / "long.mp4", "--out", tmp_path / "out"],
        ["concepts", tmp_path / "long.mp4", "--labels", "fire"],
        ["index", tmp_path / "long.mp4", "--library", tmp_path / "library"],
        ["find", "--video", tmp_path / "long.mp4", "--library", tmp_path / "library"],
        ["extract", "scenes", tmp_path, "--labels", tmp_path / "scenes.csv", "--out", tmp_path / "out"],
        ["train", "experiment=concepts", f"datamodule.root={tmp_path}"],
    ):
        assert "limit" in refusal(*arguments, limits=cap)


def test_running_out_of_memory_is_one_line(shotlab, monkeypatch):
    monkeypatch.setattr("shotlab.shots.detect.detect_shots", lambda *_: np.empty(2**58))
    assert "out of memory" in shotlab("shots", "any.mp4", refused=True)


def test_a_disk_that_takes_no_more_loses_nothing(tmp_path):
    """A cap on file size fails writes midway, as a full disk does."""
    video, page = encode(tmp_path / "v.mp4", reel(7, 8, 9)), tmp_path / "out/shots.html"
    assert run("shots", video, "--out", page).returncode == 0
    before, full = (
        page.read_bytes(),
        {"limits": [(resource.RLIMIT_FSIZE, 4096)], "SHOTLAB_CACHE": tmp_path / "cache"},
    )
    assert "shots.html: File too large" in refusal("shots", video, "--out", page, **full)
    assert "v-shot-001.mp4: File too large" in refusal("shots", video, "--split", page.parent, **full)
    assert [path.read_bytes() for path in page.parent.iterdir()] == [before]
    index_videos(save(tmp_path / "videos", a=clip(1)), tmp_path / "library")
    assert "free space" in refusal("index", video, "--library", tmp_path / "library", **full)
    assert len(list_videos(tmp_path / "library")) == 1


def test_a_folder_that_cannot_be_written(tmp_path, shotlab, monkeypatch):
    """No one can make a folder under a file."""
    video = encode(tmp_path / "v.mp4", reel(5, 6))
    assert "Check the path" in shotlab("shots", video, "--out", video / "shots.csv", refused=True)
    assert "Check the path" in shotlab("index", video, "--library", video / "library", refused=True)
    monkeypatch.setenv("SHOTLAB_CACHE", str(video / "cache"))
    assert "1.500" in shotlab("shots", video)


def read_only(folder):
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_read_only_folder_is_read_and_left_alone(tmp_path):
    locked = tmp_path / "locked"
    video, *_ = save(locked, a=clip(1), b=clip(1)[:, :, ::-1])
    index_videos(locked, locked / "library")
    write_bytes(locked / "template/1.jpg", to_jpeg(clip(1)[8]))
    (new,) = save(tmp_path, new=clip(2))
    before, library = read_only(locked), ("--library", locked / "library")
    for arguments in (
        ["shots", video, "--out", locked / "shots.csv"],
        ["shots", video, "--split", locked / "clips"],
        ["summarize", video, "--out", locked / "summary"],
        ["index", new, *library],
        ["copies", *library, "--out", locked / "copies.csv"],
        ["review", *library, "--export", locked / "labels.csv"],
        ["demo", "--out", locked / "demo"],
        ["train", f"hydra.run.dir={locked / 'run'}"],
    ):
        assert re.match(f"error: {locked}.*permissions", refusal(*arguments))
    assert "duplicate" in run("copies", *library).stdout
    found = run("find", *library, "--templates", locked / "template")
    assert "b.mp4" in found.stdout
    assert "not kept for review" in found.stderr
    uncached = run("shots", video, SHOTLAB_CACHE=locked / "cache")
    assert "not cached" in uncached.stderr
    assert "6.000" in uncached.stdout
    assert read_only(locked) == before


def test_a_read_only_install_with_no_home_still_runs(tmp_path):
    index_videos(save(tmp_path, a=clip(1), b=clip(1)[:, :, ::-1]), tmp_path / "library")
    for name, place in (("src", "shotlab"), ("conf", "shotlab/conf")):
        source, ignored = Path(__file__).parents[2] / name, shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, tmp_path / "site" / place, ignore=ignored)
    read_only(site := tmp_path / "site")
    container = {"PYTHONPATH": site, "HOME": site, "XDG_CACHE_HOME": site}
    assert "duplicate" in run("copies", "--library", tmp_path / "library", **container).stdout


def test_a_damaged_cache_changes_no_score(train, tmp_path, monkeypatch, shotlab):
    monkeypatch.setenv("SHOTLAB_CACHE", str(tmp_path / "cache"))
    job = "experiment=scenes", "datamodule=bbc", "trainer.max_epochs=1"
    first = train(tmp_path / "first", *job)
    for pattern in ("packed/*/*.npy", "demo/*/*/*"):
        for path in (tmp_path / "cache").glob(pattern):
            spoil(path)
        assert train(tmp_path / pattern[:4], *job) == first
    spoil(checkpoint := tmp_path / "first/checkpoints/best.ckpt")
    assert "damaged" in shotlab("scenes", "any.mp4", "--checkpoint", checkpoint, refused=True)


def test_no_network_and_no_weights(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held, so that nothing else listens there
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "HF_HUB_CACHE": tmp_path / "hub"}
        assert "cannot be downloaded" in refusal("scenes", encode(tmp_path / "v.mp4", reel(1)), **hub)


def interrupt(*arguments, when):
    """Press Ctrl-C as soon as `when` gives something, and return that."""
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a test runner may be ignoring it
    with subprocess.Popen(
        [SHOTLAB, *arguments], stderr=subprocess.PIPE, text=True, preexec_fn=heed
    ) as process:
        done = None
        while not done:
            assert process.poll() is None
            with suppress(ShotlabError):
                done = when()
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    if arguments[0] == "train":
        said = re.sub(r"(?m)^epoch.*\n", "", said)
    assert (process.returncode, said) == (130, "Interrupted. Finished work is kept.\n")
    return done


def test_ctrl_c_keeps_what_is_indexed(tmp_path):
    videos = save(tmp_path / "videos", **{f"v{n}": clip(40 + n, 20) for n in range(12)})
    kept = interrupt("index", *videos, "--library", tmp_path, when=lambda: len(list_videos(tmp_path)))
    assert index_videos(videos, tmp_path).unchanged >= kept


@pytest.mark.parametrize("where", [["hydra.run.dir={}"], ["-m", "seed=1,2", "hydra.sweep.dir={}"]])
def test_ctrl_c_keeps_the_last_epoch_and_ends_a_sweep(tmp_path, where):
    job = "experiment=scenes", "datamodule=bbc", "trainer.max_epochs=9999", "callbacks=none"
    where = [argument.format(tmp_path) for argument in where]
    (checkpoint,) = interrupt("train", *job, *where, when=lambda: list(tmp_path.rglob("last.ckpt")))
    assert load_net(checkpoint, "scenes")[1].demo


def test_help_imports_nothing_heavy():
    imported = run("--help", PYTHONPROFILEIMPORTTIME=1).stderr.split()
    assert "typer" in imported
    assert not {"numpy", "torch", "av", "hydra"} & set(imported)
