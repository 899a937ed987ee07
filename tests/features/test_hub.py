"""Downloads, from a stand-in for the hub that fills a real cache folder."""

import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from shotlab import ShotlabError
from shotlab.core.files import write_bytes
from shotlab.features import weights
from shotlab.features.hub import REVISIONS, hub_folder
from shotlab.features.runners import default_models
from shotlab.features.weights import BackboneSpec

OLD, NEW = "a" * 40, "b" * 40
FILES = ["config.json", "preprocessor_config.json", "model-1-of-2.safetensors", "model-2-of-2.safetensors"]
FILES += ["model.safetensors.index.json", "tokenizer_config.json", "spiece.model", "pytorch_model.bin"]


class Hub:
    def __init__(self, cache):
        self.cache, self.main, self.fetched, self.may_fetch = cache, OLD, [], 99

    def download(self, name, file, revision):
        repository = self.cache / f"models--{name.replace('/', '--')}"
        commit = self.main if revision == "main" else revision
        if not (path := repository / "snapshots" / commit / file).exists():
            if len(self.fetched) >= self.may_fetch:
                raise ConnectionError
            self.fetched.append(file)
            write_bytes(path, json.dumps({"text_config": commit}).encode())
        if revision == "main":
            write_bytes(repository / "refs/main", commit.encode())
        return str(path)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path / "first machine")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub.cache))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", hub.download)
    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda name, revision: FILES)
    for memoised in ("_find_folder", "weights_digest"):
        monkeypatch.setattr(weights, memoised, getattr(weights, memoised).__wrapped__)
    return hub


def test_a_download_that_broke_off_is_taken_up_again(hub):
    for hub.may_fetch in range(len(FILES) - 1):
        with pytest.raises(ShotlabError, match="cannot be downloaded"):
            hub_folder("some/model")
    hub.may_fetch = 99
    assert {path.name for path in hub_folder("some/model").iterdir()} == set(FILES[:-1])


@pytest.mark.parametrize("missing", FILES[1:-1])
def test_a_cache_that_another_program_partly_filled_is_completed(hub, missing):
    for file in set(FILES) - {missing}:
        hub.download("some/model", file, "main")
    assert (hub_folder("some/model") / missing).exists()


def test_the_default_models_come_from_fixed_revisions(hub):
    for source in default_models().values():
        assert hub_folder(source).name == REVISIONS[source]


def test_a_record_finds_its_weights_after_a_change_upstream(hub, tmp_path, monkeypatch):
    record = BackboneSpec("some/model").record()
    hub.main, hub.cache = NEW, tmp_path / "second machine"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub.cache))
    assert BackboneSpec("some/model").record()["weights"] != record["weights"]
    assert BackboneSpec.from_record(record, Path("library")).record()["weights"] == record["weights"]


@pytest.mark.parametrize(
    ("tokenizer", "needed"), [("GemmaTokenizer", "tokenizer.json"), ("SiglipTokenizer", "spiece.model")]
)
def test_a_cache_that_transformers_filled_needs_no_network(hub, tokenizer, needed):
    for file in set(FILES[:-2]) | {needed}:
        folder = Path(hub.download("some/model", file, "main")).parent
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": tokenizer}))
    hub.may_fetch = 0
    assert hub_folder("some/model") == folder


class Refusing(BaseHTTPRequestHandler):
    """Answers as the hub does for the cause that a model is named after."""

    def do_HEAD(self):
        code = self.path.split("/")[2]
        self.send_response(401 if code == "GatedRepo" else 404)
        self.send_header("X-Error-Code", code)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("name", "offline", "expected"),
    [
        ("GatedRepo", False, "It is gated"),
        ("RepoNotFound", False, "no such model"),
        ("RevisionNotFound@v9", False, "no revision v9"),
        ("EntryNotFound", False, "no config.json"),
        ("RepoNotFound", True, "HF_HUB_OFFLINE is set"),
    ],
)
def test_each_cause_of_a_failed_download_gets_its_own_advice(tmp_path, monkeypatch, name, offline, expected):
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr("huggingface_hub.hf_hub_download", partial(hf_hub_download, endpoint=address))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", offline)
        try:
            with pytest.raises(ShotlabError, match=expected):
                hub_folder(f"some/{name}")
        finally:
            server.shutdown()
