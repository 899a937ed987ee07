"""The frames that a clip classifier is given: their moments, their detail, their order and their augmentation."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torchvision.transforms import v2

from shotlab.datamodules import loaders
from shotlab.datamodules.augmentation import CropAndLight, EachClip, augmented
from shotlab.datamodules.vcdb_segments import VCDBSegments
from shotlab.features.clips import ClipExtractor
from shotlab.features.stored_clips import CompressedClips, RawClips
from shotlab.features.weights import BackboneSpec
from shotlab.formats.demo_sets import write_demo_motions
from shotlab.synthetic.motions import moving_box
from shotlab.video.borders import without_idle_borders
from shotlab.video.footage import VideoFootage
from shotlab.video.source import Video
from shotlab.video.writer import write_video

SOURCE = BackboneSpec.named(None).source


def decoded(path, spans_s, size=32, **settings):
    extractor = ClipExtractor(BackboneSpec(SOURCE, size), **settings)
    return np.stack(list(extractor.decode(extractor.source_of(VideoFootage.of(Video.at(path))), spans_s)))


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    """One second, in which frame n has the level 4n."""
    frames = np.broadcast_to(4 * np.arange(60, dtype=np.uint8)[:, None, None, None], (60, 48, 64, 3))
    return write_video(tmp_path_factory.mktemp("counter") / "v.mp4", frames.copy(), 60, crf="0")


def shown(clips):
    return (clips.mean((2, 3, 4)) / 4).round().tolist()


def test_frames_are_as_frequent_as_asked_and_each_view_has_its_own(counter):
    assert shown(decoded(counter, [(0, 1)], frames=60)) == [list(range(60))]
    assert shown(decoded(counter, [(0, 0.3), (0.5, 0.8)], frames=3, views=2)) == [
        [1, 7, 13, 4, 10, 16],
        [31, 37, 43, 34, 40, 46],
    ]
    assert shown(decoded(counter, [(0.9, 1.3)], frames=4)) == [[57] * 4]  # three moments lie past the end


def test_frames_are_as_large_as_asked(tmp_path):
    stripes = np.zeros((8, 448, 448, 3), np.uint8)
    stripes[:, :, np.arange(448) % 6 < 3] = 255  # finer than 128 pixels can hold
    video = write_video(tmp_path / "v.mp4", stripes, 8)
    sharp, small = (decoded(video, [(0, 1)], 224, frames=2, small_proxy=each) for each in (False, True))
    assert sharp.shape == (1, 2, 224, 224, 3)
    assert sharp.std() > 60 > 1.5 * small.std()


@pytest.mark.parametrize(("ground", "ink"), [(0, 255), (235, 60)])
def test_bars_are_cut_but_not_a_plain_ground_on_which_things_happen(ground, ink):
    framed = np.full((30, 160, 200, 3), ground, np.uint8)
    framed[:, 32:128, 36:164] = moving_box(0, "left") // 2 + 60
    assert without_idle_borders(framed).shape[1:3] == pytest.approx((96, 128), abs=3)
    framed[:] = framed[0]
    for number, frame in enumerate(framed):
        frame[8:18, 5 * number : 5 * number + 10] = ink
    assert without_idle_borders(framed).shape == framed.shape


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    write_demo_motions(folder := tmp_path_factory.mktemp("motions"), {"left": 5, "right": 5}, seconds=1)
    return folder


def loaded(root, **settings):
    (data := VCDBSegments(root, {"source": SOURCE, "size": 64}, frames=8, longest_s=0.5, **settings)).load()
    return data


def test_a_set_that_would_fill_the_cache_is_compressed_but_for_its_test(root, monkeypatch):
    raw = loaded(root, fine_tune=True)
    monkeypatch.setattr("shotlab.datamodules.vcdb_segments.size_limit", lambda: 1e6)
    large = loaded(root, fine_tune=True)
    kinds = [[type(data.parts[split][0].item.frames) for split in ("train", "test")] for data in (raw, large)]
    assert kinds == [[RawClips, RawClips], [CompressedClips, RawClips]]
    exact, compressed = (data.train_dataloader().dataset[1]["frames"].astype(int) for data in (raw, large))
    errors = np.abs(compressed[:, None] - exact).mean((2, 3, 4))
    assert errors.argmin(1).tolist() == list(range(8))
    assert errors.diagonal().max() < 8


def test_ablations_reorder_every_input_alike(root):
    def first(order, split):
        return getattr(loaded(root, fine_tune=True, frame_order=order), f"{split}_dataloader")().dataset[0]

    def order_of(order, split):
        plain, item = first("forward", split), first(order, split)
        numbers = np.abs(item["frames"][:, None] - plain["frames"].astype(int)).sum((2, 3, 4)).argmin(1)
        for name in ("features", "maps", "thumbnails"):
            np.testing.assert_allclose(item[name], plain[name][numbers], atol=1e-2)
        return numbers.tolist()

    forward = list(range(8))
    assert (order_of("reverse", "train"), order_of("reverse", "test")) == (forward, forward[::-1])
    for split in ("train", "test"):
        assert order_of("shuffle", split) != forward == sorted(order_of("shuffle", split))


def test_only_the_test_has_several_views(root):
    data = loaded(root, views=3)
    lengths = [len(each.dataset[0]["features"]) for each in (data.val_dataloader(), data.test_dataloader())]
    assert (lengths, data.spec.shapes["features"][0]) == ([8, 24], 8)


def travel(clips):
    """(clips, 2): how far the brightest place moves right and down, from the first frame to the last."""
    light = clips[:, [0, -1]].float().mean(-1)
    bright = light > light.mean((2, 3), keepdim=True) + 30
    centres = [(bright.sum(axis) * torch.arange(64)).sum(2) / bright.sum((2, 3)) for axis in (2, 3)]
    return torch.stack(centres, 2).diff(dim=1)[:, 0]


@pytest.fixture
def boxes():
    """Many times one clip, in which a box moves right."""
    torch.manual_seed(0)
    clips = torch.full((40, 4, 64, 64, 3), 60, dtype=torch.uint8)
    for number in range(4):
        clips[:, number, 28:36, 16 + 8 * number : 24 + 8 * number] = 200
    return clips


def test_the_default_augmentation_differs_by_clip_and_keeps_directions(boxes):
    edited = augmented(boxes, CropAndLight())
    assert (edited.shape, edited.dtype, len(edited.unique(dim=0))) == (boxes.shape, torch.uint8, 40)
    assert travel(edited)[:, 0].min() > 20 and travel(edited)[:, 1].abs().max() < 1
    assert (edited[:, :, 0, 0].diff(dim=1) == 0).all()  # one light for all of a clip's frames
    assert 10 < (travel(augmented(boxes, CropAndLight(mirror=0.5)))[:, 0] < 0).sum() < 30


def test_torchvisions_transforms_are_drawn_for_each_clip_and_may_give_floats(boxes):
    edited = augmented(boxes, EachClip([v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32, scale=True)]))
    is_mirrored = travel(edited)[:, 0] < 0
    assert 10 < is_mirrored.sum() < 30
    assert torch.equal(edited[~is_mirrored], boxes[~is_mirrored])


@pytest.mark.parametrize(
    ("device", "cores", "ranks", "shared_mb", "expected"),
    [
        ("cpu", 64, 1, 9999, 0),
        ("cuda", 16, 1, 9999, 8),
        ("cuda", 16, 4, 9999, 3),
        ("cuda", 2, 4, 9999, 0),
        ("cuda", 16, 1, 64, 0),  # Docker's default, in which workers would crash
    ],
)
def test_workers_follow_the_machine(monkeypatch, device, cores, ranks, shared_mb, expected):
    monkeypatch.setattr(loaders, "CORES", cores)
    monkeypatch.setattr(loaders.os, "cpu_count", lambda: cores)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=shared_mb * 2**20))
    assert loaders.workers_for(torch.device(device), ranks) == expected
