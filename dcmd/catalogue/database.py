"""The SQLite catalogue: decisions, undo records, people's choices and examples to learn from."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from dcmd.base.errors import DcmdError
from dcmd.catalogue.records import Choice, Edit, Example, Photo

FILE = "catalogue.sqlite"

# Step n takes a catalogue from user_version n to n + 1. Released steps never change.
_MIGRATIONS = (
    """
    CREATE TABLE photos (
        id INTEGER PRIMARY KEY AUTOINCREMENT, volume TEXT NOT NULL, path BLOB NOT NULL,
        stamp TEXT NOT NULL, settings TEXT NOT NULL,
        picture BLOB NOT NULL, fingerprint BLOB NOT NULL, original BLOB NOT NULL,
        size INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
        orientation INTEGER NOT NULL, camera TEXT NOT NULL, camera_serial TEXT NOT NULL, taken TEXT,
        category TEXT, category_confidence REAL, best_turn INTEGER, confidence REAL,
        review INTEGER NOT NULL, reviewed INTEGER NOT NULL, skipped INTEGER NOT NULL, reason TEXT,
        turned INTEGER NOT NULL, keyword TEXT, edit INTEGER, sketch BLOB, scene BLOB,
        UNIQUE (volume, path)
    );
    CREATE INDEX photos_by_picture ON photos (picture, fingerprint);
    CREATE INDEX photos_by_state ON photos (review, turned, reviewed, keyword, volume);
    CREATE INDEX photos_for_review ON photos (
        volume, path, review, reviewed, turned, category, picture
    );
    CREATE TABLE edits (
        id INTEGER PRIMARY KEY, parent INTEGER, fingerprint BLOB NOT NULL,
        checksum INTEGER NOT NULL, turned INTEGER NOT NULL, keyword TEXT,
        method TEXT NOT NULL, undo BLOB NOT NULL
    );
    CREATE INDEX edits_by_fingerprint ON edits (fingerprint);
    CREATE TABLE choices (
        picture BLOB PRIMARY KEY, leave_keywords INTEGER NOT NULL,
        leave_pixels INTEGER NOT NULL, category TEXT
    );
    CREATE TABLE examples (
        picture BLOB PRIMARY KEY, image BLOB NOT NULL, is_upright INTEGER NOT NULL, category TEXT
    );
    CREATE TABLE blur (picture BLOB PRIMARY KEY, score REAL) WITHOUT ROWID;
    CREATE TABLE cameras_with_sensor (camera TEXT PRIMARY KEY)
    """,
)
_TABLES = {Photo: "photos", Edit: "edits", Choice: "choices", Example: "examples"}
_MOST_RELATIVES = 20

Record = TypeVar("Record", Photo, Edit, Choice, Example)


@dataclass(frozen=True)
class Totals:
    photos: int
    turned: int
    tagged: int
    to_review: int


class Catalogue:
    """One connection, for one thread at a time. Any number may be open at once."""

    def __init__(self, state_dir: Path, create: bool = True) -> None:
        """Without `create`, a catalogue that does not exist yet reads as an empty one."""
        file = state_dir / FILE
        try:
            if create:
                # It holds small copies of photos, and where and when they were taken.
                state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.sql = sqlite3.connect(
                file if create or file.exists() else ":memory:",
                timeout=60,
                isolation_level=None,
                check_same_thread=False,
            )
            self._prepare(file)
        except PermissionError as error:
            raise DcmdError(
                f"this user may not use the catalogue in {state_dir}: try sudo, or --state-dir"
            ) from error
        except sqlite3.Error as error:
            raise DcmdError(f"cannot open the catalogue {file}: {error}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.sql.close()

    @contextmanager
    def durably(self) -> Iterator[None]:
        """A transaction that survives a power cut. Others may be lost, but never half done."""
        self.sql.execute("PRAGMA synchronous = FULL")
        try:
            with self.sql:
                self.sql.execute("BEGIN IMMEDIATE")
                yield
        finally:
            self.sql.execute("PRAGMA synchronous = NORMAL")

    def save(self, record: Record) -> Record:
        """Store a record in place of any with the same key, and return it with its id."""
        columns = record.__slots__
        cursor = self.sql.execute(
            f"REPLACE INTO {_TABLES[type(record)]} ({', '.join(columns)})"
            f" VALUES ({', '.join('?' * len(columns))})",
            [getattr(record, column) for column in columns],
        )
        return replace(record, id=cursor.lastrowid) if isinstance(record, Photo | Edit) else record

    def select(self, kind: type[Record], clauses: str = "", *values: Any) -> Iterator[Record]:
        """Stream records. `clauses` is SQL written in the source; all else goes in `values`."""
        columns = kind.__slots__
        query = f"SELECT {', '.join(columns)} FROM {_TABLES[kind]} {clauses}"
        for row in self.sql.execute(query, values):
            yield kind(**dict(zip(columns, row, strict=True)))

    def first(self, kind: type[Record], clauses: str, *values: Any) -> Record | None:
        records: list[Record] = list(self.select(kind, f"{clauses} LIMIT 1", *values))
        return records[0] if records else None

    def photo_at(self, volume: str, path: bytes) -> Photo | None:
        return self.first(Photo, "WHERE volume = ? AND path = ?", volume, path)

    def photos_showing(self, picture: bytes) -> list[Photo]:
        return list(self.select(Photo, "WHERE picture = ? LIMIT ?", picture, _MOST_RELATIVES))

    def edit(self, edit_id: int | None) -> Edit | None:
        return self.first(Edit, "WHERE id = ?", edit_id)

    def edit_that_made(self, fingerprint: bytes) -> Edit | None:
        return self.first(Edit, "WHERE fingerprint = ? ORDER BY id DESC", fingerprint)

    def choice(self, picture: bytes) -> Choice | None:
        return self.first(Choice, "WHERE picture = ?", picture)

    def forget_example(self, picture: bytes) -> None:
        self.sql.execute("DELETE FROM examples WHERE picture = ?", (picture,))

    def forget_all_examples(self) -> None:
        self.sql.execute("DELETE FROM examples")

    def newest_examples(self, most: int) -> list[Example]:
        """Categories take turns, so that many confirmations never crowd out a taught one."""
        rank = "row_number() OVER (PARTITION BY category ORDER BY rowid DESC)"
        chosen = f"SELECT rowid FROM examples ORDER BY {rank} LIMIT ?"
        return list(self.select(Example, f"WHERE rowid IN ({chosen})", most))

    def has_sensor(self, camera: str) -> bool:
        query = "SELECT 1 FROM cameras_with_sensor WHERE camera = ?"
        return bool(self.sql.execute(query, (camera,)).fetchall())

    def remember_sensor(self, camera: str) -> None:
        self.sql.execute("INSERT OR IGNORE INTO cameras_with_sensor VALUES (?)", (camera,))

    def totals(self) -> Totals:
        query = "SELECT count(*), total(turned != 0), count(keyword), total(review) FROM photos"
        return Totals(*map(int, self.sql.execute(query).fetchone()))

    def _prepare(self, file: Path) -> None:
        if self._version() > len(_MIGRATIONS):
            raise DcmdError(f"{file} was written by a newer dcmd: upgrade this one")
        self.sql.execute("PRAGMA journal_mode = WAL")
        self.sql.execute("PRAGMA synchronous = NORMAL")
        self.sql.execute("PRAGMA cache_size = -512")
        if self._version() < len(_MIGRATIONS):
            with self.durably():
                # Read again under the lock: another process may have come first.
                for migration in _MIGRATIONS[self._version() :]:
                    for statement in migration.split(";"):
                        self.sql.execute(statement)
                self.sql.execute(f"PRAGMA user_version = {len(_MIGRATIONS)}")

    def _version(self) -> int:
        return int(self.sql.execute("PRAGMA user_version").fetchone()[0])
