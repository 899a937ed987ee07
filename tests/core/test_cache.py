import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shotlab import ShotlabError
from shotlab.core.cache.archives import cached
from shotlab.core.cache.digests import remembered_checksum
from shotlab.core.cache.entries import Entry
from shotlab.core.cache.packing import pack
from shotlab.core.files import file_checksum, write_bytes
from shotlab.video.proxies import proxy_of, read_proxy
from shotlab.video.source import Video
from tests.support.damage import spoil
from tests.support.libraries import clip, save


@given(place=st.floats(0, 1), cut=st.booleans())
def test_any_damage_to_a_cache_entry_is_seen(place, cut):
    whole, damaged = (Entry("packed", (name, place, cut), ".npy") for name in ("whole", "damaged"))
    with whole.writing() as scratch:
        np.save(scratch, np.arange(9))
    content = bytearray(whole.path.read_bytes())
    position = round(place * (len(content) - 1))
    content[position] ^= 1
    write_bytes(damaged.path, content[:position] if cut else content)
    assert whole.exists()
    assert not damaged.exists()
    assert np.load(whole.path).tolist() == list(range(9))


@pytest.mark.parametrize("damage", [spoil, lambda path: os.truncate(path, 999)])
def test_a_damaged_proxy_is_made_again(tmp_path, capsys, damage):
    video = Video.at(*save(tmp_path, a=clip(31, 2)))
    frames = read_proxy(proxy := proxy_of(video), np.arange(20))
    damage(proxy)
    np.testing.assert_array_equal(read_proxy(proxy_of(video), np.arange(20)), frames)
    assert "is damaged" in capsys.readouterr().err


@pytest.fixture
def small_cache(tmp_path, monkeypatch):
    """It has room for five of `add`'s entries."""
    monkeypatch.setenv("SHOTLAB_CACHE", str(tmp_path))
    monkeypatch.setenv("SHOTLAB_CACHE_GB", "0.00058")
    return tmp_path


def add(name, kind="features"):
    with (entry := Entry(kind, name, ".bin")).writing() as scratch:
        scratch.write_bytes(bytes(100_000))
    entry.exists()
    return entry


def test_the_least_recently_used_entries_make_room(small_cache):
    entries = [add(number) for number in range(5)]
    entries[0].exists()
    entries += [add(5), add(6)]
    assert [entry.path.exists() for entry in entries] == [True, False, False, True, True, True, True]
    for number in range(7, 30):
        add(number)
        assert sum(path.stat().st_size for path in small_cache.rglob("*") if path.is_file()) <= 580_000


def test_stills_go_before_features(small_cache):
    entries = [add(0), add(1), add(2), add(3, "stills"), add(4), add(5)]
    assert [entry.path.exists() for entry in entries] == [True, True, True, False, True, True]


def test_other_files_in_the_folder_stay(small_cache):
    theirs = [small_cache / name for name in ("film.mp4", "features/mine.npz", f"notes/{'a' * 24}.npz")]
    for path in theirs:
        write_bytes(path, bytes(500_000))
    entries = [add(number) for number in range(9)]
    assert all(path.exists() for path in theirs)
    assert sum(entry.path.exists() for entry in entries) == 5


def test_an_array_stays_while_another_process_trains_on_it(small_cache):
    script = "import numpy; from shotlab.core.cache.packing import pack\n"
    script += "print(pack('set', [], lambda: numpy.zeros(9999)).path, flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1, text=True) as training:
        array = training.stdout.readline().strip()
        for number in range(9):
            add(number)
        assert len(np.load(array)) == 9999
        training.communicate("\n")
    add("one more")
    assert not os.path.exists(array)  # noqa: PTH110


def test_a_result_larger_than_the_cache_is_still_given(small_cache):
    assert cached("large", lambda: {"ones": np.ones(10**6)})["ones"].sum() == 10**6
    assert not list(small_cache.glob("features/*/*"))


@pytest.mark.parametrize("limit", ["much", "-1", "nan"])
def test_a_limit_that_is_no_size_is_refused(small_cache, monkeypatch, limit):
    monkeypatch.setenv("SHOTLAB_CACHE_GB", limit)
    with pytest.raises(ShotlabError, match="number of gigabytes"):
        add(0)


def test_a_change_that_keeps_the_size_and_the_time_is_seen(tmp_path):
    path = tmp_path / "file"
    for content in (b"1", b"2", b"3"):
        path.write_bytes(content)
        os.utime(path, ns=(0, 10**18))
        assert remembered_checksum(path)[0] == file_checksum(path)
        assert pack("digit", [path], lambda: np.array([int(path.read_text())])).open() == [int(content)]
