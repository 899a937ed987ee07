import os
import time

import psutil
import pytest

from shotlab import ShotlabError
from shotlab.core.processes import Workers
from shotlab.core.threads import run_ahead


def test_an_error_reaches_the_caller_and_a_dead_worker_is_named():
    with Workers(1) as workers:
        with pytest.raises(FileNotFoundError):
            workers.call(os.stat, "/no/such/file")
        with pytest.raises(ShotlabError, match="killed"):
            workers.call(os._exit, 1)


def test_leaving_the_block_ends_work_that_is_under_way():
    with Workers(1) as workers:
        worker = psutil.Process(workers.call(os.getpid))
        with run_ahead((workers.call(time.sleep, 3600) for _ in range(1)), 1):
            pass
    assert not worker.is_running()
