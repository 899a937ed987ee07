"""The shot detector's net. `transition_numpy` runs the same layers in NumPy."""

from collections.abc import Mapping, Sequence

from torch import Tensor, nn

from .transition_numpy import DILATIONS


class TransitionNet(nn.Module):
    """Residual dilated convolutions along time, without padding."""

    def __init__(self, shapes: Mapping[str, Sequence[int]], hidden: int = 64) -> None:
        super().__init__()
        self.first = nn.Conv1d(shapes["cues"][0], hidden, 1)
        self.layers = nn.ModuleList(nn.Conv1d(hidden, hidden, 3, dilation=step) for step in DILATIONS)
        self.last = nn.Conv1d(hidden, 2, 1)

    def forward(self, cues: Tensor) -> Tensor:
        """(batch, frames + 2 * sum(DILATIONS), width) -> logits (batch, frames, 2): cut, gradual."""
        state = self.first(cues.mT).relu()
        for layer, step in zip(self.layers, DILATIONS, strict=True):
            state = state[..., step:-step] + layer(state).relu()
        logits: Tensor = self.last(state)
        return logits.mT
