"""Matches and hits as tables and files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from ..copies.find import Copies
from ..core.errors import ShotlabError
from ..core.files import Table, check_writable, write_csv, write_json
from ..core.spans import Span
from ..library.comparisons import Segment
from ..library.files import FileFacts
from ..search.hits import Hit, Hits

MATCH_COLUMNS = ["a", "b", "score", "kind", *(field.name for field in fields(Segment)), "group", "decision"]
MATCH_COLUMNS += ["sound", "files", "only_a", "only_b"]
FACTS = [field.name for field in fields(FileFacts) if field.name != "video"]
FILE_COLUMNS = ["keep", "keep_reason", *(f"{side}_{name}" for side in "ab" for name in FACTS)]
HIT_COLUMNS = [field.name for field in fields(Hit)]


def rows(result: Copies | Hits) -> Table:
    """A row per hit, or per segment of each match. `group` numbers the groups of duplicates from 1."""
    if isinstance(result, Hits):
        return [vars(hit) | {"video": str(hit.video)} for hit in result.hits]
    group_of = {video: number for number, group in enumerate(result.groups, 1) for video in group}
    return [
        {"a": str(match.a), "b": str(match.b), "score": match.score, "kind": match.kind, **vars(segment)}
        | {"group": group_of.get(match.a) if group_of.get(match.a) == group_of.get(match.b) else None}
        | {"decision": match.decision, "sound": match.sound}
        | {"files": "linked" if match.linked else "identical" if match.identical else None}
        | {"only_a": _as_text(match.only_a), "only_b": _as_text(match.only_b)}
        for match in result.matches
        for segment in match.segments
    ]


def _rows_with_facts(copies: Copies) -> Table:
    facts = {str(file.video): vars(file) | {"damage": _as_text(file.damage or ())} for file in copies.files}
    keeps = dict(enumerate(zip(copies.keep, copies.keep_reasons, strict=True), 1))

    def added(row: Mapping[str, Any]) -> dict[str, object]:
        keep, reason = keeps.get(row["group"], (None, None))
        of_sides = {f"{side}_{name}": facts.get(row[side], {}).get(name) for side in "ab" for name in FACTS}
        return {"keep": keep, "keep_reason": reason} | of_sides

    return [{**row, **added(row)} for row in rows(copies)]


def _as_text(spans: Sequence[Span]) -> str | None:
    return " ".join(f"{span.start_s:.1f}-{span.end_s:.1f}" for span in spans) or None


def check_report(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise ShotlabError(f"{path}: unknown format. End the name with .csv or .json.")
    check_writable(path.parent)


def save_matches(result: Copies | Hits, path: str | Path) -> None:
    """Write what `find_copies` or a search returned as CSV or JSON, by the suffix."""
    check_report(path := Path(path))
    if path.suffix.lower() == ".json":
        write_json(path, asdict(result))
    elif isinstance(result, Copies):
        write_csv(path, _rows_with_facts(result), MATCH_COLUMNS + FILE_COLUMNS)
    else:
        write_csv(path, rows(result), HIT_COLUMNS)
