"""How a video's keyframe margins become a calibrated score and a decision."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from ..metrics.ranking import Flags, Scores, average_precision, best_threshold, f1_score
from ..nets.concept_nets import HARD, soft_maximum

SHARPNESS = (4.0, 2.0, HARD)
LEAST_AP_GAIN = (
    0.05  # of AP. A few dozen videos are noisy, so a rule must gain this much to replace the first.
)


@dataclass(frozen=True)
class Rule:
    """The default is the published one: a video is positive if any keyframe is."""

    sharpness: float = HARD
    calibration: tuple[float, float] = (1.0, 0.0)
    threshold: float = 0.5


def choose_rule(videos: list[Scores], positive: Flags) -> tuple[Rule, float]:
    """From the margins of videos that the model did not see. Also returns the rule's F1 on them."""
    if positive.all() or not positive.any():
        return Rule(), float(positive.all())
    pooled = [
        np.array([float(soft_maximum(torch.from_numpy(v), sharp)) for v in videos]) for sharp in SHARPNESS
    ]
    best = int(
        np.argmax(
            [average_precision(each, positive) - LEAST_AP_GAIN * (n > 0) for n, each in enumerate(pooled)]
        )
    )
    platt = LogisticRegression(alpha=0.1).fit(pooled[best][:, None], positive)
    slope, offset = float(platt.coef_[0, 0]), float(platt.intercept_[0])
    if slope <= 0:  # the margins say nothing, and noise must not turn the order round
        slope, offset = 1e-3, float(logit(positive.mean()))
    scores = expit(slope * pooled[best] + offset)
    # For calibrated scores the best threshold is half the best F1. That is far
    # steadier than the place where the best F1 happens to fall.
    threshold = f1_score(scores >= best_threshold(scores, positive), positive) / 2
    return Rule(SHARPNESS[best], (slope, offset), threshold), f1_score(scores >= threshold, positive)
