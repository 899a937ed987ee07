"""The shot detector's net. `transition_numpy` runs the same layers in NumPy."""

from collections.abc import Mapping, Sequence

from torch import Tensor, nn

from .transition_numpy import DILATIONS


class TransitionNet(nn.Module):
    """Residual dilated convolutions along time, without padding. `dropout` takes whole channels, of the cues too."""

    def __init__(self, shapes: Mapping[str, Sequence[int]], hidden: int = 64, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = nn.Dropout1d(dropout)
        self.first = nn.Conv1d(shapes["cues"][0], hidden, 1)
        self.layers = nn.ModuleList(nn.Conv1d(hidden, hidden, 3, dilation=step) for step in DILATIONS)
        self.last = nn.Conv1d(hidden, 2, 1)

    def forward(self, cues: Tensor) -> Tensor:
        """(batch, frames + 2 * sum(DILATIONS), width) -> logits (batch, frames, 2): cut, gradual."""
        state = self.first(self.dropout(cues.mT)).relu()
        for layer, step in zip(self.layers, DILATIONS, strict=True):
            state = state[..., step:-step] + self.dropout(layer(state).relu())
        logits: Tensor = self.last(state)
        return logits.mT
