"""Odd label files, oversized input, and a machine that lets us down."""

import os
import resource
import signal
import socket
import struct
import subprocess
import sys
import time
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shotlab import ShotlabError, index_videos, list_videos
from shotlab.datamodules.concept_files import read_concept_labels, read_names
from shotlab.datamodules.copy_labels import read_reviews, read_vcdb
from shotlab.datamodules.rank_labels import read_rank_labels
from shotlab.features.pictures import read_picture
from shotlab.files import file_digest
from shotlab.labels import read_table, read_vectors
from shotlab.video.proxies import proxy_of, read_proxy
from tests.libraries import clip, save
from tests.videos import encode, reel

SHOTLAB = Path(sys.executable).with_name("shotlab")
CLEAN = "video,start_s\na.mp4,0\nb b.mp4,75.5\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Video;Start (s)\na.mp4;0\n;\nb b.mp4;75,5\n",
        "My scenes, 2024\n\nnote\tSTART_S\tVIDEO\nx\t00:00:00\ta.mp4\n\t1:15.5\t b b.mp4 \n",
        'sep=,\n"video","start_s",\n"a.mp4","0",\nvideo,start_s\n"b b.mp4","75,5"',
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    rows = read_table(tmp_path / "t.csv", "video", "start_s")
    assert [(row.cells["video"], row.seconds("start_s")) for row in rows] == [("a.mp4", 0), ("b b.mp4", 75.5)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CLEAN.encode("utf-16"), "Save it again as UTF-8"),
        (CLEAN.encode() + b'c.mp4,"1,200"\n', "may mark decimals or thousands"),
        (b"video,start\n", "no header with the columns video, start_s"),
        (CLEAN.encode() + b'"c.mp4,3\n', "Check its quotes"),
        (CLEAN.encode() + b",3\n", "line 4: has no video"),
    ],
)
def test_an_unclear_table_names_the_cause(tmp_path, content, expected):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(ShotlabError, match=expected):
        [row.seconds("start_s") for row in read_table(tmp_path / "t.csv", "video", "start_s")]


def concept_labels(root):
    return read_concept_labels(root / "ranges", root / "keyframes", root / "videos", 2)


READERS = {  # a file, its clean content, and what reads it
    "ranges": ("a 1-1\nb 2-2\n", concept_labels),
    "keyframes": ("001 1 1 1 1\n001 1 2 -1 1\n", concept_labels),
    "videos": ("001 1 a 1 1\n001 1 b -1 1\n", concept_labels),
    "names": ("001 fire\n", lambda root: read_names(root / "names", ["001"])),
    "vectors": ("0.5 1e-3\n2 3\n", lambda root: read_vectors(root / "vectors")),
    "annotation/t.txt": ("a.mp4,a.mp4,00:00:01,00:00:02,00:00:03,00:00:04\n", read_vcdb),
    "ranks.txt": ("video,frame,path,rank\nv,1,names,0\n", lambda root: read_rank_labels(root, "ranks.txt")),
    "v.json": ('{"names": {"r": 0, "t": 6.0}}', lambda root: read_rank_labels(root, "v.json")),
    "reviews": (
        "kind,decision,a,b,a_start_s,a_end_s,b_start_s,b_end_s\npair,accepted,names,names,0,1,0,1\n",
        lambda root: read_reviews(root / "reviews"),
    ),
}
JUNK = st.sampled_from(
    [
        "",
        "\n",
        ",",
        ";",
        '"',
        " ",
        "-",
        "\0",
        "9" * 400,
        "x" * 300,
        "٣",
        "²",
        "nan",
        "[",
        "{",
        "\ufeff",
        ".",
        "/",
    ]
)


@pytest.mark.parametrize("name", READERS)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), JUNK), max_size=4))
def test_a_mangled_label_file_gives_no_traceback(tmp_path_factory, name, edits):
    root = tmp_path_factory.getbasetemp() / "mangled"
    for file, (text, _) in (READERS | {"core_dataset/t/a.mp4": ("", None)}).items():
        for share, dropped, junk in edits if file == name else []:
            text = text[: round(share * len(text))] + junk + text[round(share * len(text)) + dropped :]
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text(text)
    try:
        assert READERS[name][1](root) is not None
    except ShotlabError as error:
        assert edits
        assert str(root) in str(error)


def run(*arguments, limits=(), **environment):
    def restrict():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for kind, most in limits:
            resource.setrlimit(kind, (most, most))

    env = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(
        [SHOTLAB, *arguments], capture_output=True, text=True, preexec_fn=restrict, env=env, check=False
    )


