"""Where the features say that two videos may share footage. A check on pixels then decides."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.vectors import Values
from ...features.views import WHOLE
from ...library.comparisons import Proposed, Segment
from ...library.frame_features import FrameFeatures, from_codes
from .alignment import WIDER_SPEEDS, align
from .matching import compare, evidence, evidence_score

PROBE_LEAST_SIMILARITY = 0.42
PROBE_MARGIN = 0.05  # over the whole frame, which would otherwise propose the same
PROBE_SPAN = 4  # samples to either side
MOST_PROBES = 4  # of a video, for one pair


@dataclass(frozen=True)
class Proposal:
    """A stretch to verify. A probe's has a `window`: where in a's frame the footage of b seems to lie."""

    segment: Segment
    score: float
    window: Values | None = None


def compare_features(a: FrameFeatures, b: FrameFeatures) -> Proposed | None:
    """Propose what two videos share, by whole frames or, if that says more, by the best probe."""
    found = [by_frames] if (by_frames := compare(a, b)) else []
    for ours, theirs in ((a, b), (b, a)):
        for probe in propose_by_probes(ours, theirs, range(len(ours.codes)))[:1]:
            found.append(Proposed(probe.score, [probe.segment if ours is a else probe.segment.swapped()]))
    return max(found, key=lambda proposed: proposed.score, default=None)


def propose(a: FrameFeatures, b: FrameFeatures, samples: range) -> list[Proposal]:
    """Propose where in b these samples of a may be found, surest first."""
    part, proposals = a.vectors[samples.start : samples.stop], []
    for path in align(part, b.vectors, WIDER_SPEEDS):
        if not path.repeat:
            score = evidence_score(evidence(path, part, b.vectors))
            path = replace(path, a=path.a + samples.start)
            segment = Segment(
                *a.span_s(path.a[0], path.a[-1]), *b.span_s(int(path.b.min()), int(path.b.max()))
            )
            proposals.append(Proposal(segment, score))
    return sorted(proposals + propose_by_probes(a, b, samples), key=lambda proposal: -proposal.score)


def propose_by_probes(a: FrameFeatures, b: FrameFeatures, samples: range) -> list[Proposal]:
    """Propose where b shows a part of a's frames. The score is half the similarity, so alone it makes no match."""
    probes = a.probes[(a.probes["sample"] >= samples.start) & (a.probes["sample"] < samples.stop)]
    if not len(probes):
        return []
    similarities = from_codes(probes["code"]) @ b.vectors[:, WHOLE].T
    of_whole = (a.vectors[probes["sample"], WHOLE] @ b.vectors[:, WHOLE].T).max(1)
    best = similarities.max(1)
    telling = np.flatnonzero(best >= np.maximum(PROBE_LEAST_SIMILARITY, of_whole + PROBE_MARGIN))
    proposals = []
    for number in telling[np.argsort(-best[telling])][:MOST_PROBES]:
        ours, theirs = int(probes["sample"][number]), int(similarities[number].argmax())
        before = min(PROBE_SPAN, ours, theirs)
        after = min(PROBE_SPAN, len(a.codes) - 1 - ours, len(b.codes) - 1 - theirs)
        segment = Segment(*a.span_s(ours - before, ours + after), *b.span_s(theirs - before, theirs + after))
        proposals.append(Proposal(segment, round(float(best[number]) / 2, 4), probes["window"][number]))
    return proposals
