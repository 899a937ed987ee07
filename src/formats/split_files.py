"""A split that is given in a file: JSON with a list for each part, or a table with a row for each name."""

from collections.abc import Sequence
from pathlib import Path

from ..core.errors import ShotlabError
from ..core.files import folded, read_json
from ..core.splits import SPLITS
from .member_names import Entry, MemberNames, read_named_column

SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}


def read_split_file(path: Path, names: Sequence[str]) -> dict[str, str]:
    """The split of each of `names` that the file lists. It may leave out folders and suffixes."""
    members, splits = MemberNames(names), dict[str, str]()
    entries = _json_entries(path) if path.suffix.lower() == ".json" else read_named_column(path, "split")
    for where, given, word in entries:
        if (split := SPELLINGS.get(folded(word), folded(word))) not in SPLITS:
            raise ShotlabError(f"{where}: the split is {word[:40]!r}. Use train, val or test.")
        if (name := members.find(given, where)) is None:
            raise ShotlabError(f"{where}: the set has no {given[:200]!r}. Its names are like {names[0]!r}.")
        if splits.setdefault(name, split) != split:
            raise ShotlabError(f"{where}: {given} is in {splits[name]} and again in {split}. Keep one.")
    return splits


def _json_entries(path: Path) -> list[Entry]:
    entries = []
    for split, listed in read_json(path).items():
        if not isinstance(listed, list):
            raise ShotlabError(f'{path}: "{split}" must be a list of names. Correct it.')
        entries += [(str(path), str(name), split) for name in listed]
    return entries
