import numpy as np
import pytest
import torch

from shotlab.features import devices, runners
from shotlab.features.clips import read_clip
from shotlab.features.networks import BATCHES_WORTH_A_PLAN, TorchRunner
from shotlab.features.stored_clips import CompressedClips
from shotlab.features.weights import BackboneSpec
from shotlab.synthetic.collage import collage
from tests.support.libraries import clip, save


@pytest.fixture
def unsupported_gpu(monkeypatch):
    """torch offers it, but has no kernels for it."""
    monkeypatch.setenv(devices.SETTING, "auto")
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    monkeypatch.setattr(devices, "gpu_fault", lambda name: "no kernel image is available.")
    monkeypatch.setattr(devices, "_gpu_or_cpu", devices._gpu_or_cpu.__wrapped__)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)


def test_an_unsupported_gpu_is_passed_over(unsupported_gpu, capsys):
    assert devices.device_name() == "cpu"
    assert "no kernel image" in capsys.readouterr().err


def test_a_chosen_device_is_used_or_refused(unsupported_gpu, shotlab, tmp_path, monkeypatch):
    monkeypatch.setattr(runners, "_load", runners._load.__wrapped__)
    index = "index", *save(tmp_path, a=clip(77, 2)), "--library", tmp_path / "library"
    assert "cuda:1 cannot be used" in shotlab("--device", "cuda:1", *index, refused=True)
    assert "no device 'tpu'" in shotlab("--device", "tpu", *index, refused=True)
    shotlab("--device", "CPU", *index)


def test_a_batch_that_does_not_fit_is_halved():
    runner = TorchRunner("pooling", BackboneSpec.named(None).source, "cpu")
    pictures = np.random.default_rng(0).integers(256, size=(11, 64, 64, 3), dtype=np.uint8)
    expected = runner.run_batch(pictures)

    def room_for_three(module, inputs):
        if len(inputs[0]) > 3:
            raise torch.OutOfMemoryError

    runner.network.register_forward_pre_hook(room_for_three)
    for output, values in zip(runner.run_batch(pictures), expected, strict=True):
        np.testing.assert_allclose(output, values, atol=1e-4)
    assert runner.batch_size <= 3


def test_the_device_is_started_before_decord_is_imported(monkeypatch):
    calls = []
    monkeypatch.setattr("shotlab.features.devices.device_name", lambda: calls.append("device"))
    for module in ("video.proxies", "features.stored_clips"):
        monkeypatch.setattr(f"shotlab.{module}.read_proxy", lambda *_: calls.append("decord") or clip(1, 1))
    read_clip("proxy", 0, 1, 2, (32, 32))
    CompressedClips("proxy", 2)[0]
    assert calls == ["device", "decord"] * 2


@pytest.mark.gpu
def test_both_kinds_of_gpu_kernel_give_the_cpus_features():
    source = BackboneSpec.named(None).source
    pictures = np.stack([collage(np.random.default_rng(0), 96, 64)] * 2)
    expected = TorchRunner("pooling", source, "cpu").run_batch(pictures)[1]
    runner = TorchRunner("pooling", source, "cuda")
    for _ in range(BATCHES_WORTH_A_PLAN + 2):
        maxima = runner.run_batch(pictures)[1]
        assert np.vdot(maxima, expected) / np.linalg.norm(maxima) / np.linalg.norm(expected) > 0.999
    assert torch.backends.cudnn.enabled
