"""Concept detectors. Each holds a model per fold, for the test, and a last one for new videos."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

HARD = 1e9  # the sharpness at which pooling is the plain maximum


def soft_maximum(margins: Tensor, sharpness: Tensor | float) -> Tensor:
    """Pool (keyframes, ...) to (...). Several fair keyframes count for more than one, and no single one decides."""
    return (margins.double() * sharpness).logsumexp(0) / sharpness


class ConceptNet(nn.Module):
    """Maps features (batch, width) to margins (batch, folds + 1, concepts), positive where a concept shows.

    Attributes:
        sharpness: (folds + 1, concepts), for `soft_maximum`.
        calibration: (folds + 1, concepts, 2), the slope and offset that make a logit of a pooled margin.
        threshold: (folds + 1, concepts), the video score from which a concept is present.
    """

    sharpness: Tensor
    calibration: Tensor
    threshold: Tensor

    def __init__(
        self, shapes: Mapping[str, Sequence[int]], concepts: Sequence[str], normalize: bool = False
    ) -> None:
        super().__init__()
        self.concepts = list(concepts)
        self.normalize = normalize
        self.grid = (shapes["folds"][0] + 1, len(concepts))
        self.register_buffer("sharpness", torch.full(self.grid, HARD, dtype=torch.float64))
        identity = torch.tensor([1.0, 0.0], dtype=torch.float64)
        self.register_buffer("calibration", identity.repeat(*self.grid, 1))
        self.register_buffer("threshold", torch.full(self.grid, 0.5, dtype=torch.float64))

    def video_scores(self, margins: Tensor) -> Tensor:
        """One video's margins (keyframes, folds + 1, concepts) -> scores (folds + 1, concepts) in 0..1."""
        slope, offset = self.calibration.unbind(-1)
        return torch.sigmoid(soft_maximum(margins, self.sharpness) * slope + offset)

    def prepare(self, features: Tensor) -> Tensor:
        """The features as the models read them: with `normalize`, signed square roots at unit length."""
        if not self.normalize:
            return features
        return functional.normalize(features.sign() * features.abs().sqrt(), dim=1)


class ConceptSVMs(ConceptNet):
    """RBF support vector machines as tensors. All share the training keyframes, so a kernel row serves all."""

    support: Tensor
    coefficients: Tensor
    intercept: Tensor
    gamma: Tensor
    validation: Tensor

    def __init__(self, shapes: Mapping[str, Sequence[int]], concepts: Sequence[str], normalize: bool) -> None:
        super().__init__(shapes, concepts, normalize)
        keyframes, width = shapes["features"]
        self.register_buffer("support", torch.zeros(keyframes, width))
        per_model = {"coefficients": [keyframes], "intercept": [], "gamma": [], "validation": []}
        for name, shape in per_model.items():
            self.register_buffer(name, torch.zeros(*self.grid, *shape, dtype=torch.float64))

    def forward(self, features: Tensor) -> Tensor:
        squared = torch.cdist(self.prepare(features).double(), self.support.double()).square()
        pairs = zip(self.gamma.flatten(), self.coefficients.flatten(0, 1), strict=True)
        sums = [(-gamma * squared[:, weights != 0]).exp() @ weights[weights != 0] for gamma, weights in pairs]
        return torch.stack(sums, 1).view(-1, *self.grid) + self.intercept


class ConceptHead(ConceptNet):
    """A multi-label MLP per fold, for sets too large for a kernel."""

    def __init__(
        self,
        shapes: Mapping[str, Sequence[int]],
        concepts: Sequence[str],
        normalize: bool,
        hidden: int = 256,
        dropout: float = 0.5,
    ) -> None:
        super().__init__(shapes, concepts, normalize)
        width = shapes["features"][1]
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width),
                nn.Dropout(dropout / 2),
                nn.Linear(width, hidden),
                nn.GELU(),
                nn.Dropout(dropout),
                nn.Linear(hidden, len(concepts)),
            )
            for _ in range(self.grid[0])
        )

    def forward(self, features: Tensor) -> Tensor:
        return torch.stack([head(self.prepare(features)) for head in self.heads], dim=1).float()
