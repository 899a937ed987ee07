"""Matches and hits as tables and files."""

from dataclasses import asdict, fields
from pathlib import Path

from ..copies.comparisons import Segment, Span
from ..copies.find import Hit, Hits
from ..copies.pairs import Copies
from ..core.errors import ShotlabError
from ..core.files import Table, check_writable, write_csv, write_json

MATCH_COLUMNS = ["a", "b", "score", "kind", *(field.name for field in fields(Segment)), "group", "decision"]
MATCH_COLUMNS += ["sound", "files", "only_a", "only_b"]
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


def _as_text(spans: list[Span]) -> str | None:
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
    else:
        write_csv(path, rows(result), MATCH_COLUMNS if isinstance(result, Copies) else HIT_COLUMNS)
