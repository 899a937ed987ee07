"""An open library. Its SQLite database is the whole truth: the FAISS index is made from it."""

import json
import sqlite3
from pathlib import Path
from typing import Any

from ..core.errors import ShotlabError
from .comparisons import Comparisons, Sounds
from .decisions import Decisions
from .files import Files
from .schema import LIBRARY_FORMAT, format_of
from .stills import Embeddings, Stills
from .table import Table
from .templates import Templates
from .videos import Description, Videos


class Settings(Table):
    """Bytes, or values that JSON can hold, by name."""

    def get(self, name: str) -> Any:
        row = self._row("SELECT value FROM settings WHERE name = ?", name)
        return row and (json.loads(row[0]) if isinstance(row[0], str) else row[0])

    def save(self, **values: object) -> None:
        with self.database:
            for name, value in values.items():
                self._put("settings", name, value if isinstance(value, bytes) else json.dumps(value))


class Store:
    """A library's tables. Each change is one transaction, so a killed process leaves whole videos only."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self.database, self.is_verified = folder, database, False
        self.settings, self.templates = Settings(folder, database), Templates(folder, database)
        self.files, self.videos = Files(folder, database), Videos(folder, database)
        self.stills, self.embeddings = Stills(folder, database), Embeddings(folder, database)
        self.comparisons, self.sounds = Comparisons(folder, database), Sounds(folder, database)

    def decisions(self) -> Decisions:
        return Decisions(self.folder, self.database)

    def version(self) -> int:
        """The library's format, or 0 if it is empty."""
        if (version := format_of(self.database)) > LIBRARY_FORMAT:
            raise ShotlabError(
                f"{self.folder}: library format {version} is newer than this shotlab. Upgrade shotlab."
            )
        return version

    def is_ready(self) -> bool:
        """Whether the first indexer has chosen the extractor."""
        return bool(self.version() and self.settings.get("extractor"))

    def shortlists_probes(self) -> bool:
        """Whether each probe is a fingerprint too, as it is unless a net makes those."""
        return not self.settings.get("extractor").get("net")

    def save_video(self, digest: str, description: Description) -> int:
        """Add a video, or replace what is held of it. Part of a transaction that `files.add` commits."""
        video = self.videos.save(digest, description, self.shortlists_probes())
        self.stills.save(video, description.stills)
        return video
