"""Files' digests, remembered for as long as a file's size, times and inode stay the same."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..errors import ShotlabError
from ..files import CHECKSUM_LENGTH, Stamp, file_checksum, stamp_of
from .entries import Entry

# A second change within one tick of the file system's clock would leave a file's times as they were.
TICK_S, COARSE_TICK_S = 0.02, 2.0
COARSE_UNIT_NS = 10**7  # times that are whole multiples of this come from a coarse clock, such as FAT's


def remembered_checksum(path: Path, check: Callable[[], object] = lambda: None) -> tuple[str, Stamp]:
    """A file's `file_checksum`, and the stamp that it had then.

    Args:
        check: is called before a file is hashed, and may refuse it.
    """
    stamp = stamp_of(path)
    entry = Entry("digests", ("sha256", path.resolve(), stamp), ".txt")
    with suppress(FileNotFoundError):
        if entry.exists():
            return entry.path.read_bytes()[:CHECKSUM_LENGTH].decode(), stamp
    check()
    _wait_for_next_tick(stamp)
    content = file_checksum(path)
    check_unchanged(path, stamp)
    with suppress(OSError), entry.writing() as scratch:
        scratch.write_text(content)
    return content, stamp


def check_unchanged(path: Path, stamp: Stamp) -> None:
    if stamp_of(path) != stamp:
        raise ShotlabError(f"{path}: changed while it was being read. Try again when nothing writes to it.")


def _wait_for_next_tick(stamp: Stamp) -> None:
    times_ns = stamp.modified_ns, stamp.changed_ns
    tick_s = TICK_S if any(time_ns % COARSE_UNIT_NS for time_ns in times_ns) else COARSE_TICK_S
    for time_ns in times_ns:
        if -tick_s < (age_s := (time.time_ns() - time_ns) / 1e9) < tick_s:
            time.sleep(tick_s - age_s)
