"""A library of format 1 becomes one of format 2."""

import itertools
import os
import shutil
import sqlite3
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import pytest

from shotlab import find_copies, find_templates, index_videos
from shotlab.core.files import write_bytes
from shotlab.library import schema
from shotlab.library.opening import open_library
from shotlab.library.table import DATABASE
from shotlab.video.pictures import to_jpeg
from tests.support.libraries import clip, save, take

STORED = Path(__file__).parents[1] / "stored/format-1/library"
TABLES = "settings", "videos", "files", "frames", "fingerprints", "templates", "decisions"


def content(library):
    with closing(sqlite3.connect(library / DATABASE)) as database:
        return schema.format_of(database), [
            database.execute(f"SELECT * FROM {name}").fetchall() for name in TABLES
        ]


def upgrade_until(library, statements):
    database, count = sqlite3.connect(library / DATABASE), itertools.count()
    database.execute("PRAGMA cache_size = 0")  # so that the file itself is changed before the commit
    database.set_trace_callback(lambda _: next(count) < statements or os._exit(9))
    schema.upgrade(database)


def test_a_kill_before_any_statement_leaves_a_whole_library(tmp_path):
    _, rows = content(STORED)
    context = get_context("forkserver")
    context.set_forkserver_preload(["shotlab.library.index", __name__])
    for statements in itertools.count():
        library = shutil.copytree(STORED, tmp_path / str(statements))
        (process := context.Process(target=upgrade_until, args=(library, statements))).start()
        process.join()
        assert content(library) == (1 if process.exitcode else 2, rows)
        assert find_copies(library).matches[0].decision == "accepted"
        assert content(library) == (2, rows)
        if not process.exitcode:
            break
    assert statements > 6


def test_a_library_that_cannot_be_written_is_read_as_it_is(tmp_path, monkeypatch):
    library, connect = shutil.copytree(STORED, tmp_path / "library"), sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, **_: connect(f"file:{path}?mode=ro", uri=True))
    assert [match.decision for match in find_copies(library).matches] == ["accepted"]
    assert (library / DATABASE).read_bytes() == (STORED / DATABASE).read_bytes()


def test_indexing_again_adds_what_format_1_lacks(tmp_path, monkeypatch):
    videos = save(tmp_path / "videos", a=take(21), b=take(21)[:, ::-1, ::-1], c=clip(3))
    index_videos(videos, library := tmp_path / "library")
    with closing(sqlite3.connect(library / DATABASE)) as database:
        database.executescript(
            "DELETE FROM probes; DELETE FROM details; DELETE FROM inodes; DELETE FROM stills"
        )
    find_copies(library)
    write_bytes(tmp_path / "thing/1.jpg", to_jpeg(clip(3)[8]))
    assert "same kind" in {hit.kind for hit in find_templates(library, tmp_path / "thing", 0).hits}
    with open_library(library) as opened:
        assert all(opened.stills.of(file.video) for file in opened.files.all())
    assert index_videos(videos, library).unchanged == 3
    with open_library(library) as opened:
        assert [len(opened.videos.features(file.video).probes) for file in opened.files.all()] == [2, 2, 2]
    assert find_copies(library).matches[0].kind == "duplicate"
    monkeypatch.setattr("shotlab.video.source.Video.at", pytest.fail)
    assert index_videos(videos, library).unchanged == 3
