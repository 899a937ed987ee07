"""The package as users install it. Its dependencies come from the environment that runs the tests."""

import glob
import json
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
from typer.main import get_command

from shotlab.cli.app import app
from shotlab.features.weights import (
    DEFAULT_DETECTOR,
    DEFAULT_TEXT_MODEL,
    DINO_MODEL,
    BackboneSpec,
    model_folder,
)
from shotlab.formats.demo_sets import write_demo_copies
from tests.support.http import status
from tests.support.wandb_runs import offline_runs
from tests.support.wandb_server import KEY, wandb_server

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


def readme_commands():
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)
    lines = [shlex.split(line, comments=True) for line in "".join(blocks).splitlines()]
    assert all(
        " ".join(line) in (REPOSITORY / ".ci/run").read_text() for line in lines if line[0] != "shotlab"
    )
    return [line[1:] for line in lines if line[0] == "shotlab"]


# With the README's, these are all the commands. They use what its `shotlab demo` made.
FURTHER = [
    "shots demo/videos/film.mp4",
    "scenes demo/videos --out all.csv",
    "videos --library library",
    "templates --library library",
    "status --library library",
    "verify --library library",
    "check demo/videos --library library",
    "find --library library --video demo/videos/clip.mp4",
    "find --library library --text shapes --min-score 0",
    "review --library library --export decisions.csv",
    "concepts demo/concepts/with.mp4 --checkpoint demo/concepts/run/checkpoints/best.ckpt",
    "extract concepts demo/concepts/videos --labels demo/concepts/labels.csv --out concepts",
    "extract scenes demo/videos --labels scenes.csv --out scenes --modalities place,colour,audio",
    "index vcdb --library vcdb-library",
    "score --library vcdb-library --vcdb vcdb",
    "remove vcdb --library vcdb-library",
    "dashboard --entity team",
]


def test_every_command_runs_in_an_empty_folder_offline(wheel, tmp_path):
    for source in (BackboneSpec.named(None).source, DEFAULT_DETECTOR, DINO_MODEL, DEFAULT_TEXT_MODEL):
        model_folder(source)
    site, empty = tmp_path / "site", tmp_path / "empty"
    install(wheel, site)
    write_demo_copies(empty / "vcdb", topics=2, copies=2)
    (empty / "scenes.csv").write_text("video,start_s\nfilm,6\nclip,0\nunrelated,0\n")
    commands = readme_commands() + [line.split() for line in FURTHER]
    assert {arguments[0] for arguments in commands} == set(get_command(app).commands)
    # The socket stands in for the hub, and must get no call.
    with socket.create_server(("127.0.0.1", 0)) as hub, wandb_server() as wandb:
        hub.setblocking(False)
        settings = {"PYTHONPATH": str(site), "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}"}
        settings |= {"WANDB_BASE_URL": wandb.url, "WANDB_API_KEY": KEY, "WANDB_MODE": "online"}
        options = {"cwd": empty, "env": os.environ | settings | {"WANDB_CONFIG_DIR": str(tmp_path)}}
        assert str(site) in run(sys.executable, "-c", "import shotlab.conf as c; print(c)", **options)
        for arguments in commands:
            command = site / "bin/shotlab", *arguments
            if "--export" in arguments:
                run(*command, timeout=600, **options)
                assert (empty / arguments[-1]).is_file()
            elif arguments[0] == "review":
                with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
                    answer = status(server.stdout.readline().strip())
                    server.terminate()
                assert answer == 200
            else:
                printed = run(*command, timeout=600, **options)
                assert printed.strip()
                assert arguments[0] != "train" or "DEMO" in printed
        with pytest.raises(BlockingIOError):
            hub.accept()
    assert len(readme_commands()) == 10
    assert "| lgss_small | 3 |" in (empty / "results.md").read_text()
    (view,) = wandb.views.values()
    assert "test/mAP" in view["spec"]
    page = (empty / "demo/index.html").read_text()
    assert "12 shots" in page
    assert "3 scenes" in page
    assert all((empty / "demo" / link).exists() for link in re.findall(r'href="(?!data:)([^"]+)"', page))


def test_the_example_project_runs_beside_the_wheel_as_the_manual_says(wheel, tmp_path):
    site, project = tmp_path / "site", tmp_path / "project"
    shutil.copytree(REPOSITORY / "examples/scene_transformer", project)
    install(wheel, site)
    install(shutil.copytree(project, tmp_path / "build"), site)
    (project / "scene_transformer.py").unlink()  # only the installed one can be found
    manual = (REPOSITORY / "docs/own-models.md").read_text().partition("\n## ")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)).replace("\\\n", "")
    commands = [line for text in script.splitlines() if (line := shlex.split(text, comments=True))]
    assert [line[0] for line in commands] == ["cd", "pip", "python", "shotlab", "shotlab", "shotlab"]
    for program, *arguments in commands[2:]:
        expanded = [each for word in arguments for each in glob.glob(word, root_dir=project) or [word]]  # noqa: PTH207
        program = sys.executable if program == "python" else site / "bin" / program
        printed = run(program, *expanded, cwd=project, env=os.environ | {"PYTHONPATH": str(site)})
    assert len(offline_runs(project)) == 4
    rows = [line.split(" & ") for line in (project / "results.tex").read_text().splitlines() if " & " in line]
    mean_ap = {row[0]: float(row[2].split("$")[1]) for row in rows[1:] if row[2]}
    assert min(mean_ap["transformer"], mean_ap["scenes"]) > mean_ap["chance"] + 0.5
    true_s = {float(line) for line in (project / "films/test/film9.txt").read_text().split()}
    found_s = {round(scene["start_s"], 2) for scene in json.loads(printed)["scenes"][1:]}
    assert len(true_s & found_s) >= 3
    assert len(found_s - true_s) <= 1
