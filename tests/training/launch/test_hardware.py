"""What a GPU would meet, as far as a CPU can show it."""

import pytest
import torch
from lightning import Trainer
from lightning.pytorch.plugins import MixedPrecision
from omegaconf import OmegaConf

from shotlab.datamodules.multisensor import Multisensor
from shotlab.features.backbones import Backbone
from shotlab.features.weights import BackboneSpec
from shotlab.lightning_modules.concepts import SVMTask
from shotlab.lightning_modules.scenes import SceneTask
from shotlab.training.launch import hardware
from tests.support.runs import SCENES


@pytest.mark.parametrize("name", ["mobilenet", "resnet18"])
def test_synchronised_batch_norms_compute_what_the_plain_ones_did(name):
    backbone = Backbone(BackboneSpec.named(name)).train()
    pictures = torch.rand(4, 3, 64, 64, generator=torch.Generator().manual_seed(0)) * 255
    norms = sum(isinstance(layer, torch.nn.BatchNorm2d) for layer in backbone.modules())
    with torch.no_grad():
        expected = backbone.eval()(pictures)
        (plugin,) = hardware.plugins_for(OmegaConf.create({"accelerator": "gpu", "sync_batchnorm": True}))
        wrapped = plugin.apply(backbone.train())
        assert sum(isinstance(layer, torch.nn.SyncBatchNorm) for layer in wrapped.modules()) == norms > 0
        torch.testing.assert_close(wrapped.eval()(pictures), expected)
        torch.testing.assert_close(plugin.revert(wrapped)(pictures), expected)


@pytest.mark.filterwarnings("ignore")  # Lightning's advice, which `fit` keeps from users
def test_svms_are_fitted_under_a_gradient_scaler():
    spec = (data := Multisensor("demo", vars(BackboneSpec.named(None)), shared_folds=False)).load()
    task = SVMTask(spec, {"_target_": "shotlab.nets.concept_nets.ConceptSVMs", "normalize": True})
    scaled = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu"))
    Trainer(accelerator="cpu", plugins=[scaled], max_epochs=1, barebones=True).fit(task, data)
    assert task.net.coefficients.any()


@pytest.mark.parametrize(("has_bfloat16", "precision"), [(True, "bf16-mixed"), (False, "16-mixed")])
def test_a_rank_takes_its_own_gpu_in_the_precision_that_it_has(monkeypatch, has_bfloat16, precision):
    taken = []
    monkeypatch.setattr(hardware, "gpu_fault", lambda name: None)
    monkeypatch.setattr(hardware, "has_bfloat16", lambda name: has_bfloat16)
    monkeypatch.setattr(hardware, "prefer_gpu", taken.append)
    monkeypatch.setattr(torch.cuda, "set_device", taken.append)
    trainer = OmegaConf.create({"accelerator": "gpu", "devices": [2, 5], "precision": "mixed"})
    hardware.take_device(trainer, local_rank=1)
    assert (taken, trainer.precision) == ([5, 5], precision)


def test_a_gpu_that_is_out_of_memory_gives_one_line(train, tmp_path, monkeypatch, capsys):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")

    monkeypatch.setattr(SceneTask, "training_step", fail)
    with pytest.raises(SystemExit, match="1"):
        train(tmp_path, *SCENES)
    assert capsys.readouterr().err.startswith("error: The GPU is out of memory.")
