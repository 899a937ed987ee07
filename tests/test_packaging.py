"""The package as users install it. Its dependencies come from the environment that runs the tests."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from shotlab.features.captions import DEFAULT_TEXT_MODEL
from shotlab.features.shot_features import DEFAULT_DETECTOR
from shotlab.features.weights import BackboneSpec, model_folder
from shotlab.summary.saliency import SALIENCY_MODEL
from tests.test_review import status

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


def install(requirement, site):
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
    return {
        path.relative_to(site): path.read_bytes()
        for path in site.glob("shotlab/**/*")
        if path.is_file() and path.suffix != ".pyc"
    }


def test_a_git_url_installs_what_the_wheel_does(clone, wheel, tmp_path):
    assert install(f"git+{clone.as_uri()}", tmp_path / "git") == install(wheel, tmp_path / "wheel")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "git")}}
    assert "DEMO" in run(
        tmp_path / "git/bin/shotlab", "train", "trainer.max_epochs=1", "model.net.hidden=8", **options
    )


def test_the_readme_runs_from_the_wheel_in_an_empty_folder_offline(wheel, tmp_path):
    for source in (BackboneSpec.named(None).source, DEFAULT_DETECTOR, SALIENCY_MODEL, DEFAULT_TEXT_MODEL):
        model_folder(source)
    site, empty = tmp_path / "site", tmp_path / "empty"
    install(wheel, site)
    empty.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as hub:  # stands in for the hub, and must get no call
        hub.setblocking(False)
        settings = {"PYTHONPATH": str(site), "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}"}
        options = {"cwd": empty, "env": os.environ | settings}
        assert str(site) in run(
            sys.executable, "-c", "import shotlab.conf as c; print(c.__file__)", **options
        )
        lines = [
            line
            for line in (REPOSITORY / "README.md").read_text().splitlines()
            if line.startswith("shotlab ")
        ]
        commands = [shlex.split(line, comments=True)[1:] for line in lines if "understands" not in line]
        for arguments in commands:
            if arguments[0] != "review":
                assert run(site / "bin/shotlab", *arguments, timeout=600, **options).strip()
                continue
            with subprocess.Popen(
                [site / "bin/shotlab", *arguments], stdout=subprocess.PIPE, text=True, **options
            ) as server:
                answer = status(server.stdout.readline().strip())
                server.terminate()
            assert answer == 200
        with pytest.raises(BlockingIOError):
            hub.accept()
    assert len(commands) == 10
    page = (empty / "demo/index.html").read_text()
    assert "12 shots" in page
    assert "3 scenes" in page
    assert all((empty / "demo" / link).exists() for link in re.findall(r'href="(?!data:)([^"]+)"', page))