def refusal(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 1, result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


def test_oversized_input_is_refused_under_a_4_gb_cap(tmp_path):
    cap = [(resource.RLIMIT_DATA, 4 * 2**30)]
    (tmp_path / "wide.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 C420\nFRAME\n" + bytes(999))
    encode(tmp_path / "long.mkv", reel(1, frames=2), times_s=[0, 25 * 3600])
    for name, size in (("features.txt", 3 * 2**30), ("scenes.csv", 2**29)):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, size)
    for arguments in (
        ["shots", tmp_path / "wide.y4m"],
        ["summarize", tmp_path / "long.mkv", "--out", tmp_path / "out"],
        ["extract", "scenes", tmp_path, "--labels", tmp_path / "scenes.csv", "--out", tmp_path / "out"],
        ["train", "experiment=concepts", f"datamodule.root={tmp_path}"],
    ):
        assert "limit" in refusal(*arguments, limits=cap)


def test_a_picture_that_would_unpack_to_gigabytes_is_refused(tmp_path):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", 40_000, 40_000, 8, 2, 0, 0, 0), b"IDAT", b"IEND"]
    body = b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    (tmp_path / "p.png").write_bytes(b"\x89PNG\r\n\x1a\n" + body)
    with pytest.raises(ShotlabError, match="more pixels than the limit"):
        read_picture(tmp_path / "p.png", 64)


def test_a_disk_that_takes_no_more_loses_nothing(tmp_path):
    """A cap on file size fails writes midway, as a full disk does."""
    video, page = encode(tmp_path / "v.mp4", reel(7, 8, 9)), tmp_path / "out/shots.html"
    assert run("shots", video, "--out", page).returncode == 0
    before, full = (
        page.read_bytes(),
        {"limits": [(resource.RLIMIT_FSIZE, 4096)], "SHOTLAB_CACHE": tmp_path / "cache"},
    )
    assert "shots.html: File too large" in refusal("shots", video, "--out", page, **full)
    assert "File too large" in refusal("shots", video, "--split", page.parent, **full)
    assert [path.read_bytes() for path in page.parent.iterdir()] == [before]
    index_videos(save(tmp_path / "videos", a=clip(1)), tmp_path / "library")
    assert "free space" in refusal("index", video, "--library", tmp_path / "library", **full)
    assert len(list_videos(tmp_path / "library")) == 1


def test_a_folder_that_cannot_be_written(tmp_path, shotlab, monkeypatch):
    """No one can make a folder under a file. Permissions would not stop root."""
    video = encode(tmp_path / "v.mp4", reel(5, 6))
    assert "Check the path" in shotlab("shots", video, "--out", video / "shots.csv", refused=True)
    assert "Check the path" in shotlab("index", video, "--library", video / "library", refused=True)
    monkeypatch.setenv("SHOTLAB_CACHE", str(video / "cache"))
    assert "1.500" in shotlab("shots", video)


def test_a_damaged_proxy_is_made_again(tmp_path):
    (video,) = save(tmp_path, a=clip(31, 2))
    frames = read_proxy(proxy := proxy_of(video, file_digest(video)), np.arange(3))
    os.truncate(proxy, 999)
    np.testing.assert_array_equal(read_proxy(proxy_of(video, file_digest(video)), np.arange(3)), frames)


def test_no_network_and_no_weights(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held, so that nothing else listens there
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "HF_HUB_CACHE": tmp_path / "hub"}
        assert "cannot be downloaded" in refusal("scenes", encode(tmp_path / "v.mp4", reel(1)), **hub)


def test_ctrl_c_keeps_what_is_indexed(tmp_path):
    videos = save(tmp_path / "videos", **{f"v{n}": clip(40 + n, 20) for n in range(12)})
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a test runner may be ignoring it
    command = SHOTLAB, "index", *videos, "--library", tmp_path
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        kept = 0
        while not kept:
            assert process.poll() is None
            with suppress(ShotlabError):
                kept = len(list_videos(tmp_path))
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == "Interrupted. Finished work is kept.\n"
    assert process.returncode == 130
    assert index_videos(videos, tmp_path).unchanged >= kept


def test_help_imports_nothing_heavy():
    imported = run("--help", PYTHONPROFILEIMPORTTIME=1).stderr.split()
    assert "typer" in imported
    assert not {"numpy", "torch", "av", "hydra"} & set(imported)
