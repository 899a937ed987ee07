"""Scoring a library's matches against a VCDB annotation."""

from dataclasses import astuple, dataclass
from pathlib import Path

import torch

from ..core.errors import ShotlabError
from ..core.files import Location
from ..formats.vcdb import read_vcdb
from ..library.opening import open_library
from ..metrics.retrieval import RetrievalMetrics
from ..metrics.segments import SegmentMetrics
from .matches import list_matches
from .pipeline import compare_library
from .scores import DEFAULT_MIN_SCORE, check_score


@dataclass(frozen=True)
class LibraryScores:
    """`scores` has mAP and micro-AP over all candidates, and the segment scores at the threshold."""

    videos: int
    true_pairs: int
    scores: dict[str, float]


def score_library(library: Location, vcdb: Location, min_score: float = DEFAULT_MIN_SCORE) -> LibraryScores:
    """Score the matches among the annotated set's videos. Review decisions and self-pairs do not count."""
    check_score(min_score)
    copies = read_vcdb(Path(vcdb))
    number = {
        video: n for n, video in enumerate(video for videos in copies.topics.values() for video in videos)
    }
    with open_library(Path(library)) as store:
        stored = store.files.all()
        if missing := number.keys() - {file.path for file in stored}:
            raise ShotlabError(
                f"{min(missing)}: is not in {library}. Index {Path(vcdb, 'core_dataset')} first."
            )
        listed = list_matches(compare_library(store, stored, 0), store.decisions(), every_pair=True)
    matches = [match for _, match in listed if match.a in number and match.b in number]
    segments = SegmentMetrics()
    scores = torch.zeros(len(number), len(number), dtype=torch.float64)
    relevant = torch.zeros_like(scores, dtype=torch.bool)

    def add(a: int, b: int, box: tuple[float, ...], true: bool) -> None:
        pair, ordered = min(a, b) * len(number) + max(a, b), box if a < b else box[2:] + box[:2]
        segments.update(torch.tensor([pair]), torch.tensor([ordered], dtype=torch.float64), true)

    for pair in copies.pairs:
        if (a := number[pair.a.video]) != (b := number[pair.b.video]):
            relevant[a, b] = relevant[b, a] = True
            add(a, b, (pair.a.start_s, pair.a.end_s, pair.b.start_s, pair.b.end_s), true=True)
    for match in matches:
        a, b = number[match.a], number[match.b]
        scores[a, b] = scores[b, a] = match.score
        for segment in match.segments if match.score >= min_score else []:
            add(a, b, astuple(segment), true=False)
    retrieval = RetrievalMetrics()
    retrieval.update_all(torch.arange(len(number)), scores, relevant)
    results = retrieval.score(retrieval.gathered()) | segments.score(segments.gathered())
    return LibraryScores(len(number), int(relevant.sum()) // 2, results)
