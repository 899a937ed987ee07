"""A split that is given in a file: JSON with a list for each part, or a table with a row for each name."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ..core.errors import ShotlabError
from ..core.files import folded, read_json
from ..core.splits import SPLITS
from .labels import read_table, whole_number

NAME_COLUMNS = ("name", "film", "video", "episode", "topic")
SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}


def read_split_file(path: Path, names: Sequence[str]) -> dict[str, str]:
    """The split of each of `names` that the file lists. It may leave out folders and suffixes."""
    meant = defaultdict(set)
    for name in names:
        for spelling in _spellings(name):
            meant[spelling].add(name)
    splits: dict[str, str] = {}
    for where, given, word in _json_entries(path) if path.suffix.lower() == ".json" else _rows(path):
        if (split := SPELLINGS.get(folded(word), folded(word))) not in SPLITS:
            raise ShotlabError(f"{where}: the split is {word[:40]!r}. Use train, val or test.")
        found = sorted(meant[_plain(given)])
        if given in found:
            found = [given]
        if not found:
            raise ShotlabError(f"{where}: the set has no {given[:200]!r}. Its names are like {names[0]!r}.")
        if len(found) > 1:
            raise ShotlabError(f"{where}: {given} could be {found[0]} or {found[1]}. Give the whole name.")
        if splits.setdefault(found[0], split) != split:
            raise ShotlabError(f"{where}: {given} is in {splits[found[0]]} and again in {split}. Keep one.")
    return splits


def _plain(name: str) -> str:
    """A spreadsheet turns 01 into 1, so numbers are compared as numbers."""
    return folded(name.replace("\\", "/")) if (number := whole_number(name)) is None else str(number)


def _spellings(name: str) -> set[str]:
    parts = PurePosixPath(name).parts
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    return {_plain(each) for tail in tails for each in (tail, tail.removesuffix(PurePosixPath(tail).suffix))}


def _json_entries(path: Path) -> list[tuple[str, str, str]]:
    entries = []
    for split, listed in read_json(path).items():
        if not isinstance(listed, list):
            raise ShotlabError(f'{path}: "{split}" must be a list of names. Correct it.')
        entries += [(str(path), str(name), split) for name in listed]
    return entries


def _rows(path: Path) -> list[tuple[str, str, str]]:
    rows = read_table(path, "split")
    column = next((name for name in NAME_COLUMNS if name in rows[0].cells), None)
    if column is None:
        raise ShotlabError(f"{path}: has no column of names. Call it {' or '.join(NAME_COLUMNS)}.")
    return [
        (f"{path}, line {row.number}", row.cells[column], row.cells["split"])
        for row in read_table(path, "split", column)
    ]
