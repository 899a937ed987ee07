"""Processes that fill one cache."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from shotlab.core.cache import claims
from shotlab.core.cache.entries import Entry
from shotlab.datamodules.bbc import BBC
from tests.support.nodes import wait_for

SHARER = """
import sys, time
import numpy as np
from functools import partial
from pathlib import Path
from shotlab.core.cache.archives import cached
from shotlab.core.cache.claims import sharing_work
from shotlab.video.batch import attempt_each

def compute(number):
    print(number, flush=True)
    Path(sys.argv[1]).touch()
    while len(list(Path().glob("*.began"))) < 3:  # which never ends if one process waits for another
        time.sleep(0.01)
    return {"number": np.array(number)}

with sharing_work():
    results, faults = attempt_each([partial(cached, n, partial(compute, n)) for n in range(12)], "")
assert [int(each["number"]) for each in results.values()] == list(range(12))
"""


def test_each_process_makes_a_part_and_gets_the_whole(tmp_path):
    def made_by(name):
        command = sys.executable, "-c", SHARER, f"{name}.began"
        env = os.environ | {"SHOTLAB_CACHE": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=env, timeout=60).split()

    with ThreadPoolExecutor(3) as pool:
        parts = list(pool.map(made_by, "abc"))
    assert all(parts)
    assert sorted(int(number) for part in parts for number in part) == list(range(12))
    assert not list(tmp_path.rglob("*.claim"))


def claim_of(entry, age_s=0):
    claim = entry.path.with_name(f".{entry.path.name}.claim")
    claim.parent.mkdir(parents=True, exist_ok=True)
    claim.write_text("123 node7")
    os.utime(claim, (time.time() - age_s,) * 2)
    return claim


def test_a_wait_says_what_it_waits_for(monkeypatch, capsys):
    monkeypatch.setattr(claims, "SAY_AFTER_S", 0)
    claim = claim_of(entry := Entry("packed", "awaited", ".bin"))
    with claims.sharing_work(), ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(entry.leased, lambda path: pytest.fail("made twice"))
        assert f"process 123 on node7, which is making {entry.path}" in wait_for(
            lambda: capsys.readouterr().err
        )
        with entry.writing() as scratch:
            scratch.touch()
        claim.unlink()
        assert waiting.result() == entry.path


@pytest.mark.parametrize("age_s", [claims.DEAD_AFTER_S - 0.3, 9999, -9999])
def test_a_dead_process_blocks_nobody(age_s, capsys):
    claim = claim_of(entry := Entry("packed", ("abandoned", age_s), ".bin"), age_s)
    with claims.sharing_work():
        entry.leased(Path.touch)
    assert entry.exists()
    assert not claim.exists()
    assert "Taking over" in capsys.readouterr().err


def test_a_slow_process_keeps_its_claim(monkeypatch):
    monkeypatch.setattr(claims, "HEARTBEAT_S", 0.01)
    with claims.sharing_work(), claims.claimed((entry := Entry("packed", "slow", ".bin")).path):
        claim = claim_of(entry, age_s=9999)
        assert wait_for(lambda: time.time() - claim.stat().st_mtime < claims.DEAD_AFTER_S, 10)


def test_a_warm_start_claims_nothing(monkeypatch):
    spec = BBC("demo").load()
    monkeypatch.setattr(claims, "_take", lambda claim, path: pytest.fail(f"{path} was claimed"))
    assert BBC("demo").load() == spec
