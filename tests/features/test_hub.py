"""Downloads, from a stand-in for the hub that fills a real cache folder."""

import json
from pathlib import Path

import pytest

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
