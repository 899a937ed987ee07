"""The one reader of label files, in the forms that editors and spreadsheets save them."""

import csv
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ShotlabError
from ..core.files import read_lines, unescape_formula
from ..core.limits import ARRAY_FILE_BYTES, TABLE_LINES

# Spreadsheets may add ".0". Three zeros could be a thousands group, so they are not accepted.
WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,15}(\.00?)?")
SCIENTIFIC = re.compile(r"[+-]?[0-9](\.[0-9]+)?[eE][+-]?0?[0-9]")  # as numpy.savetxt writes every number
NO_VALUE = re.compile(r"nan|[+-]?inf|#?n/a|#[a-z/0]+[!?]", re.IGNORECASE)  # a line with one is no title
TIME = re.compile(r"([0-9]{1,4}:){0,2}[0-9]{1,9}([.,][0-9]*)?")
HEADER_WITHIN_LINES = 50
TITLE_FIELDS = 12  # a longer line that ends in a number is a vector with a fault, and no title
_TO_SPACES = str.maketrans(',;|"', "    ")


def whole_number(text: str) -> int | None:
    if WHOLE_NUMBER.fullmatch(text) or (SCIENTIFIC.fullmatch(text) and float(text).is_integer()):
        return int(float(text))
    return None


@dataclass(frozen=True, slots=True)
class Place:
    """A line of a file, which reads values and reports bad ones."""

    path: Path
    number: int

    def error(self, message: str) -> ShotlabError:
        return ShotlabError(f"{self.path}, line {self.number}: {message}")

    def integer(self, text: str) -> int:
        if (number := whole_number(text)) is None:
            raise self.error(f"{text[:40]!r} is not a whole number. Correct it.")
        return number

    def time(self, text: str) -> float:
        """Seconds, from `75.5`, `75,5`, `1:15.5` or `00:01:15.5`."""
        match = TIME.fullmatch(text) or SCIENTIFIC.fullmatch(text)
        parts = [float(part.replace(",", ".")) for part in match[0].split(":")] if match else []
        if not parts or parts[0] < 0 or any(part >= 60 for part in parts[1:]):
            raise self.error(f"{text[:40]!r} is not a time. Write seconds, or hours:minutes:seconds.")
        return sum(part * 60**power for power, part in enumerate(reversed(parts)))

    def file(self, folder: Path, name: str) -> Path:
        """A file that must exist, named relative to `folder` with either kind of slash."""
        path = folder / name.replace("\\", "/")
        if not os.path.isfile(path):  # noqa: PTH113  (`Path.is_file` raises on a name that is too long)
            raise self.error(f"{path} is missing. Add it, or remove the line.")
        return path


@dataclass(frozen=True, slots=True)
class Line(Place):
    """The fields of one line of a file that has no header."""

    fields: list[str]

    def integers(self, *meanings: str, further: int = 0) -> list[int]:
        """One whole number for each of `meanings`. Exactly `further` more may follow."""
        if len(self.fields) not in (len(meanings), len(meanings) + further):
            raise self.error(f"expected {', '.join(meanings)}, but the line has {len(self.fields)} field(s).")
        return [self.integer(field) for field in self.fields][: len(meanings)]


def read_fields(
    path: Path, is_data: Callable[[list[str]], object], separators: str = ",;|\t "
) -> Iterator[Line]:
    """Read a file that needs no header. Any run of `separators` sets fields apart, except inside quotes.

    Empty lines are skipped, and so are title and header lines above the first line that `is_data`.
    """
    field = re.compile(f'"((?:[^"]|"")*+)"|([^{separators}"]+)')
    title, started = None, False
    for number, text in enumerate(read_lines(path), 1):
        cells = ((quoted.replace('""', '"') + bare).strip() for quoted, bare in field.findall(text))
        if not (line := Line(path, number, [unescape_formula(cell) for cell in cells if cell])).fields:
            continue
        if started := started or bool(is_data(line.fields)) or any(map(NO_VALUE.fullmatch, line.fields)):
            yield line
        else:
            title = line
    if title and not started:
        raise title.error("neither this line nor any above it has the expected fields. Check their order.")


def _check_length(path: Path) -> None:
    if next(islice(read_lines(path), TABLE_LINES, None), None) is not None:
        raise ShotlabError(f"{path}: is past the limit of {TABLE_LINES:,} lines. Split it.")


