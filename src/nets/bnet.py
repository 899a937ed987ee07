"""The boundary network of LGSS (Rao et al., CVPR 2020), without its 512-channel activations."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class BNet(nn.Module):
    """Describe each boundary by the two shots before it and the two after.

    The parameters, outputs and gradients are those of the paper's two convolutions. The light
    variant has the difference branch only.
    """

    def __init__(self, width: int, channels: int = 512, light: bool = False) -> None:
        super().__init__()
        self.difference = nn.Conv2d(1, channels, (2, 1))
        self.relation = None if light else nn.Conv2d(1, channels, (4, 1))
        self.out_width = channels if light else channels + width

    def forward(self, shots: Tensor) -> Tensor:
        """(batch, boundaries + 3, width) -> (batch, boundaries, out_width)."""
        # Squared norms overflow and cancel in half precision.
        with torch.autocast(shots.device.type, enabled=False):
            fours = shots.to(self.difference.weight.dtype).unfold(1, 4, 1)
            difference = side_cosines(fours, _affine(self.difference))
            if self.relation is None:
                return difference
            return torch.cat([channel_maximum(fours, _affine(self.relation)), difference], dim=-1)


def _affine(convolution: nn.Conv2d) -> Tensor:
    """(channels, taps + 1): each channel's weights, then its bias."""
    assert convolution.bias is not None
    return torch.cat([convolution.weight.flatten(1), convolution.bias[:, None]], dim=1)


def side_cosines(fours: Tensor, filters: Tensor) -> Tensor:
    """The cosine between each filter's response to the left pair of shots and to the right pair.

    A response is a weighted sum of two shots and a vector of ones, so every dot product of responses
    is a quadratic form in the Gram matrix of those vectors.

    Args:
        fours: (..., width, 4).
        filters: (channels, 3).
    """
    # The forms cancel where a response is nearly zero, which single precision cannot resolve.
    vectors, filters = functional.pad(fours, (0, 1), value=1.0).double(), filters.double()
    gram = vectors.mT @ vectors
    products = (filters[:, :, None] * filters[:, None, :]).flatten(1).T

    def dot(rows: list[int], columns: list[int]) -> Tensor:
        return gram[..., rows, :][..., columns].flatten(-2) @ products

    left, right = [0, 1, 4], [2, 3, 4]
    scale = dot(left, left).clamp(min=1e-16).rsqrt() * dot(right, right).clamp(min=1e-16).rsqrt()
    return (dot(left, right) * scale).clamp(-1, 1).to(fours.dtype)


def channel_maximum(fours: Tensor, filters: Tensor) -> Tensor:
    """Each feature's highest response over all filters.

    Only the winning filter has a gradient, so winners are found without autograd, a slice at a time.

    Args:
        fours: (..., width, 4).
        filters: (channels, 5).
    """
    points = functional.pad(fours, (0, 1), value=1.0).reshape(-1, 5)
    step = 2**17 if points.is_cuda else 2**11  # on a CPU, a slice's responses stay in the cache
    winners = torch.empty(len(points), dtype=torch.int64, device=points.device)
    with torch.no_grad():
        responses = points.new_empty(min(step, len(points)), len(filters))
        for part, best in zip(points.split(step), winners.split(step), strict=True):
            best.copy_(torch.mm(part, filters.T, out=responses[: len(part)]).max(1).indices)
    return (points * filters.index_select(0, winners)).sum(-1).view(fours.shape[:-1])
