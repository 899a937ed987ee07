from fnmatch import fnmatch

import pytest

from shotlab import ShotlabError
from shotlab.core.files import write_bytes
from shotlab.features.weights import model_folder


def test_a_download_that_broke_off_is_taken_up_again(tmp_path, monkeypatch):
    folder, left = (
        tmp_path / "commit",
        ["tokenizer.model", "model-1-of-2.safetensors", "model-2-of-2.safetensors"],
    )
    write_bytes(folder / "config.json", b"{}")

    def one_file_at_a_time(name, revision, allow_patterns):
        assert revision == folder.name
        for file in [file for file in left if any(fnmatch(file, pattern) for pattern in allow_patterns)]:
            (folder / file).touch()
            left.remove(file)
            raise ConnectionError

    for function in ("hf_hub_download", "try_to_load_from_cache"):
        monkeypatch.setattr(f"huggingface_hub.{function}", lambda *_: str(folder / "config.json"))
    monkeypatch.setattr("huggingface_hub.snapshot_download", one_file_at_a_time)
    for _ in range(3):
        with pytest.raises(ShotlabError, match="cannot be downloaded"):
            model_folder("broken/off")
    assert (model_folder("broken/off"), left) == (folder, [])
