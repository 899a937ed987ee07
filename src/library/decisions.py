"""Review decisions. They are kept by content, so they outlast moves, removals and re-indexing."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .table import Table


@dataclass(frozen=True)
class Subject:
    """A pair of videos, as two digests in order; or a hit, as a template's name, a digest and a span."""

    a: str
    b: str
    start_s: float | None = None
    end_s: float | None = None

    @classmethod
    def pair(cls, one: str, other: str) -> Subject:
        return cls(min(one, other), max(one, other))

    def is_about(self, other: Subject) -> bool:
        """Whether both mean the same. A hit's ends move with the threshold and the pictures, so any overlap counts."""
        if self.start_s is None or self.end_s is None or other.start_s is None or other.end_s is None:
            return self == other
        return (
            (self.a, self.b) == (other.a, other.b)
            and self.start_s < other.end_s
            and other.start_s < self.end_s
        )


@dataclass(frozen=True)
class Decision:
    """A verdict on a subject. `detail` is what the reviewer saw: the match or the hit, as JSON."""

    subject: Subject
    accepted: bool
    detail: dict[str, Any]


class Decisions(Table):
    """A library's decisions, as they were when this was made."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        super().__init__(folder, database)
        self._by_videos: dict[tuple[str, str], dict[int, Decision]] = defaultdict(dict)
        rows = database.execute("SELECT rowid, * FROM decisions")
        for row, a, b, start_s, end_s, accepted, detail in rows:
            subject = Subject(os.fsdecode(a), b, start_s, end_s)
            self._by_videos[subject.a, b][row] = Decision(subject, bool(accepted), json.loads(detail))

    def __iter__(self) -> Iterator[Decision]:
        return (decision for rows in self._by_videos.values() for decision in rows.values())

    def _about(self, subject: Subject) -> dict[int, Decision]:
        rows = self._by_videos.get((subject.a, subject.b), {})
        return {row: decision for row, decision in rows.items() if decision.subject.is_about(subject)}

    def verdict(self, subject: Subject) -> str | None:
        """`accepted`, `rejected`, or None if it has not been reviewed."""
        if not (decisions := self._about(subject).values()):
            return None
        return "accepted" if any(decision.accepted for decision in decisions) else "rejected"

    def save(self, subject: Subject, accepted: bool | None, detail: dict[str, Any]) -> None:
        """Replace any earlier decision on the subject. None withdraws it."""
        with self.database:
            for row in self._about(subject):
                self.database.execute("DELETE FROM decisions WHERE rowid = ?", [row])
            if accepted is not None:
                about = os.fsencode(subject.a), subject.b, subject.start_s, subject.end_s
                self._put("decisions", *about, accepted, json.dumps(detail, default=str))
