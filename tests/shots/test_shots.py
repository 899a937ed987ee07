import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from references.plain_writer import encode
from references.real_sets import score_shots
from shotlab import detect_shots
from shotlab.nets.transition_net import TransitionNet
from shotlab.nets.transition_numpy import NET_REACH, run_net
from shotlab.shots import detector as shot_detector
from shotlab.shots.boundaries import label_frames
from shotlab.shots.cues import _CORRELATOR, FRAME_CUE_WIDTH, REACH, transition_cues
from shotlab.shots.detector import FrameScorer, ShotNet, shipped_weights
from shotlab.synthetic.clips import demo_shot
from shotlab.video.reader import VideoReader
from tests.support.videos import blend, reel

A, B = demo_shot(1, 72), demo_shot(2, 72)
BLACK = np.zeros_like(A)


def flashed(frames):
    pictures = A.copy()
    pictures[30 : 30 + frames] = 255
    return [pictures]


def fast_pan():
    wide = demo_shot(3, 1, size=(640, 360))[0]
    return [
        np.stack([wide[100:190, left : left + 160] for left in np.clip(np.arange(72) * 14 - 280, 0, 480)])
    ]


CASES = {  # pieces of the video, and the range of frames in which each boundary must lie
    "one frame": ([A[:1]], []),
    "one shot": ([A], []),
    "a still for 10 s": ([A[:1].repeat(240, 0)], []),
    "only black": ([BLACK], []),
    "a flash of one frame": (flashed(1), []),
    "a flash of two frames": (flashed(2), []),
    "a fast pan": (fast_pan(), []),
    "flat colours": ([BLACK + np.uint8(colour) for colour in np.eye(3) * 200], [(72, 72), (144, 144)]),
    "a cut to black and back": ([A, BLACK, B], [(72, 72), (144, 144)]),
    "a flash on black": ([BLACK, BLACK[:2] + 255, BLACK], []),
    "a cut": ([A, B], [(72, 72)]),
    "a cross-fade": ([A[:48], blend(A[48:], B[:24]), B[24:]], [(52, 68)]),
    "a fade through black": ([A[:60], blend(A[60:], 0), blend(BLACK[:12], B[:12]), B[12:]], [(66, 78)]),
    "a fade with a short hold": (
        [A[:60], blend(A[60:], 0), BLACK[:12], blend(BLACK[:12], B[:12]), B[12:]],
        [(72, 84)],
    ),
    "long black between two fades": (
        [A[:60], blend(A[60:], 0), BLACK, blend(BLACK[:12], B[:12]), B[12:]],
        [(60, 72), (144, 156)],
    ),
    "long black at both ends": ([BLACK, blend(BLACK[:12], A[:12]), A[12:60], blend(A[60:], 0), BLACK], []),
    "a fast pan on held frames": ([fast_pan()[0][::2].repeat(2, 0)], []),
    "fades at both ends": ([BLACK[:9], blend(BLACK[:12], A[:12]), A[12:60], blend(A[60:], 0), BLACK[:9]], []),
    "a half-second shot": ([A, demo_shot(3, 12), B], [(72, 72), (84, 84)]),
}


@pytest.mark.parametrize("case", CASES)
def test_boundaries(tmp_path, case):
    pieces, ranges = CASES[case]
    result = detect_shots(encode(tmp_path / "v.mp4", np.concatenate(pieces)))
    starts = [shot.start_frame for shot in result.shots[1:]]
    assert len(starts) == len(ranges)
    assert all(low <= start <= high for start, (low, high) in zip(starts, ranges, strict=True))
    assert result.shots[-1].end_frame == result.frames == sum(map(len, pieces))


