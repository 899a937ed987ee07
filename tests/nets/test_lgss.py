import pytest
import torch

from references.literal_bnet import LiteralBNet
from shotlab.nets.bnet import BNet
from shotlab.nets.lgss import LGSS

SHAPES = {"place": [24], "cast": [8], "action": [8], "audio": [257, 90]}


@pytest.mark.parametrize("light", [False, True])
@pytest.mark.parametrize("width", [7, 512, 2048])
def test_bnet_equals_the_literal_one(width, light):
    torch.manual_seed(width)
    ours, literal = BNet(width, light=light), LiteralBNet(width, light=light).double()
    literal.load_state_dict(ours.state_dict())
    shots = torch.randn(2, 7, width)
    shots[1, :4] = 0  # shots with nobody in them
    target = torch.randn(2, 4, ours.out_width) / 8
    results = []
    for net in (ours, literal):
        inputs = shots.to(net.difference.weight.dtype, copy=True).requires_grad_()
        outputs = net(inputs)
        results.append([outputs, *torch.autograd.grad((outputs * target).sum(), [inputs, *net.parameters()])])
    for got, expected in zip(*results, strict=True):
        torch.testing.assert_close(got, expected, atol=1e-4, rtol=1e-4, check_dtype=False)


def test_published_sizes():
    branch = LGSS({"place": [2048]}).branches[0]
    assert (branch.lstm.input_size, branch.lstm.hidden_size) == (2048 + 512, 512)
    assert [tuple(layer.weight.shape) for layer in (branch.state, branch.classes)] == [(100, 1024), (2, 100)]


@pytest.mark.parametrize("fusion", ["fixed", "attention"])
def test_every_weight_of_every_modality_learns(fusion):
    net = LGSS(SHAPES, channels=8, hidden=8, fusion=fusion)
    logits = net({name: torch.randn(1, 6, *shape) for name, shape in SHAPES.items()})
    logits.sum().backward()
    assert logits.shape == (1, 3)
    assert all(weight.grad.abs().sum() > 0 for weight in net.parameters())


def test_fixed_fusion_is_the_weighted_sum():
    net = LGSS({"place": [5], "cast": [4]}, channels=4, hidden=4, weights={"place": 0.5, "cast": 0.2})
    shots = {"place": torch.randn(1, 8, 5), "cast": torch.randn(1, 8, 4)}
    cast, place = (branch(shots[name])[0] for name, branch in zip(net.modalities, net.branches, strict=True))
    torch.testing.assert_close(net(shots), 0.5 * place + 0.2 * cast)


@pytest.mark.parametrize("boundaries", [0, 1, 9, 10, 11, 37])
def test_a_film_is_scored_by_half_overlapping_windows(boundaries):
    net = LGSS({"place": [5]}, channels=4, hidden=4).eval()
    shots = torch.randn(boundaries + 3, 5)
    votes = [[] for _ in range(boundaries)]
    for start in {min(start, max(boundaries - 10, 0)) for start in range(0, boundaries, 5)}:
        for offset, score in enumerate(net({"place": shots[None, start : start + 13]})[0].sigmoid().tolist()):
            votes[start + offset].append(score)
    expected = [sum(scores) / len(scores) for scores in votes]
    for batch_size in (1, 4):
        assert net.score_film({"place": shots}, batch_size).tolist() == pytest.approx(expected, abs=1e-6)
