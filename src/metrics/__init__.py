"""Scores as pure functions, each under a thin torchmetrics.Metric."""

from .importance import RankMetrics
from .retrieval import RetrievalMetrics
from .scenes import SceneMetrics
from .segments import SegmentMetrics
from .shots import ShotMetrics

__all__ = ["RankMetrics", "RetrievalMetrics", "SceneMetrics", "SegmentMetrics", "ShotMetrics"]
