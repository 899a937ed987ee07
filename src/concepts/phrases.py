"""Scoring a video's keyframes against phrases."""

from collections.abc import Sequence
from pathlib import Path

from ..features.cache import Arrays
from ..features.siglip import Vectors, load_text_model
from ..features.weights import weights_digest
from .keyframes import embed_keyframes


def score_video(path: Path, content: str, phrases: Sequence[str], source: str) -> tuple[Vectors, Arrays]:
    """Scores (keyframes, phrases), and the keyframes' `time_s`, `start_s` and `end_s`."""
    model = load_text_model(source)
    arrays = embed_keyframes(
        path, content, ("text", weights_digest(source)), model.side, model.embed_pictures
    )
    return model.scores(arrays["vectors"], phrases), arrays
