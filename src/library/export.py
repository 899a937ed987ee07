"""`shotlab review --export`: a library's decisions as a file of labels."""

from pathlib import Path

from ..core.errors import ShotlabError
from ..core.files import Location, Table, csv_bytes, write_csv
from ..formats.vcdb import LABEL_COLUMNS
from .opening import open_library


def export_decisions(library: Location, path: Location) -> Table:
    """Write the decisions as a CSV file, with a row per range, and return the rows. Paths are current.

    It replaces no file but an earlier export.
    """
    _check_replaceable(Path(path))
    with open_library(Path(library)) as store:
        decisions, files = list(store.decisions()), store.files.all()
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
