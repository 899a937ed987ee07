"""A stopped job is requeued once, whatever falls over meanwhile."""

import signal

import pytest

from shotlab.training.launch import slurm


def test_an_error_inside_the_handler_does_not_lose_the_requeue(monkeypatch):
    requeued, handlers, faults = [], {}, [RuntimeError("DataLoader worker is killed by signal")]

    def set_handler(number, handler):
        if number == signal.SIGCHLD and faults:
            raise faults.pop()
        handlers[number] = handler

    monkeypatch.setenv("SUBMITIT_EXECUTOR", "slurm")
    monkeypatch.setattr(slurm, "_own_state", lambda: "RUNNING")
    with monkeypatch.context() as patch:
        patch.setattr(signal, "getsignal", lambda _: lambda number, frame: requeued.append(number))
        patch.setattr(signal, "signal", set_handler)
        requeueing = slurm.Requeueing()
        requeueing.leave_if_stopped()
        with pytest.raises(RuntimeError):
            handlers[signal.SIGTERM](signal.SIGTERM, None)
        for _ in range(2):
            with pytest.raises(SystemExit):
                requeueing.leave_if_stopped()
    assert requeued == [signal.SIGTERM]
