"""Video models, against transformers' own outputs."""

import pytest
import torch
import transformers

from shotlab import ShotlabError
from shotlab.features.backbones import IMAGENET, Backbone
from shotlab.features.video_backbones import clip_backbone
from shotlab.features.weights import BackboneSpec, model_folder
from shotlab.formats.demo_sets import write_demo_motions
from shotlab.synthetic.motions import moving_box

TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
KINDS = {
    "videomae": (transformers.VideoMAEConfig, 0),
    "vivit": (transformers.VivitConfig, 1),
    "timesformer": (transformers.TimesformerConfig, 1),
}


def pixels_of(frames):
    mean, spread = torch.tensor(list(IMAGENET.values()))
    return ((frames / 255 - mean) / spread).movedim(-1, 2)


def saved(kind, folder):
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(KINDS[kind][0](image_size=48, num_frames=4, **TINY)).eval()
    model.save_pretrained(folder)
    return model


@torch.no_grad()
def test_the_mean_of_xclips_frames_is_its_video_embedding():
    spec = BackboneSpec.named("xclip")
    frames = torch.from_numpy(moving_box(0, "left", size=(224, 224))[:8])[None]
    features, maps = clip_backbone(spec).embed_clips(frames)
    whole = transformers.AutoModel.from_pretrained(model_folder(spec.source))
    expected = whole.get_video_features(pixels_of(frames)).pooler_output
    torch.testing.assert_close(features.mean(1), expected, atol=1e-3, rtol=1e-3)
    assert maps.shape == (1, 8, 768, 7, 7)


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_each_token_stays_at_its_own_place_and_time(tmp_path, kind):
    """The weights are random, so a token is mostly its own patch."""
    model, backbone = saved(kind, tmp_path), clip_backbone(BackboneSpec(str(tmp_path)))
    plain = torch.full((1, 8, 48, 48, 3), 100, dtype=torch.uint8)
    marked = plain.clone()
    marked[:, 6:, :16, 32:] = 255
    (_, before), (features, after) = backbone.embed_clips(plain), backbone.embed_clips(marked)
    change = (after - before)[0].norm(dim=1)
    assert (change > change.max() / 2).nonzero().tolist() == [[6, 0, 2], [7, 0, 2]]
    tokens = model(pixel_values=pixels_of(marked[:, 4:])).last_hidden_state[:, KINDS[kind][1] :]
    torch.testing.assert_close(features[:, 4:].mean(1), tokens.mean(1), atol=1e-4, rtol=1e-4)
    with pytest.raises(ShotlabError, match="reads 4 frames at once"):
        backbone.embed_clips(plain[:, :6])
    with pytest.raises(ShotlabError, match="is a video model"):
        Backbone(BackboneSpec(str(tmp_path)))


@pytest.mark.parametrize(
    "setting", ["datamodule.views=2", "model.fine_tune=true", "datamodule.frame_order=shuffle"]
)
def test_a_video_model_is_a_classifiers_backbone(train, shotlab, tmp_path, setting):
    saved("videomae", tmp_path / "model")
    write_demo_motions(tmp_path / "set", {"left": 5, "right": 5}, seconds=1)
    model = f"backbone.source={tmp_path}/model", "backbone.size=48", "datamodule.frames=8"
    job = "experiment=trn", f"datamodule.root={tmp_path}/set", "trainer.max_epochs=1"
    assert train(tmp_path / "run", *job, *model, setting)["test/accuracy"] is not None
    assert "left" in shotlab(
        "concepts", tmp_path / "set/left/0.mp4", "--checkpoint", tmp_path / "run/checkpoints/best.ckpt"
    )
