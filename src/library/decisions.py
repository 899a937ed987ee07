"""Review decisions. They are kept by content, so they outlast moves, removals and re-indexing."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import ShotlabError
from ..core.files import Location, Table, csv_bytes, write_csv
from ..formats.vcdb import LABEL_COLUMNS
from .opening import open_library
from .store import Store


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
        """A hit's ends move with the threshold and the pictures, so any overlap is the same hit."""
        if self.start_s is None or self.end_s is None or other.start_s is None or other.end_s is None:
            return self == other
        return (
            (self.a, self.b) == (other.a, other.b)
            and self.start_s < other.end_s
            and other.start_s < self.end_s
        )


@dataclass(frozen=True)
class Decision:
    """`detail` is what the reviewer saw: the match or the hit, as JSON."""

    subject: Subject
    accepted: bool
    detail: dict[str, Any]


class Decisions:
    """A library's decisions, as they were when this was made."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._by_videos: dict[tuple[str, str], dict[int, Decision]] = defaultdict(dict)
        rows = store.database.execute("SELECT rowid, * FROM decisions")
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
        with self.store.database as database:
            database.executemany(
                "DELETE FROM decisions WHERE rowid = ?", [[row] for row in self._about(subject)]
            )
            if accepted is not None:
                about = os.fsencode(subject.a), subject.b, subject.start_s, subject.end_s
                row = *about, accepted, json.dumps(detail, default=str)
                database.execute("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?)", row)


def export_decisions(library: Location, path: Location) -> Table:
    """Write the decisions as a CSV file, with a row per range, and return the rows. Paths are current.

    It replaces no file but an earlier export.
    """
    _check_replaceable(Path(path))
    with open_library(Path(library)) as store:
        decisions, files = list(Decisions(store)), store.files()
    held = {(str(file.path), file.digest) for file in files}
    by_digest = {file.digest: str(file.path) for file in files}

    def current(path: str, digest: str) -> str:
        return path if (path, digest) in held else by_digest.get(digest, path)

    rows = []
    for decision in decisions:
        detail, subject = decision.detail, decision.subject
        common = {"decision": "accepted" if decision.accepted else "rejected", "score": detail["score"]}
        if subject.start_s is None:
            sides = {side: current(detail[side], detail[f"{side}_digest"]) for side in "ab"}
            rows += [common | sides | {"kind": "pair"} | segment for segment in detail["segments"]]
        else:
            sides = {"a": subject.a, "b": current(detail["video"], subject.b)}
            span = {"b_start_s": subject.start_s, "b_end_s": subject.end_s}
            rows.append(common | sides | {"kind": "template"} | span)
    write_csv(Path(path), rows, LABEL_COLUMNS)
    return rows


def _check_replaceable(path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise ShotlabError(f"{path}: decisions are written as CSV. End the name with .csv.")
    if path.exists():
        header = csv_bytes([], LABEL_COLUMNS).rstrip()
        with path.open("rb") as file:
            if file.read(len(header)) not in (header, b""):
                raise ShotlabError(f"{path}: exists, and is no export of decisions. Choose another name.")
