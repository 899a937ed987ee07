"""Working ahead in threads. Decoders, models and NumPy all let go of Python's lock while they work."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from queue import Queue
from threading import Event, Lock
from typing import Any

from threadpoolctl import ThreadpoolController

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = min(CORES, 8)  # more would only wait for Python's lock

# An event for each block that waits for this thread. It is set when the block is left.
_waiting_blocks: ContextVar[tuple[Event, ...]] = ContextVar("waiting_blocks", default=())


def raise_if_abandoned() -> None:
    """Cancel a thread that nobody waits for. Long loops call this, to end soon after Ctrl-C or an error elsewhere."""
    if any(left.is_set() for left in _waiting_blocks.get()):
        raise CancelledError


def _while_wanted[Item](items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        raise_if_abandoned()
        yield item


@contextmanager
def _pool(threads: int) -> Iterator[tuple[ThreadPoolExecutor, Event]]:
    left = Event()
    blocks = (*_waiting_blocks.get(), left)
    pool = ThreadPoolExecutor(threads, initializer=_waiting_blocks.set, initargs=(blocks,))
    with one_blas_thread:
        try:
            yield pool, left
        finally:
            left.set()
            pool.shutdown(cancel_futures=True)


@contextmanager
def run_ahead[Item](items: Iterable[Item], depth: int) -> Iterator[Iterator[Item]]:
    """Start making `items` now, at most `depth` ahead of their use. Their errors are raised at the use.

    At a depth of 0, each is made when it is used.
    """
    if not depth:
        with one_blas_thread:
            yield iter(items)
        return
    queue: Queue[tuple[Item] | None] = Queue(depth)

    def produce() -> None:
        try:
            for item in items:
                queue.put((item,))
                raise_if_abandoned()
        finally:
            if isinstance(items, Generator):
                items.close()  # here, so that the source's own threads end before its file is closed
            queue.put(None)

    def consume() -> Iterator[Item]:
        while (entry := queue.get()) is not None:
            yield entry[0]
        producing.result()

    with _pool(1) as (pool, left):
        producing = pool.submit(produce)
        try:
            yield consume()
        finally:
            left.set()
            while not producing.done():
                if queue.empty():
                    wait([producing], timeout=0.01)
                else:
                    queue.get()


@contextmanager
def map_ahead[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int = THREADS,
    ahead_per_thread: int = 4,
) -> Iterator[Iterator[Result]]:
    """`function` of each item, in order. Unlike `Executor.map`, this takes only a few items ahead.

    With one thread, the caller's own does the work.
    """

    def results() -> Iterator[Result]:
        running: deque[Future[Result]] = deque()
        for item in _while_wanted(items):
            running.append(pool.submit(function, item))
            while running and (len(running) > ahead_per_thread * threads or running[0].done()):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    if threads == 1:
        with one_blas_thread:
            yield map(function, _while_wanted(items))
        return
    with _pool(threads) as (pool, _):
        yield results()


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with map_ahead(function, items) as results:
        return list(results)


@cache
def _blas() -> Any:
    import numpy  # noqa: F401  (the controller sees only the libraries that are loaded)

    return ThreadpoolController().select(user_api="blas")


class _OneBlasThread:
    """Keeps BLAS to one thread while any block is inside. Its idle threads would spin on busy cores."""

    def __init__(self) -> None:
        self._lock, self._limit, self._blocks = Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._blocks:
                self._limit.enter_context(_blas().limit(limits=1))
            self._blocks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._blocks -= 1
            if not self._blocks:
                self._limit.close()


one_blas_thread = _OneBlasThread()