@pytest.mark.parametrize("rate", [25, 50, 60, 120])
def test_each_boundary_has_its_kind_and_extent_at_any_frame_rate(tmp_path, rate):
    a, b, c, d = (demo_shot(seed, 4 * rate) for seed in (1, 2, 3, 4))
    half = rate // 2
    pieces = [a[: rate + 1], b[:rate], blend(b[rate : 2 * rate], c[:rate]), c[rate : 2 * rate]]
    pieces += [blend(c[2 * rate :][:half], 0), blend(0 * d[:half], d[:half]), d[half : 2 * rate]]
    cut, dissolve, fade = detect_shots(
        encode(tmp_path / "v.mp4", np.concatenate(pieces), rate=rate)
    ).boundaries
    assert (cut.kind, cut.frame, cut.start_s, cut.end_s) == ("cut", rate + 1, cut.time_s, cut.time_s)
    assert (dissolve.kind, fade.kind) == ("dissolve", "fade")
    assert [dissolve.start_s, dissolve.end_s, fade.start_s, fade.end_s] == pytest.approx(
        [2, 3, 4, 5], abs=0.25
    )
    assert min(cut.score, dissolve.score, fade.score) > 0.9


def test_a_region_and_a_shortest_shot(tmp_path, shotlab):
    left, right = (
        np.concatenate([A[:30], B[:12], demo_shot(3, 30)]),
        np.concatenate([demo_shot(4, 55), A[:17]]),
    )
    video = encode(tmp_path / "v.mp4", np.concatenate([left, right], axis=2))

    def frames(*options):
        return [
            each["frame"] for each in json.loads(shotlab("shots", video, "--json", *options))["boundaries"]
        ]

    assert frames("--region", "0,0,0.5,1") == [30, 42]
    assert frames("--region", "0.5,0,1,1") == [55]
    assert frames("--region", "0,0,0.5,1", "--shortest", 0.5) == [30, 42]
    assert frames("--region", "0,0,0.5,1", "--shortest", 1) in ([30], [42])
    assert frames("--shortest", 9) == []
    for option in ("--region=0,0,640,360", "--region=left", "--sensitivity=1", "--shortest=-1"):
        assert shotlab("shots", video, option, refused=True)


def test_a_higher_sensitivity_takes_weaker_boundaries():
    scores = [(0.0, 0.0, False)] * 40
    scores[10], scores[20], scores[30] = (0.3, 0, False), (0.6, 0, False), (0.9, 0, False)
    found = [
        [label.after.start for label in label_frames(scores, each) if label.after] for each in (0.2, 0.5, 0.8)
    ]
    assert found == [[30], [20, 30], [10, 20, 30]]


def test_a_checkpoint_of_fewer_cues_still_runs(tmp_path):
    stored = Path(__file__).parents[1] / "stored/format-1/shots.ckpt"
    assert detect_shots(encode(tmp_path / "v.mp4", A), stored).frames == 72


def test_times_are_those_that_a_player_shows(tmp_path):
    times_s = 10 + np.concatenate([np.arange(36) / 10, 3.6 + np.arange(36) / 30])
    first, second = detect_shots(encode(tmp_path / "v.mp4", reel(1, 2), times_s=times_s)).shots
    assert (first.start_s, first.end_s, second.start_s, second.start_frame) == pytest.approx(
        (0, 3.6, 3.6, 36)
    )


def test_numpy_runs_the_net_as_torch_does():
    net, cues = TransitionNet({"cues": [FRAME_CUE_WIDTH]}), torch.randn(90, FRAME_CUE_WIDTH)
    net.load_state_dict({name: torch.from_numpy(value) for name, value in shipped_weights().items()})
    expected = net(cues[None] / 4)[0].sigmoid().detach()
    np.testing.assert_allclose(run_net(shipped_weights(), cues.numpy() / 4), expected, atol=1e-4)


@pytest.mark.parametrize("block", [7, 96])
def test_streaming_equals_scoring_the_whole_video(monkeypatch, block):
    monkeypatch.setattr(shot_detector, "FRAMES_AT_ONCE", block)
    thumbnails = reel(1, 2, 3, frames=50)[:, ::5, ::5]
    padded = np.pad(thumbnails, [(REACH + NET_REACH,) * 2, (0, 0), (0, 0), (0, 0)], mode="edge")
    scorer = FrameScorer(ShotNet.shipped())
    streamed = np.array([score for each in thumbnails for score in scorer.add(each)] + scorer.finish())[:, :2]
    np.testing.assert_allclose(streamed, run_net(shipped_weights(), transition_cues(padded)), atol=5e-3)


