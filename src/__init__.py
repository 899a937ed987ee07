"""Shots, scenes, copies, summaries and concepts in edited video.

Each command is a function here. They are imported on first use, since some need torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import ShotlabError as ShotlabError

if TYPE_CHECKING:
    from .demo import run_demo as run_demo
    from .evaluation import score_library as score_library
    from .pipelines.concepts import detect_concepts as detect_concepts
    from .pipelines.copies import find_copies as find_copies
    from .pipelines.extract_concepts import extract_concepts as extract_concepts
    from .pipelines.extract_scenes import extract_scenes as extract_scenes
    from .pipelines.find import find_templates as find_templates
    from .pipelines.find import find_text as find_text
    from .pipelines.find import find_video as find_video
    from .pipelines.index import index_videos as index_videos
    from .pipelines.index import list_videos as list_videos
    from .pipelines.scenes import detect_scenes as detect_scenes
    from .pipelines.shots import detect_shots as detect_shots
    from .reports.matches import save_matches as save_matches
    from .reports.review import export_decisions as export_decisions
    from .reports.review import review_server as review_server
    from .reports.segments import save_segments as save_segments
    from .reports.segments import split_video as split_video
    from .reports.summary import summarize as summarize
    from .training.dashboard import create_dashboard as create_dashboard
    from .training.entry import train as train

_HOMES = {
    "create_dashboard": "training.dashboard",
    "detect_concepts": "pipelines.concepts",
    "detect_scenes": "pipelines.scenes",
    "detect_shots": "pipelines.shots",
    "export_decisions": "reports.review",
    "extract_concepts": "pipelines.extract_concepts",
    "extract_scenes": "pipelines.extract_scenes",
    "find_copies": "pipelines.copies",
    "find_templates": "pipelines.find",
    "find_text": "pipelines.find",
    "find_video": "pipelines.find",
    "index_videos": "pipelines.index",
    "list_videos": "pipelines.index",
    "review_server": "reports.review",
    "run_demo": "demo",
    "save_matches": "reports.matches",
    "save_segments": "reports.segments",
    "score_library": "evaluation",
    "split_video": "reports.segments",
    "summarize": "reports.summary",
    "train": "training.entry",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'shotlab' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return ["ShotlabError", *_HOMES]
