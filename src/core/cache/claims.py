"""Sharing the work of filling the cache between processes, on any file system.

A process claims an entry only while it makes it, so a warm cache has no claims. Entries appear whole or not at
all, so a claim that is wrongly taken for dead costs only repeated work.
"""

import math
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from threading import Event, Thread

from ..errors import printable
from ..threads import raise_if_abandoned

HEARTBEAT_S = 2.0
DEAD_AFTER_S = 30.0  # without a heartbeat
LOOK_EVERY_S, SAY_AFTER_S = 0.05, 2.0

_sharing = Event()
_may_wait = ContextVar("may_wait", default=True)


class Busy(Exception):
    """Another process is making this entry."""


@contextmanager
def sharing_work() -> Iterator[None]:
    """Within this block, the process makes no entry that another such process is making."""
    nested = _sharing.is_set()
    _sharing.set()
    try:
        yield
    finally:
        if not nested:
            _sharing.clear()


@contextmanager
def without_waiting() -> Iterator[None]:
    """Within this block, a claimed entry raises `Busy`, so that the thread can do other work first."""
    token = _may_wait.set(False)
    try:
        yield
    finally:
        _may_wait.reset(token)


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Hold the claim on a cache entry. The block should make `path`, unless it is there by then."""
    claim = path.with_name(f".{path.name}.claim")
    if not _sharing.is_set() or not _take(claim, path):
        yield
        return
    done = Event()

    def beat() -> None:
        while not done.wait(HEARTBEAT_S):
            with suppress(OSError):
                os.utime(claim)

    Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        with suppress(OSError):
            claim.unlink()


def _take(claim: Path, path: Path) -> bool:
    """Create the claim file, after waiting for any other owner. False if the cache cannot be written."""
    while True:
        try:
            claim.parent.mkdir(parents=True, exist_ok=True)
        except OSError:
            return False
        try:
            with claim.open("x") as file:
                file.write(f"{os.getpid()} {socket.gethostname()}")
            return True
        except FileExistsError:
            if not _may_wait.get():
                raise Busy from None
            with suppress(FileNotFoundError):
                _wait_for(claim, path)
        except OSError:
            return False


def _wait_for(claim: Path, path: Path) -> None:
    """Wait until the claim goes, which raises `FileNotFoundError`, or remove it once its owner is long silent."""
    say_at = time.monotonic() + SAY_AFTER_S
    while True:
        with claim.open() as file:  # opening makes a network file system look afresh
            last_beat, owner = os.fstat(file.fileno()).st_mtime, file.read()
        if abs(time.time() - last_beat) > DEAD_AFTER_S:  # a wrong clock must not make a claim last
            break
        if time.monotonic() > say_at:
            process, _, host = printable(owner).partition(" ")
            print(f"Waiting for process {process} on {host}, which is making {path}.", file=sys.stderr)
            say_at = math.inf
        raise_if_abandoned()
        time.sleep(LOOK_EVERY_S)
    print(f"The process that was making {path} has stopped. Taking over.", file=sys.stderr)
    claim.unlink()
