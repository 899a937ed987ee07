"""The FAISS index of fingerprints, which says which videos are worth aligning."""

from collections.abc import Iterator
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from ..features.frame_features import from_codes
from ..files import atomic, file_digest
from .store import Store

FILE = "index.faiss"
EXACT_UP_TO = 20_000  # fingerprints; a larger library gets a graph, whose search time hardly grows
NEIGHBOURS, MOST_NEIGHBOURS = 16, 4096
LEAST_SIMILARITY = 0.4
CROWDED = 0.7  # if even the last neighbour is this near, there are more copies behind it
LINKS, BUILD_EFFORT, SEARCH_EFFORT = 16, 64, 48


class Shortlist:
    """Loads the saved index and adds what the database has gained. A stale or damaged one is made anew."""

    def __init__(self, store: Store) -> None:
        self.store, self.last_id = store, 0
        self.index: Any = None
        total, saved, path = store.fingerprint_count(), store.setting("index"), store.folder / FILE
        if saved and path.is_file() and saved["graph"] == (total > EXACT_UP_TO):
            with path.open("rb") as file:
                mostly_live = store.fingerprint_count(saved["last_id"]) > 0.8 * saved["count"]
                if mostly_live and file_digest(path) == saved["digest"]:
                    self.index, self.last_id = (
                        faiss.read_index(faiss.PyCallbackIOReader(file.read)),
                        saved["last_id"],
                    )
        self.graph, self.changed = total > EXACT_UP_TO, False
        for ids, videos, codes in store.fingerprint_batches(self.last_id):
            if self.index is None:
                self.index = _new_index(codes.shape[1], self.graph)
            self.index.add_with_ids(from_codes(codes), videos)
            self.last_id, self.changed = int(ids[-1]), True

    def save(self) -> None:
        if self.changed:
            with atomic(self.store.folder / FILE) as scratch, scratch.open("wb") as file:
                faiss.write_index(self.index, faiss.PyCallbackIOWriter(file.write))
            record = {"digest": file_digest(self.store.folder / FILE), "graph": self.graph}
            self.store.save_settings(index=record | {"last_id": self.last_id, "count": self.index.ntotal})

    def near(
        self, codes: NDArray[np.int8], least: float = LEAST_SIMILARITY
    ) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """Rows of `codes`, each with a video that has a fingerprint near it, or had before its removal."""
        rows, count = np.arange(len(codes)), NEIGHBOURS * (1 if self.graph else 8)
        while len(rows) and self.index is not None and count <= MOST_NEIGHBOURS:
            settings = faiss.SearchParametersHNSW(efSearch=max(SEARCH_EFFORT, count)) if self.graph else None
            similarities, videos = self.index.search(from_codes(codes[rows]), count, params=settings)
            close = (similarities >= least) & (videos >= 0)
            yield rows[close.nonzero()[0]], videos[close]
            rows, count = rows[similarities[:, -1] >= CROWDED], 4 * count

    def pairs(self) -> NDArray[np.int64]:
        """(count, 2): every pair of different videos with near fingerprints, once."""
        found = [np.zeros((0, 2), np.int64)]
        for _, owners, codes in self.store.fingerprint_batches():
            for rows, videos in self.near(codes):
                pairs = np.column_stack([owners[rows], videos])
                found.append(np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0))
        return np.unique(np.concatenate(found), axis=0)


def _new_index(width: int, graph: bool) -> Any:
    index: Any = faiss.IndexFlatIP(width)
    if graph:
        index = faiss.IndexHNSWSQ(
            width, faiss.ScalarQuantizer.QT_8bit_uniform, LINKS, faiss.METRIC_INNER_PRODUCT
        )
        index.hnsw.efConstruction = BUILD_EFFORT
        index.train(
            np.full((2, width), [[-0.5], [0.5]], dtype=np.float32)
        )  # the range of a unit vector's parts
    return faiss.IndexIDMap(index)
