"""Working ahead in threads, so that decoding and reading overlap what uses them."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from queue import Queue
from threading import Event
from typing import Any, TypeVar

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


def map_ahead(
    workers: Executor, function: Callable[..., Item], arguments: Iterable[tuple[Any, ...]], depth: int
) -> Iterator[Item]:
    """`function` of each tuple, in order. Unlike `Executor.map`, this takes only `depth` of them ahead."""
    running: deque[Future[Item]] = deque()
    for each in arguments:
        running.append(workers.submit(function, *each))
        while running and (len(running) > depth or running[0].done()):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
