"""How much to trust each stream of a net, judged on validation clips.

Every stream fits the training clips. Only clips of other people and places show which of them carry over.
"""

from math import ceil

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch import Tensor

from ..metrics.ranking import Scores, defined_mean
from ..metrics.topics import query_precisions
from ..nets.motion_trn import MotionTRN

USUAL_SPREAD = 0.4  # of a weight around its usual value, which decides when there are few clips
# Of appearance, relations and probabilities. Each is tried on the validation clips.
EMBEDDING_SHARES = ((1.0, 0.0, 0.0), (0.7, 0.3, 0.0), (0.1, 0.9, 0.0), (0.5, 0.0, 0.5), (0.1, 0.4, 0.5))
NEARLY_ALL = 0.8
MOST_COMPARED = 1000  # clips, in each of those trials
CLEAR_GAIN = 0.02  # in mAP: what giving up appearance must bring, since it alone holds for any footage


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


def choose_stream_weights(net: MotionTRN, logits: Scores, topics: NDArray[np.integer], balance: bool) -> None:
    """Set the net's `stream_weights`. With no clip of a known class, they stay as they are."""
    if len(topics):
        counts = class_balance(topics) if balance else np.ones(len(topics))
        weights = fit_stream_weights(logits, topics, counts, np.array(net.usual_weights))
        net.stream_weights.copy_(torch.from_numpy(weights))


def choose_embedding_shares(
    net: MotionTRN,
    logits: Tensor,
    embedding: Tensor,
    topics: NDArray[np.integer],
    videos: NDArray[np.integer],
) -> None:
    """Set the net's `embedding_shares` to those with which clips best retrieve their class from other videos."""
    sample = slice(None, None, ceil(len(topics) / MOST_COMPARED))

    def merit(shares: tuple[float, ...]) -> float:
        net.embedding_shares.copy_(torch.tensor(shares))
        _, mixed = net.mix(logits[sample], embedding[sample])
        precisions = query_precisions(mixed.cpu().numpy(), topics[sample], videos[sample])
        return defined_mean(precisions[:, 1].tolist()) - CLEAR_GAIN * (1 - shares[0])

    net.embedding_shares.copy_(torch.tensor(max(EMBEDDING_SHARES, key=merit)))


def looks_suffice(net: MotionTRN, logits: Tensor, embedding: Tensor, topics: Tensor) -> bool:
    """Whether appearance alone gets nearly as many clips right as all the streams do."""
    appearance, mixed = logits[:, list(net.streams).index("appearance")], net.mix(logits, embedding)[0]
    alone, together = (int((each.argmax(1) == topics).sum()) for each in (appearance, mixed))
    return alone >= NEARLY_ALL * together
