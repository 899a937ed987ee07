"""Scores as pure functions, each under a thin torchmetrics.Metric."""

from .concepts import ConceptMetrics
from .importance import RankMetrics
from .retrieval import RetrievalMetrics
from .scenes import SceneMetrics
from .segments import SegmentMetrics
from .shots import ShotMetrics
from .topics import TopicMetrics

__all__ = [
    "ConceptMetrics",
    "RankMetrics",
    "RetrievalMetrics",
    "SceneMetrics",
    "SegmentMetrics",
    "ShotMetrics",
    "TopicMetrics",
]
