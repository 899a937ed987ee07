import shutil

import numpy as np
import pytest
import timm
import torch
import transformers
from timm.models._hub import save_for_hf

from references.plain_writer import encode
from shotlab import ShotlabError, detect_scenes
from shotlab.features.backbones import IMAGENET
from shotlab.features.runners import embed
from shotlab.features.weights import BackboneSpec, model_folder
from shotlab.synthetic.clips import demo_shot
from tests.support.videos import reel


@pytest.mark.parametrize(("name", "width"), [("mobilenet", 960), ("resnet18", 512), ("dinov2", 384)])
def test_backbones_embed_as_their_own_libraries_do(name, width):
    spec, pictures = BackboneSpec.named(name), demo_shot(0, 2, size=(112, 112))
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    pixels = ((torch.from_numpy(pictures) / 255 - mean) / spread).permute(0, 3, 1, 2)
    folder = model_folder(spec.source)
    with torch.no_grad():
        if name == "dinov2":
            expected = transformers.AutoModel.from_pretrained(folder)(pixels).last_hidden_state[:, 1:].mean(1)
        else:
            expected = (
                timm.create_model(f"local-dir:{folder}", pretrained=True)
                .eval()
                .forward_features(pixels)
                .mean((2, 3))
            )
    assert expected.shape == (2, width)
    tolerance = 0.1 if torch.cuda.is_available() else 1e-3  # half precision on a GPU
    np.testing.assert_allclose(embed(spec.source, pictures), expected, atol=tolerance)


def saved_timm(name, folder):
    """The model with random weights, saved in half precision, and its own embedding of square pictures."""
    model = timm.create_model(name).half().eval()
    save_for_hf(model, folder, safe_serialization=True)
    model, settings = model.float(), model.pretrained_cfg
    pooled = {"vit": lambda tokens: tokens[:, 1:].mean(1), "swi": lambda maps: maps.mean((1, 2))}
    pool = pooled.get(name[:3], lambda maps: maps.mean((2, 3)))
    return lambda pixels: pool(model.forward_features(pixels)), (settings["mean"], settings["std"])


def saved_transformer(name, folder):
    config = {
        "Swin": lambda: transformers.SwinConfig(embed_dim=24, depths=[1, 2, 1, 1]),
        "ViT": lambda: transformers.ViTConfig(hidden_size=48, num_hidden_layers=4, intermediate_size=48),
    }[name]()
    model = transformers.AutoModel.from_config(config).to(torch.bfloat16).eval()
    model.save_pretrained(folder)
    model, first_patch = model.float(), int(name == "ViT")
    return lambda pixels: model(pixels).last_hidden_state[:, first_patch:].mean(1), IMAGENET.values()


@pytest.mark.parametrize(
    "name", ["vit_tiny_patch16_224", "swin_tiny_patch4_window7_224", "inception_v3", "Swin", "ViT"]
)
def test_other_architectures_in_half_precision_take_every_size_that_we_use(tmp_path, name):
    reference, statistics = (saved_timm if name.islower() else saved_transformer)(name, tmp_path)
    mean, spread = torch.tensor(list(statistics))
    shapes = [embed(str(tmp_path), demo_shot(0, 1, size=size)).shape for size in ((168, 112), (56, 112))]
    pictures = demo_shot(0, 2, size=(224, 224))
    with torch.no_grad():
        expected = reference(((torch.from_numpy(pictures) / 255 - mean) / spread).permute(0, 3, 1, 2))
    assert shapes == [(1, expected.shape[1])] * 2
    tolerance = (0.1 if torch.cuda.is_available() else 1e-3) * float(expected.abs().max())
    np.testing.assert_allclose(embed(str(tmp_path), pictures), expected, atol=tolerance)


@pytest.mark.parametrize("name", ["mobilenet", "dinov2"])
def test_a_backbone_with_missing_weights_is_refused(tmp_path, name):
    from safetensors.numpy import load_file, save_file

    folder = model_folder(BackboneSpec.named(name).source)
    shutil.copyfile(folder / "config.json", tmp_path / "config.json")
    video = encode(tmp_path / "v.mp4", reel(1))
    with pytest.raises(ShotlabError, match="safetensors weights"):
        detect_scenes(video, backbone=str(tmp_path))
    save_file(
        dict(list(load_file(folder / "model.safetensors").items())[:20]), tmp_path / "model.safetensors"
    )
    with pytest.raises(ShotlabError, match="cannot be loaded"):
        detect_scenes(video, backbone=str(tmp_path))
