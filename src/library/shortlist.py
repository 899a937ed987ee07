"""The FAISS index of fingerprints, which says which videos are worth aligning."""

from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from ..core.files import atomic, file_digest
from .frame_features import Codes, from_codes
from .store import Store

FILE = "index.faiss"
EXACT_UP_TO = 20_000  # fingerprints; a larger library gets a graph, whose search time hardly grows
EXACT_NEIGHBOURS, MOST_NEIGHBOURS = 128, 4096
LEAST_SIMILARITY = 0.4
VERY_NEAR, ITSELF = 0.7, 0.95
LOOK_ALIKES, LOOK_ALIKES_IN_GRAPH = 24, 2  # per video
NEAREST_OF_A_CROWD = 12  # fingerprints
LEAST_LIVE_SHARE = 0.8  # a saved index with more removed videos in it is made again
LINKS, BUILD_EFFORT = 16, 48
PAIRS_EFFORT, QUERY_EFFORT = 32, 512  # a pair is sought from both of its videos, and a query only once

Ids = NDArray[np.int64]


class Shortlist:
    """Loads the saved index and adds what the database has gained. A stale or damaged one is made anew."""

    def __init__(self, store: Store) -> None:
        self.store, self.last_id = store, 0
        self.index: Any = None
        total, saved, path = (
            store.videos.fingerprint_count(),
            store.settings.get("index"),
            store.folder / FILE,
        )
        if saved and path.is_file() and saved["graph"] == (total > EXACT_UP_TO):
            with path.open("rb") as file:
                mostly_live = (
                    store.videos.fingerprint_count(saved["last_id"]) > LEAST_LIVE_SHARE * saved["count"]
                )
                if mostly_live and file_digest(path) == saved["digest"]:
                    self.index = faiss.read_index(faiss.PyCallbackIOReader(file.read))
                    self.last_id = saved["last_id"]
        self.graph, self.changed = total > EXACT_UP_TO, False
        for ids, videos, codes in store.videos.fingerprint_batches(self.last_id):
            if self.index is None:
                self.index = _new_index(codes.shape[1], self.graph)
            self.index.add_with_ids(from_codes(codes), videos)
            self.last_id, self.changed = int(ids[-1]), True

    def save(self) -> None:
        if self.changed:
            with atomic(self.store.folder / FILE) as scratch, scratch.open("wb") as file:
                faiss.write_index(self.index, faiss.PyCallbackIOWriter(file.write))
            record = {"digest": file_digest(self.store.folder / FILE), "graph": self.graph}
            self.store.settings.save(index=record | {"last_id": self.last_id, "count": self.index.ntotal})

    def candidates(
        self, owners: Ids, codes: Codes, look_alikes: int, effort: int = QUERY_EFFORT, held: bool = False
    ) -> Ids:
        """(count, 2): each owner of some `codes`, with each other video that is worth aligning with it.

        Those are all whose fingerprints are very near, and the `look_alikes` nearest of the rest. A large
        library holds look-alikes of everything, and aligning them all would take quadratic time. Removed
        videos may be among them.

        Args:
            held: whether the codes are the library's own. Of a crowd of very near ones, only the nearest few and
                the earliest are then taken, which links them all.
        """
        found = [np.zeros((0, 3))]
        rows, count = np.arange(len(codes)), effort // 2 if self.graph else EXACT_NEIGHBOURS
        while len(rows) and self.index is not None and count <= MOST_NEIGHBOURS:
            settings = faiss.SearchParametersHNSW(efSearch=max(effort, count)) if self.graph else None
            similarities, videos = self.index.search(from_codes(codes[rows]), count, params=settings)
            close = (similarities >= LEAST_SIMILARITY) & (videos >= 0) & (videos != owners[rows, None])
            if held:
                close &= ~_crowd(close & (similarities >= VERY_NEAR), videos)
            found.append(
                np.column_stack([owners[rows[close.nonzero()[0]]], videos[close], similarities[close]])
            )
            has_more = similarities[:, -1] >= VERY_NEAR
            # A search of the graph that does not find the fingerprint itself has lost its way.
            is_lost = (similarities[:, 0] < ITSELF) & (held and self.graph and count < QUERY_EFFORT)
            rows, count = rows[has_more | is_lost], 4 * count
        table = np.concatenate(found)
        table = table[np.lexsort((-table[:, 2], table[:, 0]))]
        table = table[np.sort(np.unique(table[:, :2], axis=0, return_index=True)[1])]  # each pair's nearest
        others = (table[:, 2] < VERY_NEAR).cumsum()
        before = np.append(0, others)[table[:, 0].searchsorted(table[:, 0])]
        return table[others - before <= look_alikes, :2].astype(np.int64)

    def pairs(self) -> Ids:
        """(count, 2): every pair of videos that is worth aligning, once."""
        look_alikes = LOOK_ALIKES_IN_GRAPH if self.graph else LOOK_ALIKES
        found = [
            self.candidates(owners, codes, look_alikes, PAIRS_EFFORT, held=True)
            for _, owners, codes in self.store.videos.fingerprint_batches()
        ]
        return np.unique(np.sort(np.concatenate([np.zeros((0, 2), np.int64), *found])), axis=0)


def _crowd(very_near: NDArray[np.bool_], videos: Ids) -> NDArray[np.bool_]:
    earliest = np.where(very_near, videos, np.iinfo(np.int64).max).min(1, keepdims=True)
    crowd: NDArray[np.bool_] = very_near & (very_near.cumsum(1) > NEAREST_OF_A_CROWD) & (videos != earliest)
    return crowd


def _new_index(width: int, graph: bool) -> Any:
    index: Any = faiss.IndexFlatIP(width)
    if graph:
        index = faiss.IndexHNSWSQ(
            width, faiss.ScalarQuantizer.QT_8bit_uniform, LINKS, faiss.METRIC_INNER_PRODUCT
        )
        index.hnsw.efConstruction = BUILD_EFFORT
        # This sets the range of a unit vector's parts.
        index.train(np.full((2, width), [[-0.5], [0.5]], dtype=np.float32))
    return faiss.IndexIDMap(index)
