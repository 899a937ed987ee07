"""One live run in a folder, on any file system. The lock is a lease, so a killed run's ends by itself."""

import _thread
import itertools
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import SoftFileLease, Timeout

from ...core.console import messages
from ...core.errors import ShotlabError

LOCK = ".lock"
RENEW_EVERY_S, LEASE_S = 1.0, 60.0
MISSED_HEARTBEATS = 3  # after which a report calls a run stopped
LOST = signal.SIGURG  # tells the main thread that the lease is lost. Batch jobs ignore SIGINT.


class FolderInUse(ShotlabError):
    """Raised when another live run holds a folder. Nothing may be written there, not even a failure."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder's lock, unless its run is alive. If that died on another machine, it is free after `LEASE_S`."""
    lease = SoftFileLease(
        folder / LOCK,
        lease_duration=LEASE_S,
        heartbeat_interval=RENEW_EVERY_S,
        on_compromise=lambda _: _thread.interrupt_main(LOST),
    )
    first_heartbeat = _last_heartbeat(folder)
    for attempt in itertools.count():
        with suppress(Timeout):
            lease.acquire(timeout=2 * RENEW_EVERY_S)
        if lease.is_locked:
            break
        if _last_heartbeat(folder) != first_heartbeat:
            raise FolderInUse(
                f"{folder}: another run is using it. Wait for that one, or give another folder."
            )
        if attempt == 1:
            messages.print(f"{folder}: its run seems to have died. Waiting up to {LEASE_S:.0f} s to be sure.")
    try:
        with _raising_if_lost(folder):
            yield
    finally:
        lease.release()


@contextmanager
def _raising_if_lost(folder: Path) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise FolderInUse(f"{folder}: this run stood still for so long that it lost its folder.")

    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            handlers.callback(signal.signal, LOST, signal.signal(LOST, stop))
        yield


def is_running(folder: Path) -> bool:
    """Whether the folder's run is alive. A late heartbeat is waited for, since the clocks of machines differ."""
    heartbeat, patience_s = _last_heartbeat(folder), MISSED_HEARTBEATS * RENEW_EVERY_S
    if patience_s < (age := time.time() - heartbeat) < LEASE_S:
        time.sleep(patience_s)
    return age <= patience_s or _last_heartbeat(folder) != heartbeat


def _last_heartbeat(folder: Path) -> float:
    try:
        with (folder / LOCK).open() as file:  # opening makes a network file system look afresh
            return Path(file.name).stat().st_mtime
    except FileNotFoundError:
        return 0.0