LEVEL = st.sampled_from([0.0, 0.0, 0.0, 0.0, 0.0, 0.6, 1.0])


@given(st.lists(st.tuples(LEVEL, LEVEL, st.booleans()), min_size=20, max_size=80))
def test_any_scores_give_rising_starts_and_a_held_frame_in_every_shot(scores):
    labels = label_frames(scores)
    starts = [label.after.start for label in labels if label.after]
    assert len(labels) == len(scores)
    assert starts == sorted(set(starts) - {0})
    for first, end in zip([0, *starts], [*starts, len(scores)], strict=True):
        assert not starts or any(labels[index].clean for index in range(first, end) if index % 3 == 0)


def test_the_cache_follows_content_and_mends_itself(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SHOTLAB_CACHE", str(tmp_path / "cache"))
    first = detect_shots(encode(tmp_path / "v.mp4", reel(1, 2)))
    with monkeypatch.context() as patch:
        patch.setattr(VideoReader, "decode", pytest.fail)
        assert detect_shots((tmp_path / "v.mp4").rename(tmp_path / "moved.mp4")).shots == first.shots
    for entry in (tmp_path / "cache").glob("*/*/*.npz"):
        entry.write_bytes(entry.read_bytes().replace(b"JFIF", b"oops"))
    assert detect_shots(tmp_path / "moved.mp4").thumbnails == first.thumbnails
    assert "is damaged" in capsys.readouterr().err
    assert len(detect_shots(encode(tmp_path / "moved.mp4", reel(1, 2, 3))).shots) == 3


@pytest.mark.parametrize("down", [-6, 0, 2])
@pytest.mark.parametrize("across", [-3, 0, 10])
def test_shifted_products_equal_brute_force(down, across):
    one, other = np.random.default_rng(0).standard_normal((2, 1, 18, 32), np.float32)
    moved = ndimage.shift(other[0], (down, across), order=0)
    products = _CORRELATOR.products(_CORRELATOR.spectra(one), _CORRELATOR.spectra(other))
    assert products[0, 6 + down, 10 + across] == pytest.approx((one[0] * moved).sum(), abs=1e-3)


def test_shots_imports_no_torch(tmp_path):
    video = encode(tmp_path / "v.mp4", reel(4, 5))
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from shotlab.cli.app import main; main()",
        "shots",
        video,
    ]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "av" in imported
    assert "torch" not in imported


def test_the_experiment_gives_weights_that_the_detector_runs(train, tmp_path):
    settings = (
        "datamodule.root=demo",
        "datamodule.reels=5",
        "datamodule.batch_size=1",
        "trainer.max_epochs=15",
    )
    train(tmp_path, "experiment=shots", *settings)
    assert set(np.load(tmp_path / "test/shot_detector.npz")) == set(shipped_weights())
    found = detect_shots(encode(tmp_path / "v.mp4", reel(4, 5, 6)), tmp_path / "checkpoints/best.ckpt")
    assert [shot.start_frame for shot in found.shots] == [0, 36, 72]


def test_accuracy_on_real_reels(data):
    scores = score_shots(data / "shots")
    assert scores["F1"] >= 0.98
    assert scores["recall_cuts"] >= 0.99
    assert scores["recall_gradual"] >= 0.96


def test_reported_cases(data):
    assert (
        score_shots(data / "reported/shots", names=["slides.mp4", "black_gap.mp4", "on_twos.mp4"])["F1"] == 1
    )
    assert score_shots(data / "reported/shots", names=["jump_cuts.mp4"])["F1"] >= 0.8


@pytest.mark.thorough
def test_accuracy_on_footage_as_it_was_edited(data):
    assert score_shots(data / "edited")["F1"] >= 0.95


def test_stage_light_and_zooms_end_no_shot(data):
    assert score_shots(data / "edited", names=["concert.mp4", "game_promo.mp4"])["F1"] >= 0.97
