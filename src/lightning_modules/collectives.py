"""What ranks do together besides averaging gradients. On one process, there is nobody to wait for."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from torch import distributed

LONGEST_WORK = timedelta(days=7)
LOOK_EVERY_S = 0.05


def from_all_ranks(value: Any) -> list[Any]:
    """Each rank's value, in their order. All must call this together."""
    if not distributed.is_initialized():
        return [value]
    values = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values


@contextmanager
def at_own_pace() -> Iterator[None]:
    """A context for work whose length differs by rank. All wait at its end, in a group with a timeout of its own."""
    if not distributed.is_initialized():
        yield
        return
    group: Any = distributed.new_group(timeout=LONGEST_WORK)
    distributed.barrier(group)  # NCCL connects on first use, which all must reach together
    yield
    arrived: Any = distributed.barrier(group, async_op=True)
    while not arrived.is_completed():  # its own wait would hold up signals
        time.sleep(LOOK_EVERY_S)
    arrived.wait()
    distributed.destroy_process_group(group)
