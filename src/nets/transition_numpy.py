"""`TransitionNet`'s layers in NumPy, so that finding shots needs no torch."""

from collections.abc import Mapping

import numpy as np

from ..core.vectors import Values

DILATIONS = (1, 1, 2, 4, 8, 8)
NET_REACH = sum(DILATIONS)
Weights = Mapping[str, Values]  # the state of a `TransitionNet`


def run_net(weights: Weights, cues: Values) -> Values:
    """(frames + 2 * NET_REACH, width) -> probabilities (frames, 2): a cut before it, a gradual change."""

    def convolve(name: str, state: Values, step: int) -> Values:
        kernel = weights[f"{name}.weight"].transpose(2, 1, 0).copy()
        count = len(state) - step * (len(kernel) - 1)
        total: Values = weights[f"{name}.bias"]
        for number, tap in enumerate(kernel):
            total = total + state[number * step : number * step + count] @ tap
        return total

    state = convolve("first", cues, 1).clip(min=0)
    for number, step in enumerate(DILATIONS):
        state = state[step:-step] + convolve(f"layers.{number}", state, step).clip(min=0)
    probabilities: Values = (1 + np.tanh(convolve("last", state, 1) / 2)) / 2
    return probabilities
