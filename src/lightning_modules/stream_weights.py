"""How much to trust each stream of a net, judged on validation clips.

Every stream fits the training clips. Only clips of other people and places show which of them carry over.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..metrics.ranking import Scores

USUAL_SPREAD = 0.4  # of a weight around its usual value, which decides when there are few clips


def class_balance(topics: NDArray[np.integer]) -> Scores:
    """A weight for each clip. Their mean is 1, and every class has the same sum."""
    counts = np.bincount(topics)
    weights: Scores = len(topics) / np.count_nonzero(counts) / counts[topics]
    return weights


def fit_stream_weights(logits: Scores, topics: NDArray[np.integer], counts: Scores, usual: Scores) -> Scores:
    """The most probable weights (streams,) of logits (clips, streams, classes). None is negative.

    Args:
        counts: how much each clip counts.
        usual: the mean of the weights' normal prior.
    """
    truth = np.eye(logits.shape[2])[topics]

    def cost(weights: Scores) -> tuple[float, Scores]:
        log_shares = log_softmax(np.einsum("nsc,s->nc", logits, weights), axis=1)
        strayed = (weights - usual) / USUAL_SPREAD
        value = strayed @ strayed / 2 - counts @ (log_shares * truth).sum(1)
        slope = strayed / USUAL_SPREAD + np.einsum("n,nc,nsc->s", counts, np.exp(log_shares) - truth, logits)
        return value, slope

    best: Scores = minimize(cost, usual, jac=True, bounds=[(0, None)] * len(usual)).x
    return best
