"""What the classes of a library's tables share."""

import sqlite3
import zlib
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from ..core.console import messages
from ..core.errors import ShotlabError

DATABASE = "library.sqlite"


class Damaged(ShotlabError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"{folder / DATABASE}: is damaged. Run `shotlab index` on its videos, which mends it."
        )


class Table:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self.database, self._can_write = folder, database, True

    def _row(self, query: str, *values: object) -> Any:
        return self.database.execute(query, values).fetchone()

    def _column(self, query: str, *values: object) -> list[Any]:
        return [value for (value,) in self.database.execute(query, values)]

    def _put(self, table: str, *row: object) -> int:
        """Add or replace a row, and return its number."""
        cursor = self.database.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        assert cursor.lastrowid is not None
        return cursor.lastrowid

    def _keep(self, loss: str, *writes: tuple[str, Sequence[Sequence[object]]]) -> bool:
        """Commit statements with their rows. If the library cannot be written, only warn of the `loss`."""
        try:
            with self.database:
                for statement, rows in writes if self._can_write else []:
                    self.database.executemany(statement, rows)
        except sqlite3.OperationalError as error:
            self._can_write = False
            messages.print(f"warning: {self.folder}: {loss}: {error}.")
        return self._can_write

    def _check(self, expected: int | None, *parts: bytes | None) -> None:
        if expected not in (None, checksum(*parts)):
            raise Damaged(self.folder)


def checksum(*parts: bytes | None) -> int:
    return reduce(lambda crc, part: zlib.crc32(part or b"", crc), parts, 0)
