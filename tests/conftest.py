import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


# Workers take files in order. One of these, started last, would leave the other workers idle.
SLOWEST_FILES = ("test_ranks.py", "test_packaging.py", "test_every_config.py", "test_slurm.py")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in SLOWEST_FILES)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """No test touches the user's own cache. Workers share one, so that each demo set is made once."""
    own = tmp_path_factory.getbasetemp()
    (folder := (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache").mkdir(exist_ok=True)
    os.environ.update(SHOTLAB_CACHE=str(folder), WANDB_CACHE_DIR=str(folder), WANDB_DATA_DIR=str(folder))
    return folder


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    if not os.environ.get("SHOTLAB_TEST_DATA"):
        pytest.skip("needs real data: set SHOTLAB_TEST_DATA")
    return Path(os.environ["SHOTLAB_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def train():
    """Run the real entry point in this process, and return the run's metrics.json."""
    from shotlab.training.entry import main

    def run(folder, *overrides):
        multirun = "-m" in overrides
        with pytest.MonkeyPatch.context() as patch:
            where = f"hydra.{'sweep' if multirun else 'run'}.dir={folder}"
            patch.setattr(sys, "argv", ["train.py", *map(str, overrides), where])
            main()
        return None if multirun else json.loads((folder / "metrics.json").read_text())

    return run


@pytest.fixture
def refusal(train, tmp_path, capsys):
    """Run a training that must be refused before it starts, and return its one line."""

    def run(*overrides):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            train(tmp_path / "refused", *overrides)
        (line,) = capsys.readouterr().err.splitlines()
        assert stop.value.code == 1
        assert not (tmp_path / "refused" / "checkpoints").exists()
        return line

    return run


@pytest.fixture
def shotlab(capfd, monkeypatch):
    """Run the command in this process. Returns its stdout or, if it must be refused, its one line."""
    from shotlab.cli.app import main

    def run(*arguments, refused=False):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["shotlab", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capfd.readouterr()
        assert stop.value.code == int(refused), err
        if refused:
            assert len(err.splitlines()) == 1, err
        return err if refused else out

    return run


@pytest.fixture
def wandb_host(tmp_path, monkeypatch):
    """W&B's stand-in, for a user who has not logged in yet and whose settings files name it as the server."""
    import wandb

    from tests.support.wandb_server import wandb_server

    with wandb_server() as server:
        wandb.teardown()
        for name in ("MODE", "API_KEY", "IDENTITY_TOKEN_FILE", "BASE_URL", "PROJECT", "ENTITY", "DIR"):
            monkeypatch.delenv(f"WANDB_{name}", raising=False)
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        monkeypatch.setenv("WANDB_CONFIG_DIR", str(tmp_path))
        monkeypatch.chdir(tmp_path)
        (tmp_path / "settings").write_text(f"[default]\nbase_url = {server.url}\n")
        assert wandb.setup().settings.base_url == server.url
        wandb.teardown()
        yield server
        wandb.teardown()


@pytest.fixture
def page():
    """A page in headless Chromium. A script error or a dialog fails the test."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        yield page
        assert not faults
