import time
from threading import Event

import pytest
from threadpoolctl import threadpool_info

from shotlab.core.threads import map_ahead, map_in_threads, raise_if_abandoned, run_ahead


def test_running_ahead_passes_errors_on_and_stops_when_left():
    with run_ahead((1 // n for n in (1, 0)), depth=1) as items, pytest.raises(ZeroDivisionError):
        list(items)
    source = iter(range(1000))
    with run_ahead(source, depth=2) as items:
        assert next(items) == 0
    assert next(source) < 10


@pytest.mark.parametrize("threads", [1, 3])
def test_results_come_in_order_and_few_items_are_taken_ahead(threads):
    source = iter(range(1000))
    with map_ahead(lambda n: time.sleep(0.01 * (n % 3 == 0)) or n, source, threads) as results:
        assert [next(results) for _ in range(10)] == list(range(10))
    assert next(source) < 30


def test_work_within_work_ends_when_the_outer_block_is_left():
    started, steps = Event(), []

    def endless():
        for step in range(10_000):
            raise_if_abandoned()
            started.set()
            steps.append(step)
            time.sleep(0.001)
        yield

    def work(number):
        if not number:
            started.wait()
            raise KeyboardInterrupt
        with run_ahead(endless(), 1) as items:
            return list(items)

    with pytest.raises(KeyboardInterrupt), map_ahead(work, [0, 1], 2) as results:
        list(results)
    assert len(steps) < 9000


def test_blas_gets_its_threads_back():
    before = threadpool_info()
    assert map_in_threads(lambda n: sum(map_in_threads(abs, range(n))), range(5)) == [0, 0, 1, 3, 6]
    assert threadpool_info()[: len(before)] == before
