"""Searching a library by pictures, by a video or by words."""

from collections.abc import Iterable
from pathlib import Path

from ..copies.matches import Match
from ..copies.scores import DEFAULT_MIN_SCORE, check_score
from ..core.errors import ShotlabError
from ..core.files import Location
from ..core.vectors import Values
from ..features.siglip import embed_phrases, embed_pictures, siglip_spec
from ..features.weights import DEFAULT_TEXT_MODEL, model_key
from ..library.files import matchable
from ..library.frame_features import BLANK, from_codes
from ..library.opening import open_library
from ..video.frames import Picture
from ..video.pictures import resize
from ..video.sampling import SAMPLES_PER_S
from ..video.source import Video
from .hits import Hit, Hits, appearances, in_order
from .still_embeddings import StillEmbedder, add_missing_stills
from .template_search import reviewed_hits
from .templates import make_templates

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
        store.templates.save(made)
        return Hits([hit for _, hit in reviewed_hits(store, made, min_score) if hit.decision != "rejected"])


def find_video(library: Location, video: Location, min_score: float = 0.0, count: int = NEAREST) -> Hits:
    """The `count` videos nearest to one that need not be in the library, with a hit per shared range.

    Scores are those of `find_copies`: from 0.5 on, a hit is taken for a copy.
    """
    from ..copies.lookup import LibraryLookup  # slow to import, and no other search needs it

    check_score(min_score)
    query = Path(video)
    with open_library(Path(library)) as store:
        asked, lookup = Video.at(query), LibraryLookup(store)
        description = lookup.encoder.describe(asked)
        if not description.features.shown.any():
            raise ShotlabError(f"{query}: {BLANK}. Search with another video.")
        found = lookup.matches(asked, description, min_score, count)
    others = [match for file, match in found if (file.path, file.digest) != (query.resolve(), asked.digest)]
    # Copies are never cut off by `count`: it limits only the look-alikes after them.
    shown = [match for rank, match in enumerate(others) if rank < count or match.score >= DEFAULT_MIN_SCORE]
    return Hits([hit for match in shown for hit in _hits_of(match)])


def _hits_of(match: Match) -> list[Hit]:
    details = match.score, match.decision, match.kind
    return [Hit(str(match.a), match.b, each.b_start_s, each.b_end_s, *details) for each in match.segments]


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
        videos = matchable(store.files.all())
        for embeddings in StillEmbedder(store, ("siglip", model_key(model)), embed).every_video():
            scores = phrases.scores(from_codes(embeddings.codes))[:, 0]
            for file in videos.get(embeddings.video, []):
                edges_s = [*(embeddings.samples / SAMPLES_PER_S).tolist(), file.duration_s]
                runs = appearances(scores, min_score, 0)
                hits += [
                    Hit(text, file.path, edges_s[first], edges_s[last + 1], score)
                    for first, last, score in runs
                ]
    return Hits(sorted(hits, key=in_order))
