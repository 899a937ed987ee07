"""Comparing and checking pairs of a library's videos. The library keeps each result, so none is made twice."""

import json
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.console import messages, track
from ...core.threads import THREADS, map_ahead
from ...library.comparisons import Checked, Framing, Proposed, Segment
from ...library.files import StoredFile
from ...library.frame_features import FrameFeatures
from ...library.store import Store
from .sound import BANDS, Levels, compare_sound

if TYPE_CHECKING:
    from .checker import LibraryVideo, Outcome
    from .grey_frame_cache import GreyFrameCache

Pair = tuple[int, int]  # videos, in the order of their digests

VERSION = 2  # of proposing and checking; results of another are made again
FEW_THREADS = min(THREADS, 4)  # part of the work holds Python's lock
PAIRS_WORTH_A_PROCESS = 25
SAVE_EVERY_S = 2.0
SOUNDS_KEPT = 512


class PairVerifier:
    """The aligner and the checker are slow to import, and are not needed when all results are stored."""

    def __init__(self, store: Store, files: dict[int, list[StoredFile]]) -> None:
        self.store, self.files = store, files
        self.proposed: dict[Pair, Proposed | None] = {}
        self.checked: dict[Pair, Checked] = {}
        self._sounds: dict[int, Levels] = {}
        self._unsaved: list[Pair] = []
        self._can_save = True
        self._sound_of = lru_cache(SOUNDS_KEPT)(self._read_sound)
        rows = store.database.execute(
            "SELECT a, b, proposed, checked FROM comparisons WHERE version = ?", [VERSION]
        )
        for a, b, proposed, checked in rows:
            self.proposed[a, b] = proposed and Proposed(*_from_json(proposed))
            if checked:
                *fields, (ours, theirs) = _from_json(checked)
                self.checked[a, b] = replace(Checked(*fields), framings=(Framing(*ours), Framing(*theirs)))

    def propose(self, pairs: Sequence[Pair]) -> None:
        """Fill `proposed`."""
        if wanted := [pair for pair in pairs if pair not in self.proposed]:
            from ..propose.proposals import compare_features

            self.proposed.update(self._each(wanted, lambda _, a, b: compare_features(a, b), "Aligning"))
            self._save()

    def check(self, pairs: Sequence[Pair]) -> None:
        """Fill `checked`, but for the pairs whose pictures are out of reach."""
        if not (wanted := [pair for pair in pairs if pair not in self.checked]):
            return
        from .checker import LibraryVideo

        def check(pair: Pair, a: FrameFeatures, b: FrameFeatures) -> Outcome | None:
            return checker(LibraryVideo(a, self.files[pair[0]]), LibraryVideo(b, self.files[pair[1]]))

        with self._checker(len(wanted)) as (checker, at_once):
            for pair, outcome in self._each(wanted, check, "Checking", at_once):
                if outcome:
                    self.checked[pair], *sounds = outcome
                    self._sounds.update(zip(pair, sounds, strict=True) if outcome[0].segments else [])
        self._save()

    @contextmanager
    def _checker(
        self, pairs: int
    ) -> Iterator[tuple[Callable[[LibraryVideo, LibraryVideo], Outcome | None], int]]:
        """With how many calls to have under way. A process takes a second to start, so few pairs get threads."""
        from ...core.processes import Workers, can_start_processes
        from .checker import check_pair, check_pair_in_worker

        if (count := min(THREADS, pairs // PAIRS_WORTH_A_PROCESS)) > 1 and can_start_processes():
            with Workers(count) as workers:
                yield partial(workers.call, check_pair_in_worker), count + 1
        else:
            with self._shelf as shelf:
                yield partial(check_pair, shelf), FEW_THREADS

    def sound_along(self, pair: Pair, segments: list[Segment]) -> str | None:
        """For a pair that was not checked itself."""
        return compare_sound(self._sound_of(pair[0]), self._sound_of(pair[1]), segments)

    @cached_property
    def _shelf(self) -> GreyFrameCache:
        from .grey_frame_cache import GreyFrameCache

        return GreyFrameCache()

    def _read_sound(self, video: int) -> Levels:
        """Empty if the video has no track, or is out of reach."""
        if (levels := self._sounds.get(video)) is not None:
            return levels
        if row := self.store.database.execute(
            "SELECT levels FROM sounds WHERE video = ?", [video]
        ).fetchone():
            return np.frombuffer(zlib.decompress(row[0]), np.uint8).reshape(-1, BANDS)
        if (reel := self._shelf.reel_of(self.files[video])) is None:
            return np.zeros((0, BANDS), np.uint8)
        self._sounds[video] = levels = reel.sound
        self._save()
        return levels

    def _each[Result](
        self,
        pairs: list[Pair],
        work: Callable[[Pair, FrameFeatures, FrameFeatures], Result],
        description: str,
        at_once: int = FEW_THREADS,
    ) -> Iterator[tuple[Pair, Result | None]]:
        """This thread reads and saves while others work, so that a library larger than memory costs no waiting."""

        def work_on(item: tuple[Pair, FrameFeatures | None, FrameFeatures | None]) -> Result | None:
            pair, a, b = item
            return work(pair, a, b) if a and b else None

        features, saved = lru_cache(maxsize=16)(self.store.features), time.monotonic()
        read = ((pair, features(pair[0]), features(pair[1])) for pair in track(pairs, description))
        with map_ahead(work_on, read, at_once) as results:
            for pair, result in zip(pairs, results, strict=True):
                yield pair, result
                self._unsaved.append(pair)
                if time.monotonic() - saved > SAVE_EVERY_S:
                    self._save()
                    saved = time.monotonic()

    def _save(self) -> None:
        """A video that an indexer has just removed is passed over."""
        pairs, self._unsaved = self._unsaved, []
        sounds = list(self._sounds.items())
        if not self._can_save:
            return
        rows = [
            (*pair, VERSION, _as_json(self.proposed[pair]), _as_json(self.checked.get(pair)))
            for pair in pairs
        ]
        try:
            with self.store.database as database:
                database.executemany(
                    "REPLACE INTO comparisons SELECT ?1, ?2, ?3, ?4, ?5 "
                    "WHERE (SELECT count(*) FROM videos WHERE id IN (?1, ?2)) = 2",
                    rows,
                )
                database.executemany(
                    "INSERT OR IGNORE INTO sounds SELECT id, ?2 FROM videos WHERE id = ?1",
                    [(video, zlib.compress(levels.tobytes(), 1)) for video, levels in sounds],
                )
        except sqlite3.OperationalError as error:
            self._can_save = False
            messages.print(f"warning: {self.store.folder}: the checks are not kept: {error}.")
            return
        for video, _ in sounds:
            del self._sounds[video]


def _as_json(result: Proposed | Checked | None) -> str | None:
    return json.dumps(astuple(result), separators=(",", ":")) if result else None


def _from_json(text: str) -> list[Any]:
    score, segments, *rest = json.loads(text)
    return [score, [Segment(*times_s) for times_s in segments], *rest]
