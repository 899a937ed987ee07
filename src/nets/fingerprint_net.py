"""The Siamese fingerprint net (Kordopatis-Zilos et al., ICCV workshops 2017)."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from ..core.errors import ShotlabError


def pool_frames(maxima: Tensor, pooling: str) -> Tensor:
    """Pool (..., frames, width) to (..., width), as long as a frame's vector. Zero frames do not count."""
    pooled = maxima.amax(-2) if pooling == "max" else maxima.mean(-2)
    length: Tensor = maxima.norm(dim=-1).amax(-1, keepdim=True)
    return functional.normalize(pooled, dim=-1) * length


class FingerprintNet(nn.Module):
    """Pools a clip's layer maxima, then applies tanh layers and scales to unit length.

    Args:
        layers: their widths.
        pooling: `max` or `mean`, over frames.
        shortcut: add a linear path around the layers, which start at zero. Training then begins from
            whatever that path is set to, and a few topics are enough to improve on it.
    """

    def __init__(
        self,
        shapes: Mapping[str, Sequence[int]],
        layers: Sequence[int] = (2000, 1000, 500),
        pooling: str = "max",
        shortcut: bool = False,
    ) -> None:
        super().__init__()
        if pooling not in ("max", "mean"):
            raise ShotlabError(f"model.net.pooling is {pooling!r}. Choose max or mean.")
        self.pooling, self.width = pooling, layers[-1]
        linears = [nn.Linear(*widths) for widths in pairwise([shapes["maxima"][0], *layers])]
        self.layers = nn.Sequential(*(module for linear in linears for module in (linear, nn.Tanh())))
        self.shortcut = nn.Linear(shapes["maxima"][0], self.width) if shortcut else None
        if shortcut:
            nn.init.zeros_(linears[-1].weight)
            nn.init.zeros_(linears[-1].bias)

    def start_as_projection(self, mean: Tensor, matrix: Tensor) -> None:
        """Set the shortcut to `(maxima - mean) @ matrix`, keeping the matrix's last columns."""
        assert self.shortcut is not None
        kept = matrix.T[-self.width :]
        weight = functional.pad(kept, (0, 0, 0, self.width - len(kept))) / kept.norm(dim=1).mean()
        self.shortcut.load_state_dict({"weight": weight, "bias": -weight @ mean})

    def forward(self, maxima: Tensor) -> Tensor:
        """(..., frames, width) -> unit vectors (..., layers[-1])."""
        pooled = pool_frames(maxima, self.pooling)
        vectors = self.layers(pooled)
        if self.shortcut is not None:
            vectors = vectors + self.shortcut(pooled)
        return functional.normalize(vectors.float(), dim=-1)
