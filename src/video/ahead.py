"""Decoding ahead in a thread, so that it overlaps inference."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from queue import Queue
from threading import Event
from typing import TypeVar

Item = TypeVar("Item")


@contextmanager
def run_ahead(items: Iterable[Item], depth: int, stop: Event | None = None) -> Iterator[Iterator[Item]]:
    """Start making `items` now, at most `depth` ahead of their use. Their errors are raised at the use.

    Args:
        stop: is set when the block ends. A source whose items take long should watch it.
    """
    stop = stop or Event()
    queue: Queue[tuple[Item] | None] = Queue(depth)

    def produce() -> None:
        try:
            for item in items:
                queue.put((item,))
                if stop.is_set():
                    return
        finally:
            if isinstance(items, Generator):
                items.close()  # here, so that the source's own threads end before its file is closed
            queue.put(None)

    def consume() -> Iterator[Item]:
        while (entry := queue.get()) is not None:
            yield entry[0]
        producing.result()

    with ThreadPoolExecutor(1) as pool:
        producing = pool.submit(produce)
        try:
            yield consume()
        finally:
            stop.set()
            while not producing.done():
                if queue.empty():
                    wait([producing], timeout=0.01)
                else:
                    queue.get()
