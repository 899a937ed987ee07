"""The tasks' own losses. Each has the arguments that its task calls any loss with."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

CUT_WEIGHT = 5  # a cut is one frame, and a dissolve is many
BEYOND_ANY_DISTANCE = 9


def boundary_loss(logits: Tensor, labels: Tensor, class_weights: Sequence[float]) -> Tensor:
    """The weighted mean of the cross-entropies. The weights are of "no boundary" and of "boundary"."""
    weights = (labels == 0) * class_weights[0] + (labels == 1) * class_weights[1]
    losses = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    return (losses * weights).sum() / weights.sum()


def transition_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Weighted cross-entropy on (batch, frames, 2): "a cut comes before it", and "it is in a gradual transition"."""
    losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return CUT_WEIGHT * losses[..., 0].mean() + losses[..., 1].mean()


def ordinal_loss(logits: Tensor, ranks: Tensor) -> Tensor:
    """Cross-entropy on "the rank is at most k", summed over k, so that a miss costs more the farther it is."""
    shares = logits.float().log_softmax(1)
    at_most, above = shares.logcumsumexp(1)[:, :-1], shares.flip(1).logcumsumexp(1).flip(1)[:, 1:]
    limits = torch.arange(at_most.shape[1], device=ranks.device)
    return -at_most.where(ranks[:, None] <= limits, above).sum(1).mean()


def triplet_loss(vectors: Tensor, topics: Tensor, margin: float, mining: str) -> Tensor:
    """The mean hinge on cosine distance, with each clip as an anchor and a negative mined from the batch.

    Args:
        vectors: (pairs, 2, width), of unit length.
        topics: (pairs,). Clips of one topic are never each other's negatives.
        mining: `hard` takes the nearest negative. `semi_hard` takes the nearest that is farther than the
            positive or, if there is none, the farthest.
    """
    clips, topics = vectors.flatten(0, 1), topics.repeat_interleave(2)
    positive = 1 - (vectors[:, 0] * vectors[:, 1]).sum(1).repeat_interleave(2)
    distances, allowed = 1 - (clips @ clips.T).float(), topics[:, None] != topics
    chosen = allowed & (distances > positive[:, None]) if mining == "semi_hard" else allowed
    nearest = distances.where(chosen, BEYOND_ANY_DISTANCE).amin(1)
    farthest = distances.where(allowed, -BEYOND_ANY_DISTANCE).amax(1)
    losses = (positive - nearest.where(chosen.any(1), farthest) + margin).relu() * allowed.any(1)
    return losses.sum() / allowed.any(1).sum().clamp(min=1)


def other_moment_loss(vectors: Tensor, margin: float) -> Tensor:
    """The mean hinge for unit `vectors` (pairs, 3, width): a clip, its copy, and another moment of its video."""
    clip, copy, other = vectors.unbind(1)
    return (margin + (clip * other).sum(1) - (clip * copy).sum(1)).relu().mean()
