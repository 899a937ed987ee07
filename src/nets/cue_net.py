"""The `scenes` net, which reads similarity cues and so carries over to any backbone."""

from collections.abc import Mapping, Sequence

from torch import Tensor, nn

from .boundary_net import BoundaryNet


class CueNet(BoundaryNet):
    """A linear reading of each boundary's cues, corrected by a small net that also sees its neighbours.

    The correction starts at zero, so a small training set stops early near the linear model and a
    large one can go beyond it. See `scenes.cues` for the input.
    """

    reads = "cues"

    def __init__(
        self, shapes: Mapping[str, Sequence[int]], sequence: int = 64, hidden: int = 32, dropout: float = 0.5
    ) -> None:
        super().__init__(sequence, margin=0)
        (width,) = shapes["cues"]
        self.noise = nn.Dropout(dropout / 5)
        self.linear = nn.Conv1d(width, 1, 1)
        neighbours = nn.Conv1d(hidden, 1, 5, padding=2, bias=False)
        self.correction = nn.Sequential(
            nn.Conv1d(width, hidden, 1), nn.GELU(), nn.Dropout(dropout), neighbours
        )
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(neighbours.weight)
        assert self.linear.bias is not None
        nn.init.constant_(self.linear.bias, -2.0)  # about one shot in eight ends a scene

    def forward(self, rows: Mapping[str, Tensor]) -> Tensor:
        """`{"cues": (batch, boundaries, width)}` -> (batch, boundaries)."""
        cues = self.noise(rows["cues"]).mT
        logits: Tensor = self.linear(cues) + self.correction(cues)
        return logits[:, 0]
