"""SQLite, with a schema version and whole transactions."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from treadbase.errors import StorageError


class Database:
    """`migrations[n]` takes a database from version n to n + 1. Released ones never change.

    Each use opens its own connection, so that threads and processes can share a database.
    """

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        with self.reading() as db:
            version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(migrations):
            raise StorageError(f"{path.parent}: made by a newer Treadbase; upgrade to open it")
        if version < len(migrations):
            with self.writing() as db:
                for script in migrations[db.execute("PRAGMA user_version").fetchone()[0] :]:
                    for statement in script.split(";\n"):
                        db.execute(statement)
                db.execute(f"PRAGMA user_version = {len(migrations)}")

    @contextmanager
    def reading(self, begin: str = "BEGIN") -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=120, isolation_level=None)) as db:
                db.row_factory = sqlite3.Row
                # SQLite's own case rules know only ASCII.
                db.create_function("fold", 1, lambda text: str(text).casefold(), deterministic=True)
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA secure_delete = ON")
                db.execute(begin)
                yield db
                db.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise StorageError(f"{self.path}: {error}") from error

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """One writer at a time; all of the block takes effect, or none."""
        return self.reading("BEGIN IMMEDIATE")

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self.reading() as db:
            return db.execute(query, values).fetchall()

    def problems(self) -> list[str]:
        found = [row[0] for row in self.rows("PRAGMA integrity_check")]
        return [f"{self.path.name}: {problem}" for problem in found if problem != "ok"]

    @staticmethod
    def copy(source: Path, target: Path) -> None:
        """A consistent snapshot, whoever else is writing."""
        with closing(sqlite3.connect(source, 120)) as db, closing(sqlite3.connect(target)) as copy:
            db.backup(copy)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
