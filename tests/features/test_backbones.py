import shutil

import numpy as np
import pytest

from shotlab import ShotlabError, detect_scenes
from shotlab.features.runners import embed
from shotlab.features.weights import BackboneSpec, model_folder
from shotlab.synthetic.clips import demo_shot
from tests.support.videos import encode, reel


@pytest.mark.parametrize(("name", "width"), [("mobilenet", 960), ("resnet18", 512), ("dinov2", 384)])
def test_backbones_embed_as_their_own_libraries_do(name, width):
    import timm
    import torch
    from transformers import AutoModel

    spec, pictures = BackboneSpec.named(name), demo_shot(0, 2, size=(112, 112))
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    pixels = ((torch.from_numpy(pictures) / 255 - mean) / spread).permute(0, 3, 1, 2)
    folder = model_folder(spec.source)
    with torch.no_grad():
        if name == "dinov2":
            expected = AutoModel.from_pretrained(folder)(pixels).last_hidden_state[:, 1:].mean(1)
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
