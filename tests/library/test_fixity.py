"""The audit of a library's files."""

import json
import os
import shutil
from pathlib import Path

import pytest

from shotlab import index_videos, verify_library
from shotlab.library import fixity
from tests.support.damage import rot
from tests.support.libraries import clip, save


@pytest.fixture
def files(tmp_path):
    a, b, c = save(tmp_path / "videos", a=clip(1, 1), b=clip(2, 1), c=clip(3, 1))
    twin = Path(shutil.copy(a, a.with_stem("twin")))
    index_videos(tmp_path / "videos", tmp_path / "library")
    return a, b, c, twin


def test_each_fault_is_named_with_its_good_copies(files, tmp_path, shotlab):
    a, b, c, twin = files
    os.utime(twin, (0, 0))  # a new time alone is no fault
    assert json.loads(shotlab("verify", "--library", tmp_path / "library", "--json"))["intact"] == 4
    rot(a)
    b.unlink()
    c.write_bytes(b"")
    faults = [tuple(vars(fault).values()) for fault in verify_library(tmp_path / "library").faults]
    assert faults == [(a, "changed", [twin]), (b, "missing", []), (c, "changed", [])]
    rot(twin)
    assert verify_library(tmp_path / "library").faults[0].good_copies == []


@pytest.fixture
def interrupted(files, tmp_path, monkeypatch):
    """The library, after an audit that was interrupted at its third file."""
    read = fixity.file_digest

    def read_until_the_third(path):
        if path == files[2]:
            raise KeyboardInterrupt
        return read(path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fixity, "file_digest", read_until_the_third)
        verify_library(tmp_path / "library")
    return tmp_path / "library"


def test_an_interrupted_audit_resumes_once(interrupted):
    assert [verify_library(interrupted).resumed for _ in range(2)] == [2, 0]


def test_a_file_that_was_written_to_meanwhile_is_read_again(interrupted, files):
    rot(files[0])
    audit = verify_library(interrupted)
    assert (audit.resumed, [fault.video for fault in audit.faults]) == (1, [files[0]])


def test_an_audit_restarts_when_asked(interrupted):
    assert verify_library(interrupted, restart=True) == fixity.Audit(4, 0, [])


def test_an_audit_of_long_ago_is_not_resumed(interrupted):
    os.utime(interrupted / fixity.JOURNAL, (0, 0))
    assert verify_library(interrupted) == fixity.Audit(4, 0, [])
