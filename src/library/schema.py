"""A library's tables. Each format adds to the one before, in one transaction, so a kill leaves either whole."""

import sqlite3

FORMAT_1 = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE videos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE,
    duration_s REAL, frames INTEGER, width INTEGER, height INTEGER, fps REAL,
    blank INTEGER, fingerprint TEXT
);
CREATE TABLE files (
    path BLOB PRIMARY KEY, video INTEGER NOT NULL REFERENCES videos, size INTEGER, modified_ns INTEGER
);
CREATE INDEX files_by_video ON files (video);
CREATE TABLE frames (
    video INTEGER PRIMARY KEY REFERENCES videos ON DELETE CASCADE,
    samples INTEGER, views INTEGER, vectors BLOB
);
CREATE TABLE fingerprints (
    id INTEGER PRIMARY KEY AUTOINCREMENT, video INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    start_s REAL, end_s REAL, vector BLOB
);
CREATE INDEX fingerprints_by_video ON fingerprints (video);
CREATE TABLE templates (name BLOB PRIMARY KEY, pictures INTEGER, vectors BLOB, thumbnail BLOB);
CREATE TABLE decisions (a BLOB, b TEXT, start_s REAL, end_s REAL, accepted INTEGER, detail TEXT);
CREATE INDEX decisions_by_subject ON decisions (a, b)
"""
# A video of format 1 has no row in `probes`, `details`, `stills` or `inodes` until it is indexed again.
FORMAT_2 = """
CREATE TABLE probes (video INTEGER PRIMARY KEY REFERENCES videos ON DELETE CASCADE, probes BLOB);
CREATE TABLE details (
    video INTEGER PRIMARY KEY REFERENCES videos ON DELETE CASCADE, facts TEXT, frames_crc INTEGER, rest_crc INTEGER
);
CREATE TABLE inodes (path BLOB PRIMARY KEY REFERENCES files ON DELETE CASCADE, inode TEXT);
CREATE TABLE stills (
    video INTEGER PRIMARY KEY REFERENCES videos ON DELETE CASCADE, crc INTEGER, samples BLOB, ends BLOB, jpegs BLOB
);
CREATE TABLE looks (
    video INTEGER REFERENCES videos ON DELETE CASCADE, model TEXT, crc INTEGER, codes BLOB, PRIMARY KEY (video, model)
);
CREATE TABLE examples (
    name BLOB PRIMARY KEY REFERENCES templates ON DELETE CASCADE, title BLOB, folder BLOB, kinds BLOB
);
CREATE TABLE sounds (video INTEGER PRIMARY KEY REFERENCES videos ON DELETE CASCADE, levels BLOB);
CREATE TABLE comparisons (
    a INTEGER REFERENCES videos ON DELETE CASCADE, b INTEGER REFERENCES videos ON DELETE CASCADE,
    version INTEGER, proposed TEXT, checked TEXT, PRIMARY KEY (a, b)
) WITHOUT ROWID;
CREATE INDEX comparisons_by_b ON comparisons (b)
"""
ADDITIONS = [FORMAT_1, FORMAT_2]
LIBRARY_FORMAT = len(ADDITIONS)


def format_of(database: sqlite3.Connection) -> int:
    """The format of a library, or 0 for an empty database."""
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    return version


def upgrade(database: sqlite3.Connection) -> None:
    with database:
        database.execute("BEGIN IMMEDIATE")  # another process may have upgraded it meanwhile
        for statement in _lacking(database):
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {LIBRARY_FORMAT}")


def stand_in(database: sqlite3.Connection) -> None:
    """Give an older library that cannot be written the tables that it lacks, for this connection only."""
    database.execute("PRAGMA foreign_keys = OFF")  # they cannot reach from temporary tables to the others
    for statement in _lacking(database):
        database.execute(statement.replace("CREATE TABLE", "CREATE TEMP TABLE"))


def _lacking(database: sqlite3.Connection) -> list[str]:
    return [statement for script in ADDITIONS[format_of(database) :] for statement in script.split(";")]
