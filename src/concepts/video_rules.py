"""How a video's keyframe margins become a calibrated score and a decision."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from ..metrics.ranking import Flags, Scores, average_precision, best_threshold, f1_score
from ..nets.concept_nets import HARD, soft_maximum

SHARPNESS = (4.0, 2.0, HARD)
LEAST_AP_GAIN = 0.05  # a few dozen videos are noisy, so a rule must gain this much to replace the first


@dataclass(frozen=True)
class Rule:
    """How keyframe margins decide a video. The default is the published rule: positive if any keyframe is."""

    sharpness: float = HARD
    calibration: tuple[float, float] = (1.0, 0.0)
    threshold: float = 0.5


def choose_rule(videos: list[Scores], positive: Flags) -> tuple[Rule, float]:
    """The best rule for the margins of videos that the model did not see, and its F1 on them."""
    if positive.all() or not positive.any():
        return Rule(), float(positive.all())
    margins = [torch.from_numpy(video) for video in videos]
    pooled = [np.array([float(soft_maximum(each, sharp)) for each in margins]) for sharp in SHARPNESS]
    merits = [average_precision(each, positive) - LEAST_AP_GAIN * (n > 0) for n, each in enumerate(pooled)]
    best = int(np.argmax(merits))
    platt = LogisticRegression(alpha=0.1).fit(pooled[best][:, None], positive)
    slope, offset = float(platt.coef_[0, 0]), float(platt.intercept_[0])
    if slope <= 0:  # the margins say nothing, and noise must not turn the order round
        slope, offset = 1e-3, float(logit(positive.mean()))
    scores = expit(slope * pooled[best] + offset)
    # For calibrated scores the best threshold is half the best F1. That is far
    # steadier than the place where the best F1 happens to fall.
    threshold = f1_score(scores >= best_threshold(scores, positive), positive) / 2
    return Rule(SHARPNESS[best], (slope, offset), threshold), f1_score(scores >= threshold, positive)
