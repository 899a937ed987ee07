"""The one reader of label files, in the forms that editors and spreadsheets save them."""

import re
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from .errors import ShotlabError
from .files import read_text
from .limits import LABEL_FILE_BYTES

# Spreadsheets may add ".0". Three zeros could be a thousands group, so they are not accepted.
WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,15}(\.00?)?")


@dataclass(frozen=True)
class Line:
    """The fields of one line, and where it stands."""

    path: Path
    number: int
    fields: list[str]

    def error(self, message: str) -> ShotlabError:
        return ShotlabError(f"{self.path}, line {self.number}: {message}")

    def integer(self, text: str) -> int:
        if not WHOLE_NUMBER.fullmatch(text):
            raise self.error(f"{text[:40]!r} is not a whole number. Correct it.")
        return int(text.partition(".")[0])

    def integers(self, *meanings: str, further: int = 0) -> list[int]:
        """One whole number for each of `meanings`. Exactly `further` more may follow."""
        if len(self.fields) not in (len(meanings), len(meanings) + further):
            raise self.error(f"expected {', '.join(meanings)}, but the line has {len(self.fields)} field(s).")
        return [self.integer(field) for field in self.fields][: len(meanings)]


def read_numbers(path: Path) -> list[Line]:
    """Read lines of numbers, set apart by spaces, tabs, commas, semicolons or bars.

    Empty lines are skipped, and so are title and header lines above the first line of numbers.
    """

    def is_title(line: Line) -> bool:
        return not re.match(r"[+-]?[0-9]", line.fields[0]) or any(
            re.search(r"[^\W\d]{3}", field) for field in line.fields
        )

    lines = (
        Line(path, number, re.findall(r"""[^\s,;|"']+""", text))
        for number, text in enumerate(read_text(path, LABEL_FILE_BYTES).split("\n"), 1)
    )
    return list(dropwhile(is_title, (line for line in lines if line.fields)))
