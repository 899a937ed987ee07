"""Which film or video of a set a line of a file means."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ..core.errors import ShotlabError
from ..core.files import folded
from .labels import read_table, whole_number

NAME_COLUMNS = ("name", "film", "video", "episode", "topic")

Entry = tuple[str, str, str]  # where it stands, a name as it was written, and what the file says of it


def plain_name(name: str) -> str:
    """A name as it is compared. A spreadsheet turns 01 into 1, so numbers are compared as numbers."""
    return folded(name.replace("\\", "/")) if (number := whole_number(name)) is None else str(number)


class MemberNames:
    """A set's names. A file may leave out their folders and suffixes."""

    def __init__(self, names: Sequence[str]) -> None:
        self._meant = defaultdict(set)
        for name in names:
            parts = PurePosixPath(name).parts
            for tail in ("/".join(parts[start:]) for start in range(len(parts))):
                self._meant[plain_name(tail)].add(name)
                self._meant[plain_name(tail.removesuffix(PurePosixPath(tail).suffix))].add(name)

    def find(self, given: str, where: str) -> str | None:
        """The name that `given` stands for, if the set has it."""
        found = sorted(self._meant.get(plain_name(given.removeprefix("./")), ()))
        if given in found:
            return given
        if len(found) > 1:
            raise ShotlabError(f"{where}: {given} could be {found[0]} or {found[1]}. Give the whole name.")
        return found[0] if found else None


def read_named_column(path: Path, column: str) -> list[Entry]:
    """Each row's place, name and value in `column`, from a table that also has a column of names."""
    rows = read_table(path, column)
    names = next((name for name in NAME_COLUMNS if name in rows[0].cells), None)
    if names is None:
        raise ShotlabError(f"{path}: has no column of names. Call it {' or '.join(NAME_COLUMNS)}.")
    rows = read_table(path, column, names)
    return [(f"{path}, line {row.number}", row.cells[names], row.cells[column]) for row in rows]
