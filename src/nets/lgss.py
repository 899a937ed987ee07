"""LGSS: "A Local-to-Global Approach to Multi-modal Movie Scene Segmentation", Rao et al., CVPR 2020."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..core.errors import ShotlabError
from .bnet import BNet
from .boundary_net import BoundaryNet

HEAD_WIDTH = 100


class SpectrogramCNN(nn.Module):
    """Six strided convolutions: (..., bins, steps) -> (..., 512)."""

    out_width = 512

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for narrow, wide in pairwise((1, 32, 64, 128, 256, 256, self.out_width)):
            convolution = nn.Conv2d(narrow, wide, 3, stride=2, padding=1, bias=False)
            self.layers.extend([convolution, nn.BatchNorm2d(wide), nn.ReLU(inplace=True)])

    def forward(self, spectrograms: Tensor) -> Tensor:
        pictures = spectrograms.reshape(-1, *spectrograms.shape[-2:], 1).permute(0, 3, 1, 2)
        # In bfloat16, some CPUs give NaN gradients for a convolution whose input is one column wide.
        with torch.autocast("cpu", enabled=False):
            maps: Tensor = self.layers(pictures)
        return maps.mean((2, 3)).view(*spectrograms.shape[:-2], -1)


class Standardise(nn.Module):
    """Signed square roots, with each feature centred and scaled as in the training set, at a fixed length."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(width, eps=0.1 / width, affine=False)

    def forward(self, shots: Tensor) -> Tensor:
        roots = functional.normalize(shots.sign() * shots.abs().sqrt(), dim=-1)
        standard = self.norm(roots.flatten(0, -2)).view_as(shots)
        return functional.normalize(standard, dim=-1) * math.sqrt(shots.shape[-1])


class Branch(nn.Module):
    """One modality: BNet, a BiLSTM along the boundaries, and two linear layers."""

    def __init__(
        self, shape: Sequence[int], channels: int, hidden: int, light: bool, standardise: bool
    ) -> None:
        super().__init__()
        spectrogram = len(shape) == 2
        vectors = Standardise(shape[0]) if standardise else nn.Identity()
        self.encoder = SpectrogramCNN() if spectrogram else vectors
        width = SpectrogramCNN.out_width if spectrogram else shape[0]
        self.bnet = BNet(width, channels, light or spectrogram)
        self.lstm = nn.LSTM(self.bnet.out_width, hidden, batch_first=True, bidirectional=True)
        self.state = nn.Linear(2 * hidden, HEAD_WIDTH)
        self.classes = nn.Linear(HEAD_WIDTH, 2)

    def forward(self, shots: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the logit of "boundary" (batch, boundaries) and the state that it was read from."""
        boundaries = self.bnet(self.encoder(shots))
        with torch.autocast("cpu", enabled=False):  # most CPUs have no LSTM in bfloat16
            context, _ = self.lstm(boundaries.to(self.state.weight.dtype))
        state = self.state(context).relu()
        logits = self.classes(state)
        return logits[..., 1] - logits[..., 0], state


class LGSS(BoundaryNet):
    """A branch per modality, and a weighted sum of their logits.

    Args:
        shapes: each modality's shape per shot: (width,), or (bins, steps) for a spectrogram.
        fusion: `fixed` uses `weights`; `attention` learns weights for each boundary.
        weights: by modality. One that is not listed gets one over the number of modalities.
        light: the modalities whose BNet has the difference branch only. True is all.
        standardise: whether vectors pass through `Standardise`, which the paper does not have.
    """

    needs_every_modality = False
    weights: Tensor

    def __init__(
        self,
        shapes: Mapping[str, Sequence[int]],
        sequence: int = 10,
        channels: int = 512,
        hidden: int = 512,
        fusion: str = "fixed",
        weights: Mapping[str, float] | None = None,
        light: Sequence[str] | bool = (),
        standardise: bool = False,
    ) -> None:
        super().__init__(sequence, margin=3)
        if fusion not in ("fixed", "attention"):
            raise ShotlabError(f"model.net.fusion is {fusion!r}. Choose fixed or attention.")
        self.modalities = sorted(shapes)
        lights = shapes if light is True else light or ()
        self.branches = nn.ModuleList(
            Branch(shapes[name], channels, hidden, name in lights, standardise) for name in self.modalities
        )
        shares = [(weights or {}).get(name, 1 / len(shapes)) for name in self.modalities]
        self.register_buffer("weights", torch.tensor(shares))
        self.attention = nn.Linear(HEAD_WIDTH * len(shapes), len(shapes)) if fusion == "attention" else None

    def forward(self, shots: Mapping[str, Tensor]) -> Tensor:
        """`{modality: (batch, boundaries + 3, ...)}` -> (batch, boundaries).

        The weight of a modality that is left out goes to the others, in proportion.
        """
        branches = zip(self.modalities, self.branches, strict=True)
        outputs = {name: branch(shots[name]) for name, branch in branches if name in shots}
        given = [self.modalities.index(name) for name in outputs]
        if self.attention is None:
            weights = self.weights[given] * (self.weights.sum() / self.weights[given].sum())
        else:
            no_state = torch.zeros_like(next(iter(outputs.values()))[1])
            states = [outputs[name][1] if name in outputs else no_state for name in self.modalities]
            weights = self.attention(torch.cat(states, -1))[..., given].softmax(-1)
        return (torch.stack([logits for logits, _ in outputs.values()], dim=-1) * weights).sum(-1)
