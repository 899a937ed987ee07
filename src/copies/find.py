"""Searching a library by pictures, by a video or by words."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..concepts.keyframes import SiglipKeyframes
from ..core.console import messages, track
from ..core.errors import ShotlabError, describe
from ..core.files import Location
from ..features.siglip import embed_phrases, siglip_spec
from ..features.weights import DEFAULT_TEXT_MODEL
from ..video.batch import each_video
from ..video.source import Video
from .comparisons import DEFAULT_MIN_SCORE
from .decisions import Decisions, Subject
from .encoder import Encoder
from .files import StoredFile
from .frame_features import BLANK
from .matching import picture_score
from .pairs import check_score
from .shortlist import Shortlist
from .store import Store, open_library
from .templates import Template, make_template, save_templates, template_folders

STALE = "has changed or gone. Run `shotlab index` again."
NEAREST = 10
SHARE_OF_PEAK = 0.8  # of a weak video's best score: what counts as an appearance in it
BRIDGED_SAMPLES = 2  # a shorter dip does not end an appearance


@dataclass(frozen=True)
class Hit:
    """`kind` is that of a `Match`, in a search by a video."""

    query: str
    video: Path
    start_s: float
    end_s: float
    score: float
    decision: str | None = None
    kind: str | None = None


@dataclass(frozen=True)
class Hits:
    """By query, and within a query surest first."""

    hits: list[Hit]


def find_templates(library: Location, templates: Location, min_score: float = DEFAULT_MIN_SCORE) -> Hits:
    """Every appearance of each template. No video is read. The library keeps the templates, for review.

    Args:
        templates: a folder with a subfolder of pictures for each template, or with one template's pictures.
    """
    with open_library(Path(library)) as store:
        folders, encoder = template_folders(Path(templates)), Encoder.of(store)
        made = [make_template(name, paths, encoder) for name, paths in folders.items()]
        try:
            save_templates(store, made)
        except sqlite3.OperationalError as error:
            messages.print(f"warning: {library}: the templates are not kept for review: {error}.")
        return Hits([hit for _, hit in reviewed_hits(store, made, min_score) if hit.decision != "rejected"])


def reviewed_hits(store: Store, templates: list[Template], min_score: float) -> list[tuple[Subject, Hit]]:
    check_score(min_score)
    decisions, found = Decisions(store), []
    for video, files in track(list(store.matchable().items()) if templates else [], "Searching"):
        if (features := store.features(video)) is None:
            continue
        for template in templates:
            scores = picture_score(template.similarities(features)) * features.shown
            for first, last, score in _appearances(scores, min_score, BRIDGED_SAMPLES):
                span_s = features.span_s(first, last)
                subject = Subject(template.name, files[0].digest, *span_s)
                verdict = decisions.verdict(subject)
                found += [(subject, Hit(template.name, file.path, *span_s, score, verdict)) for file in files]
    return sorted(found, key=lambda entry: _order(entry[1]))


def find_video(library: Location, video: Location, min_score: float = 0.0, count: int = NEAREST) -> Hits:
    """The `count` videos nearest to one that need not be in the library, with a hit per shared range.

    Scores are those of `find_copies`: from 0.5 on, a hit is taken for a copy.
    """
    from .queries import findings_for, nearest_videos  # slow to import, and no other search needs them

    check_score(min_score)
    query = Path(video)
    with open_library(Path(library)) as store:
        asked, encoder, decisions = Video.at(query), Encoder.of(store), Decisions(store)
        description = encoder.describe(asked)
        features, fingerprints = description.features, description.fingerprints
        if not features.shown.any():
            raise ShotlabError(f"{query}: {BLANK}. Search with another video.")
        proposals = dict(nearest_videos(store, Shortlist(store), features, fingerprints, count))
        found = []
        for stored, finding in findings_for(store, asked, features, proposals, min_score):
            for file in store.files(stored):
                verdict = decisions.verdict(Subject.pair(asked.digest, file.digest))
                if file.path != query.resolve() and verdict != "rejected":
                    spans_s = [(segment.b_start_s, segment.b_end_s) for segment in finding.segments]
                    found.append(
                        [
                            Hit(str(query), file.path, *span_s, finding.score, verdict, finding.kind)
                            for span_s in spans_s
                        ]
                    )
    found.sort(key=lambda hits: _order(hits[0]))
    # Copies are never cut off by `count`: it limits only the look-alikes after them.
    return Hits(
        [
            hit
            for rank, hits in enumerate(found)
            for hit in hits
            if rank < count or hit.score >= DEFAULT_MIN_SCORE
        ]
    )


def find_text(
    library: Location, text: str, min_score: float = DEFAULT_MIN_SCORE, model: str = DEFAULT_TEXT_MODEL
) -> Hits:
    """Where a phrase describes the picture. The first search reads every video; later ones use the cache."""
    check_score(min_score)
    if not text.strip():
        raise ShotlabError("The text is empty. Say what to look for.")
    with open_library(Path(library)) as store:
        videos = list(store.matchable().values())
    phrases, extractor = embed_phrases(model, [text]), SiglipKeyframes(siglip_spec(model))
    readable = _readable(videos)

    def search(video: Video) -> list[Hit]:
        files = readable[video.path]
        if video.digest != files[0].digest:
            raise ShotlabError(f"{video.path}: {STALE}")
        keyframes, found = extractor.of_video(video), []
        for first, last, score in _appearances(phrases.scores(keyframes["vectors"])[:, 0], min_score, 0):
            span_s = float(keyframes["start_s"][first]), float(keyframes["end_s"][last])
            found += [Hit(text, file.path, *span_s, score) for file in files]
        return found

    hits = []
    with each_video(list(readable), search, "Searching") as outcomes:
        for _, outcome in outcomes:
            if isinstance(outcome, list):
                hits += outcome
            else:
                messages.print(f"warning: not searched. {describe(outcome)}")
    return Hits(sorted(hits, key=_order))


def _readable(videos: list[list[StoredFile]]) -> dict[Path, list[StoredFile]]:
    """Each video's files, under the path of one that is as it was indexed."""
    readable = {}
    for files in videos:
        if source := next((file for file in files if file.is_unchanged()), None):
            readable[source.path] = files
        else:
            messages.print(f"warning: not searched. {files[0].path}: {STALE}")
    return readable


def _appearances(
    scores: NDArray[np.floating], min_score: float, bridged: int
) -> list[tuple[int, int, float]]:
    """The first and last item and the peak of each run of high scores.

    A run's ends are set against the video's own peak too, so that a low `min_score` adds weaker
    videos and does not merge the appearances within one.
    """
    high = np.flatnonzero(scores >= max(min_score, min(DEFAULT_MIN_SCORE, SHARE_OF_PEAK * scores.max())))
    runs = np.split(high, np.flatnonzero(np.diff(high) > bridged + 1) + 1)
    return [(int(run[0]), int(run[-1]), round(float(scores[run].max()), 4)) for run in runs if len(run)]


def _order(hit: Hit) -> tuple[str, float, Path, float]:
    return hit.query, -hit.score, hit.video, hit.start_s
