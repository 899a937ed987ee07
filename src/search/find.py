"""Searching a library by pictures, by a video or by words."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from ..copies.find import check_score
from ..core.console import messages
from ..core.errors import ShotlabError
from ..core.files import Location
from ..core.vectors import Values
from ..features.siglip import embed_phrases, embed_pictures, siglip_spec
from ..features.weights import DEFAULT_TEXT_MODEL, model_key
from ..library.comparisons import DEFAULT_MIN_SCORE
from ..library.decisions import Decisions, Subject
from ..library.encoder import Encoder
from ..library.files import matchable
from ..library.frame_features import BLANK, from_codes
from ..library.opening import open_library
from ..library.shortlist import Shortlist
from ..library.templates import make_templates, save_templates
from ..video.frames import Picture
from ..video.pictures import resize
from ..video.sampling import SAMPLES_PER_S
from ..video.source import Video
from .hits import Hit, Hits, appearances, in_order
from .still_embeddings import StillEmbedder, add_missing_stills
from .template_search import reviewed_hits

NEAREST = 10


def find_templates(library: Location, templates: Location, min_score: float = DEFAULT_MIN_SCORE) -> Hits:
    """Every appearance of each template's pictures, or of things of their kind, by the library's stills.

    The library keeps the templates, and reviewed hits sharpen the next search.

    Args:
        templates: a folder with a subfolder of pictures for each template, or with one template's pictures.
    """
    check_score(min_score)
    with open_library(Path(library)) as store:
        made = make_templates(store, Path(templates))
        try:
            save_templates(store, made)
        except sqlite3.OperationalError as error:
            messages.print(f"warning: {library}: the templates are not kept for review: {error}.")
        return Hits([hit for _, hit in reviewed_hits(store, made, min_score) if hit.decision != "rejected"])


def find_video(library: Location, video: Location, min_score: float = 0.0, count: int = NEAREST) -> Hits:
    """The `count` videos nearest to one that need not be in the library, with a hit per shared range.

    Scores are those of `find_copies`: from 0.5 on, a hit is taken for a copy.
    """
    from ..copies.lookup import findings_for, nearest_videos  # slow to import, and no other search needs them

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
                if (file.path, file.digest) != (query.resolve(), asked.digest) and verdict != "rejected":
                    spans_s = [(segment.b_start_s, segment.b_end_s) for segment in finding.segments]
                    found.append(
                        [
                            Hit(str(query), file.path, *span_s, finding.score, verdict, finding.kind)
                            for span_s in spans_s
                        ]
                    )
    found.sort(key=lambda hits: in_order(hits[0]))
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
    """Where a phrase describes the picture, by the library's stills. It keeps the first search's work."""
    check_score(min_score)
    if not text.strip():
        raise ShotlabError("The text is empty. Say what to look for.")
    hits = []
    with open_library(Path(library)) as store:
        phrases, side = embed_phrases(model, [text]), siglip_spec(model).size

        def embed(pictures: Iterable[Picture]) -> Values:
            return embed_pictures(model, (resize(picture, side, side, sharp=True) for picture in pictures))

        add_missing_stills(store, "are not searched")
        videos = matchable(store.files())
        for looks in StillEmbedder(store, ("siglip", model_key(model)), embed).every_video():
            scores = phrases.scores(from_codes(looks.codes))[:, 0]
            for file in videos.get(looks.video, []):
                edges_s = [*(looks.samples / SAMPLES_PER_S).tolist(), file.duration_s]
                runs = appearances(scores, min_score, 0)
                hits += [
                    Hit(text, file.path, edges_s[first], edges_s[last + 1], score)
                    for first, last, score in runs
                ]
    return Hits(sorted(hits, key=in_order))
