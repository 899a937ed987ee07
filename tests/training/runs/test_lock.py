"""One live run in a folder."""

import signal
import socket
import subprocess
import threading
import time

import pytest
import torch

from shotlab.training.runs import lock
from tests.support.nodes import wait_for
from tests.support.runs import SCENES, TRAIN, metrics_of, weights_of


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("in_sweep", [False, True])
def test_a_second_run_is_refused_and_changes_nothing(train, tmp_path, capsys, in_sweep):
    hold = "+callbacks.hold._target_=tests.support.outside.WaitFor", f"+callbacks.hold.go={tmp_path}/go"
    job, place = (*SCENES, *hold, *["-m", "hydra.sweep.subdir=0"] * in_sweep), tmp_path / "place"
    folder = place / "0" if in_sweep else place
    where = f"hydra.{'sweep' if in_sweep else 'run'}.dir={place}"
    with subprocess.Popen([*TRAIN, *job, where], cwd=TRAIN[1].parent) as first:
        try:
            wait_for((folder / "checkpoints/last.ckpt").exists)
            time.sleep(0.5)  # for the epoch's log
            before = files_in(folder)
            with pytest.raises(SystemExit):
                train(place, *job, "datamodule.fold=1")
            assert files_in(folder) == before
        finally:
            (tmp_path / "go").touch()
    errors = capsys.readouterr().err
    assert "another run is using it" in errors
    assert ("running elsewhere" in errors) == in_sweep
    assert first.returncode == 0
    assert metrics_of(folder)["test/mAP"]
    assert not (folder / lock.LOCK).exists()


def test_sigterm_frees_the_folder_and_the_run_goes_on_to_the_same_weights(train, tmp_path):
    job = *SCENES, "callbacks=none", "trainer.max_epochs=40"
    with subprocess.Popen([*TRAIN, *job, f"hydra.run.dir={tmp_path}/stopped"]) as process:
        wait_for((tmp_path / "stopped/checkpoints/last.ckpt").exists)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert not (tmp_path / "stopped" / lock.LOCK).exists()
    train(tmp_path / "stopped", "resume=true")
    train(tmp_path / "whole", *job)
    torch.testing.assert_close(
        weights_of(tmp_path / "stopped"), weights_of(tmp_path / "whole"), rtol=0, atol=0
    )


@pytest.fixture
def lock_of_another_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "RENEW_EVERY_S", 0.2)
    monkeypatch.setattr(lock, "LEASE_S", 2.0)
    with lock.locked(tmp_path):
        record = (tmp_path / lock.LOCK).read_text()
    assert socket.gethostname() in record
    (tmp_path / lock.LOCK).write_text(record.replace(socket.gethostname(), "another-machine"))
    return tmp_path / lock.LOCK


def test_the_lock_of_a_run_that_died_on_another_machine_ends(lock_of_another_machine, tmp_path):
    with lock.locked(tmp_path):
        assert "another-machine" not in lock_of_another_machine.read_text()


def test_the_lock_of_a_run_that_lives_on_another_machine_holds(lock_of_another_machine, tmp_path):
    threading.Timer(0.9, lock_of_another_machine.touch).start()  # a late heartbeat
    with pytest.raises(lock.FolderInUse), lock.locked(tmp_path):
        pass


def test_a_run_that_has_lost_its_lock_stops(lock_of_another_machine, tmp_path):
    lock_of_another_machine.unlink()
    with pytest.raises(lock.FolderInUse, match="lost its folder"), lock.locked(tmp_path):
        (tmp_path / lock.LOCK).unlink()
        wait_for(bool, 30)


@pytest.mark.parametrize("is_alive", [False, True])
def test_a_killed_run_does_not_count_as_running_for_its_whole_lease(lock_of_another_machine, is_alive):
    time.sleep(1)  # or the other machine's clock is behind
    if is_alive:
        threading.Timer(0.1, lock_of_another_machine.touch).start()
    assert lock.is_running(lock_of_another_machine.parent) == is_alive
