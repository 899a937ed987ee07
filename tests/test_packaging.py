"""The package as users install it. Its dependencies come from the environment that runs the tests."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    for name in ("src", "conf"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, folder)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy the tree"]):
        run(*git, *step)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", folder, clone)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_whole_tree(clone, wheel):
    expected = {
        f"{package}/{path.relative_to(clone / folder)}"
        for folder, package in (("src", "shotlab"), ("conf", "shotlab/conf"))
        for path in (clone / folder).rglob("*")
        if path.is_file()
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("shotlab/")} == expected


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_in_an_empty_folder(clone, wheel, tmp_path, source):
    site, empty = tmp_path / "site", tmp_path / "empty"
    empty.mkdir()
    requirement = wheel if source == "wheel" else f"git+{clone.as_uri()}"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        site,
        requirement,
    )
    options = {"cwd": empty, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in run(sys.executable, "-c", "import shotlab.conf as c; print(c.__file__)", **options)
    assert "DEMO" in run(
        site / "bin/shotlab", "train", "trainer.max_epochs=1", "model.net.hidden=8", **options
    )
    assert len(list(empty.glob("runs/lgss/*/metrics.json"))) == 1
