"""Where a library shows a template: its very pictures, or other things of their kind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from ..copies.scores import DEFAULT_MIN_SCORE, squash
from ..core.threads import map_ahead
from ..core.vectors import Values, unit
from ..features.regions import embed_regions, regions_key
from ..library.decisions import Decisions, Subject
from ..library.frame_features import from_codes
from ..library.stills import StillEmbeddings
from ..library.store import Store
from ..library.templates import Template
from ..video.sampling import SAMPLES_PER_S
from .hits import Hit, appearances, in_order
from .logos import evidence_of, is_cut_out
from .still_embeddings import LEVELS, StillEmbedder, add_missing_stills

PICTURE_EVEN_SIMILARITY, KIND_EVEN_SIMILARITY = 0.55, 0.41  # these score 0.5
BEST_KIND_SCORE = 0.65  # so that even a much edited copy of a picture comes first
SAME_PICTURE_SCORE = 0.85
CUT_OUT_EVIDENCE = 0.44  # gets that score
# In a larger library, the very pictures are sought in the likeliest videos only.
FRAMES_SEARCHED_S = 50 * 3600
BRIDGED_SAMPLES = 2  # a shorter dip does not end a picture's appearance
VIDEOS_AT_ONCE, ROWS_AT_ONCE = 64, 1024


@dataclass(frozen=True)
class _Query:
    """A template's kind of thing, as a unit vector, and the regions (count, width) that a reviewer rejected."""

    vector: Values
    rejected: Values

    def lowered(self, similarities: Values, regions: Values) -> Values:
        """Lower the similarity of each region that is nearer to a rejected one than to the query, by the difference."""
        nearest_rejected = (regions @ self.rejected.T).max(1) / LEVELS
        result: Values = similarities - (nearest_rejected - similarities).clip(min=0)
        return result


def reviewed_hits(store: Store, templates: Sequence[Template], min_score: float) -> list[tuple[Subject, Hit]]:
    """Every appearance from `min_score` on, with its decision."""
    if not templates:
        return []
    decisions, found = store.decisions(), []
    without_stills = add_missing_stills(store, "are searched only for a template's very pictures")
    kinds = _by_kind(store, templates, decisions)
    durations_s = store.videos.durations_s()
    peaks = {video: _kind_score(each.max(0)) for video, (_, each) in kinds.items() if video in durations_s}
    by_frames = {*without_stills, *_likeliest(peaks, durations_s)}
    cut_outs = _by_pixels(store, templates)
    likely = {video for video, peak in peaks.items() if peak.max() >= min_score}
    for video in by_frames | likely | {video for _, video in cut_outs}:
        features, files = store.videos.features(video) if video in by_frames else None, store.files.of(video)
        if not files or files[0].blank or (video in without_stills and not features):
            continue
        count = len(features.codes) if features else max(round(durations_s[video] * SAMPLES_PER_S), 1)
        kind_scores = (
            _kind_score(_per_sample(*kinds[video], count))
            if video in kinds
            else np.zeros((count, len(templates)))
        )
        for template, scores in zip(templates, kind_scores.T, strict=True):
            same = _picture_score(template.similarities(features)) if features else np.zeros(count)
            if cut_out := cut_outs.get((template.key, video)):
                same = np.maximum(same, _per_sample(*cut_out, count))
            shown = features.shown if features else 1
            for first, last, score, kind in _runs(same * shown, scores * shown, min_score):
                span_s = (
                    first / SAMPLES_PER_S,
                    durations_s[video] if last == count - 1 else (last + 1) / SAMPLES_PER_S,
                )
                subject = Subject(template.key, files[0].digest, *span_s)
                details = *span_s, score, decisions.verdict(subject), kind
                found += [(subject, Hit(template.name, file.path, *details)) for file in files]
    return sorted(found, key=lambda entry: in_order(entry[1]))


def _by_pixels(
    store: Store, templates: Sequence[Template]
) -> dict[tuple[str, int], tuple[NDArray[np.int64], Values]]:
    """For each cut-out and each video that shows it, the stills' samples and scores."""
    return {
        (template.key, video): (samples, _cut_out_score(evidence))
        for template in templates
        if is_cut_out(template, store)
        for video, samples, evidence in evidence_of(template, store)
        if evidence.max() >= CUT_OUT_EVIDENCE
    }


