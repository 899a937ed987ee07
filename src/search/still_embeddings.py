"""What a model sees in a library's stills. The first search makes it, and the library keeps it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..core.cache.archives import Arrays, cached
from ..core.console import messages, track
from ..core.files import content_digest, digest
from ..core.threads import map_ahead
from ..core.vectors import Values
from ..features.key_stills import KeyStills, stills_of
from ..library.files import StoredFile
from ..library.stills import StillEmbeddings
from ..library.store import Store
from ..video.batch import each_video
from ..video.frames import Picture
from ..video.source import Video

LEVELS = 320  # to a unit of a unit vector's part. Hardly any part is beyond 127 of them.


@dataclass(frozen=True)
class StillEmbedder:
    """Embeds a library's stills. `key` names the model, and `embed` gives small values for each picture."""

    store: Store
    key: object
    embed: Callable[[Iterable[Picture]], Values]

    def every_video(self) -> Iterator[StillEmbeddings]:
        """The embeddings of each video that has stills. New ones are made, and kept in the library."""
        table, model = self.store.embeddings, digest(self.key)
        lacking = table.lacking(model)
        yield from table.of(model)
        held = ((video, self.store.stills.of(video)) for video in track(lacking, "Looking at new videos"))
        with map_ahead(self._make, ((video, stills) for video, stills in held if stills)) as made:
            for embeddings in made:
                table.save(model, embeddings)
                yield embeddings

    def of(self, video: int) -> StillEmbeddings | None:
        if stored := list(self.store.embeddings.of(digest(self.key), video)):
            return stored[0]
        stills = self.store.stills.of(video)
        return self._make((video, stills)) if stills else None

    def _make(self, item: tuple[int, KeyStills]) -> StillEmbeddings:
        video, stills = item
        arrays = cached((self.key, LEVELS, content_digest(stills.jpegs)), partial(self._embed, stills))
        return StillEmbeddings(video, stills.samples, arrays["codes"])

    def _embed(self, stills: KeyStills) -> Arrays:
        vectors = self.embed(stills.pictures()).reshape(len(stills.samples), -1)
        return {"codes": np.rint(vectors * LEVELS).clip(-127, 127).astype(np.int8)}


def add_missing_stills(store: Store, consequence: str) -> list[int]:
    """Read the videos that format 1 indexed without stills, once. Returns those that still lack them."""
    held = map(store.files.of, store.stills.lacking())
    here = {file.path: file for files in held for file in [*filter(StoredFile.is_unchanged, files)][:1]}

    def read(video: Video) -> KeyStills | None:
        return stills_of(video) if video.digest == here[video.path].digest else None

    with each_video(list(here), read, "Taking stills") as outcomes:
        for path, stills in outcomes:
            if isinstance(stills, KeyStills) and not store.stills.add_later(here[path].video, stills):
                break
    if left := store.stills.lacking():
        messages.print(
            f"warning: {len(left)} video(s) have no stills yet and are out of reach, so they {consequence}."
        )
    return left