def read_numbers(path: Path) -> list[Line]:
    """Read lines of numbers, set apart by spaces, tabs, commas, semicolons or bars."""

    def is_data(fields: list[str]) -> bool:
        return bool(re.match(r"[+-]?[0-9]", fields[0])) and not re.search(r"[^\W\d]{3}", " ".join(fields))

    _check_length(path)
    return list(read_fields(path, is_data))


@dataclass(frozen=True, slots=True)
class Row(Place):
    """The cells of one row of a table, by lower-case column name."""

    cells: dict[str, str]
    separator: str

    def seconds(self, column: str) -> float:
        if self.separator == "," and re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", self.cells[column]):
            raise self.error(
                f"the comma in {self.cells[column]} may mark decimals or thousands. Use a point, or none."
            )
        return self.time(self.cells[column])


def read_table(path: Path, *columns: str) -> list[Row]:
    """Read the rows below the header that has these columns, in any order and letter case.

    Cells may be set apart by commas, semicolons, tabs or bars. Title lines above the header, empty
    rows and further columns do no harm.
    """
    _check_length(path)
    lines = list(read_lines(path))
    try:
        for start, line in enumerate(lines[:HEADER_WITHIN_LINES]):
            for separator in ",;\t|":
                names = [column_name(cell) for cell in next(_reader([line], separator))]
                if set(columns) <= set(names):
                    return _rows(path, lines, start + 1, separator, names, columns)
    except csv.Error as error:
        raise ShotlabError(f"{path}: not a valid table ({error}). Check its quotes.") from None
    raise ShotlabError(f"{path}: found no header with the columns {', '.join(columns)}. Add one.")


def _reader(lines: list[str], separator: str, strict: bool = False) -> Any:
    with_ends = (f"{line}\n" for line in lines)
    return csv.reader(with_ends, delimiter=separator, skipinitialspace=True, strict=strict)


def column_name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))


def _rows(
    path: Path, lines: list[str], start: int, separator: str, names: list[str], needed: tuple[str, ...]
) -> list[Row]:
    if twice := [name for name in needed if names.count(name) > 1]:
        raise Place(path, start).error(f"the column {twice[0]} stands twice. Keep one.")
    rows, reader = [], _reader(lines[start:], separator, strict=True)
    for cells in reader:
        cells = [unescape_formula(cell.strip()) for cell in cells]
        if not any(cells) or set(needed) <= set(map(column_name, cells)):
            continue
        by_name = dict(zip(names, cells + [""] * len(names), strict=False))
        row = Row(path, start + reader.line_num, by_name, separator)
        if any(cells[len(names) :]):
            raise row.error(
                f"has more cells than the header. Put quotes around a cell that holds {separator!r}."
            )
        if empty := [name for name in needed if not row.cells[name]]:
            raise row.error(f"has no {empty[0]}. Fill it in, or remove the row.")
        rows.append(row)
    if not rows:
        raise ShotlabError(f"{path}: has no row below its header. Add some.")
    return rows


def read_vectors(path: Path) -> NDArray[np.float32]:
    """(lines, width): a vector a line, set apart as in `read_numbers`, with decimal points or commas."""
    vectors: list[NDArray[np.float32]] = []
    for number, text in enumerate(read_lines(path, ARRAY_FILE_BYTES), 1):
        text = text.strip(" \t,;|")
        # A comma is a decimal sign only where something else sets the numbers apart.
        decimal_commas = re.search(r'[0-9]"?[ \t;|]+"?[-+0-9]|","', text) and "." not in text
        if decimal_commas:
            text = re.sub(r"(?<=[0-9]),(?=[0-9])", ".", text)
        fields, place = text.translate(_TO_SPACES).split(), Place(path, number)
        try:
            with np.errstate(over="ignore"):
                vector = np.array(fields, dtype=np.float32)
        except ValueError as error:
            long = len(fields) > TITLE_FIELDS and re.fullmatch(r"[-+0-9.e]+", fields[-1])
            if vectors or long or any(map(NO_VALUE.fullmatch, fields)):
                raise place.error(f"{str(error)[:80]}. Correct it.") from None
            continue  # a title or a header
        if not np.isfinite(vector).all():
            raise place.error("holds a NaN or an infinity. Extract it again.")
        if len(vector) and vectors and len(vector) != len(vectors[0]):
            raise place.error(
                f"has {len(vector)} values, but the lines before it have {len(vectors[0])}. Correct it."
            )
        vectors += [vector] if len(vector) else []
    if not vectors:
        raise ShotlabError(f"{path}: holds no vector. Expected one a line.")
    return np.stack(vectors)