def _by_kind(
    store: Store, templates: Sequence[Template], decisions: Decisions
) -> dict[int, tuple[NDArray[np.int64], Values]]:
    """For each video, its stills' samples, and each still's best similarity (stills, templates)."""
    if all(template.kinds is None for template in templates):
        return {}
    embedder = StillEmbedder(store, regions_key(), embed_regions)
    queries = {
        n: _query(each, embedder, decisions) for n, each in enumerate(templates) if each.kinds is not None
    }
    vectors = np.stack([query.vector for query in queries.values()])

    def compare(batch: tuple[StillEmbeddings, ...]) -> list[tuple[int, tuple[NDArray[np.int64], Values]]]:
        codes = np.concatenate([embeddings.codes for embeddings in batch])
        rows = codes.reshape(-1, vectors.shape[1])
        similarities = np.zeros((len(rows), len(templates)), np.float32)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            block = rows[start : start + ROWS_AT_ONCE].astype(np.float32)
            products = block @ vectors.T / LEVELS
            for (number, query), column in zip(queries.items(), products.T, strict=True):
                lowered = query.lowered(column, block) if len(query.rejected) else column
                similarities[start : start + ROWS_AT_ONCE, number] = lowered
        best = similarities.reshape(len(codes), -1, len(templates)).max(1)
        parts = np.split(best, np.cumsum([len(embeddings.codes) for embeddings in batch])[:-1])
        return [
            (embeddings.video, (embeddings.samples, part))
            for embeddings, part in zip(batch, parts, strict=True)
        ]

    with map_ahead(compare, batched(embedder.every_video(), VIDEOS_AT_ONCE), ahead_per_thread=1) as batches:
        return {video: result for batch in batches for video, result in batch}


def _query(template: Template, embedder: StillEmbedder, decisions: Decisions) -> _Query:
    """Make a template's query from its pictures and from the best region of each hit that was reviewed."""
    assert template.kinds is not None
    pictures = from_codes(template.kinds)
    own = pictures.mean(0)
    reviewed: dict[bool, list[Values]] = {True: [], False: []}
    for decision in decisions:
        subject = decision.subject
        if subject.a != template.key or subject.start_s is None or subject.end_s is None:
            continue
        if (video := embedder.store.videos.with_digest(subject.b)) is not None and (
            embeddings := embedder.of(video)
        ):
            first, last = (
                embeddings.samples.searchsorted(
                    [subject.start_s * SAMPLES_PER_S, subject.end_s * SAMPLES_PER_S - 0.5], "right"
                )
                - 1
            )
            regions = from_codes(
                embeddings.codes[max(first, 0) : max(last, first, 0) + 1].reshape(-1, len(own))
            )
            reviewed[decision.accepted].append(regions[(regions @ own).argmax()])
    vector = unit(np.vstack([pictures, *reviewed[True]]).mean(0)).astype(np.float32)
    return _Query(vector, np.array(reviewed[False], np.float32))


def _picture_score(similarities: Values) -> NDArray[np.floating]:
    return squash(similarities - PICTURE_EVEN_SIMILARITY)


def _kind_score(similarities: Values) -> NDArray[np.floating]:
    scores = squash(similarities - KIND_EVEN_SIMILARITY)
    return np.asarray(np.interp(scores, [0, DEFAULT_MIN_SCORE, 1], [0, DEFAULT_MIN_SCORE, BEST_KIND_SCORE]))


def _cut_out_score(evidence: Values) -> Values:
    return np.asarray(np.interp(evidence, [CUT_OUT_EVIDENCE, 1], [SAME_PICTURE_SCORE, 1], left=0), np.float32)


def _likeliest(peaks: dict[int, NDArray[np.floating]], durations_s: dict[int, float]) -> list[int]:
    """The videos in which the very pictures are sought, by their best rank under any template."""
    if not peaks:
        return list(durations_s)
    ranks = (-np.array(list(peaks.values()))).argsort(0).argsort(0).min(1)
    videos: list[int] = np.array(list(peaks))[ranks.argsort(kind="stable")].tolist()
    enough = np.cumsum([durations_s[video] for video in videos]).searchsorted(FRAMES_SEARCHED_S)
    return videos[: enough + 1]


def _per_sample(samples: NDArray[np.int64], per_still: Values, count: int) -> Values:
    stills = (samples.searchsorted(np.arange(count), "right") - 1).clip(min=0)
    return per_still.take(stills, axis=0)


def _runs(
    same_scores: NDArray[np.floating], kind_scores: NDArray[np.floating], min_score: float
) -> Iterator[tuple[int, int, float, str]]:
    """The first and last sample, the score and the kind of each appearance. They do not overlap."""
    rest = np.maximum(kind_scores, same_scores)
    for first, last, score in appearances(same_scores, DEFAULT_MIN_SCORE, BRIDGED_SAMPLES):
        if score >= max(SAME_PICTURE_SCORE, min_score):
            rest[first : last + 1] = -1
            yield first, last, score, "same picture"
    if rest.max() >= min_score:
        yield from ((*run, "same kind") for run in appearances(rest, min_score, 0))
