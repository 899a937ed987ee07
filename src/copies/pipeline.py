"""Finding copies: propose by features, verify by pixels, derive the other pairs, and list what was found.

Only the first two steps read videos or write to the library.
"""

from collections.abc import Container, Iterable, Sequence

from ..library.comparisons import Pair, Proposed
from ..library.damage import warn_of_unread
from ..library.files import StoredFile, matchable
from ..library.store import Store
from .findings import Findings
from .propose.survey import survey_of
from .scores import check_score
from .verify.rounds import verify
from .videos import VERSION, ComparedVideos


def compare_library(store: Store, stored: list[StoredFile], min_score: float) -> Findings:
    """What a library's files share with each other, from `min_score` on or wherever a review accepted it."""
    check_score(min_score)
    warn_of_unread(store)
    survey, files = survey_of(store), matchable(stored)
    videos = ComparedVideos(store, files, survey.blank)
    numbers = {videos.digest(video): video for video in files}
    reviewed = {
        (numbers[subject.a], numbers[subject.b]): decision.accepted
        for decision in store.decisions()
        if (subject := decision.subject).start_s is None and {subject.a, subject.b} <= numbers.keys()
    }
    accepted = sorted((a, b) for (a, b), is_accepted in reviewed.items() if is_accepted and a != b)
    listed = [videos.ordered(a, b) for a, b in survey.pairs if a in files and b in files]
    # In a large library every video has a look-alike, and to verify the surest would be to read them all.
    return compare(videos, listed, accepted, () if survey.is_large else files, reviewed, min_score)


def compare(
    videos: ComparedVideos,
    shortlisted: Iterable[Pair],
    wanted: Sequence[Pair],
    thorough: Container[int],
    reviewed: dict[Pair, bool],
    min_score: float,
) -> Findings:
    """Propose, verify and derive. `matches` and `groups` list the result.

    Args:
        wanted: pairs to verify however weak their proposals are.
        thorough: the videos whose surest proposals are verified even if those are weak.
    """
    proposed = propose(videos, list(dict.fromkeys([*shortlisted, *wanted])))
    links = verify(videos, proposed, set(wanted), thorough)
    return Findings(links, reviewed, min_score)


def propose(videos: ComparedVideos, pairs: list[Pair]) -> dict[Pair, Proposed]:
    """Where the features of each pair agree, for the pairs in which any do."""
    comparisons = None if videos.query else videos.store.comparisons
    known = comparisons.proposals(VERSION) if comparisons else {}
    if new := [pair for pair in pairs if pair not in known]:
        from .propose.proposals import compare_features  # slow to import, and not needed if all is stored

        for batch in videos.in_batches(new, lambda _, a, b: compare_features(a, b), "Aligning"):
            known |= batch
            if comparisons:
                comparisons.save_proposals(VERSION, batch)
    return {pair: proposed for pair in pairs if (proposed := known[pair])}
