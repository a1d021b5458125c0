"""The one upload area, where a dropped folder waits, of scene photos or of references.

Its files lie in the vault from the moment that they arrive, so a purge and a backup reach them.
"""

import re
import sqlite3
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from treadbase.cases.book.ledger import Ledger
from treadbase.cases.store import arrivals
from treadbase.errors import UsageError
from treadbase.formats.tables import TABLE_SUFFIXES
from treadbase.library.sharing import PARCEL_SUFFIX
from treadbase.system import files

# What file managers and Excel leave in a folder.
LITTER = re.compile(r"(^|/)(\.|~\$|__MACOSX/)")
# Where folders of references waited, each under its id, before they shared this area.
EARLIER_AREA, EARLIER_LOOSE_FILES = "incoming", "uploaded files/"


@dataclass(frozen=True)
class Upload:
    """`expected` is how many files the sender meant to send, or 0.

    `files` has where each lies, by its path within what was dropped. One that is of no use is
    only listed.
    """

    expected: int
    files: dict[str, Path | None]

    @property
    def parcel(self) -> Path | None:
        """Another library's export, if that is all that was sent."""
        is_one = [*map(suffix, self.files)] == [PARCEL_SUFFIX]
        return next(iter(self.files.values())) if is_one else None


class Uploads(Ledger):
    """An upload receives a file at a time. Nothing but a person or its own success erases it."""

    def begin_upload(self, id: str, examiner: str, expected: int) -> None:
        with self.db.writing() as db:
            arrivals.begin(db, id, examiner, expected)

    def receive(self, id: str, path: str, content: bytes) -> None:
        """Keep a picture or a table, under its path within what was dropped."""
        with self.db.writing() as db:
            _require_unstarted(db, id)
            _receive(db, id, path, content)

    def take_back(self, id: str, path: str) -> None:
        """Erase one of an upload's files, such as a wrong table, before it starts."""
        with self.db.writing() as db:
            _require_unstarted(db, id)
            arrivals.remove(db, id, [path])
        self.sweep()

    def upload(self, id: str) -> Upload:
        with self.db.reading() as db:
            expected, rows = arrivals.intake(db, id)["expected"], arrivals.rows(db, id)
        kept = {row["path"]: self.vault.path(row["sha256"]) for row in rows if row["sha256"]}
        return Upload(expected, {row["path"]: kept.get(row["path"]) for row in rows})

    def uploads_of_references(self) -> list[str]:
        with self.db.reading() as db:
            return [id for id in arrivals.uploads(db) if id.startswith(arrivals.OF_REFERENCES)]

    def rename_upload(self, id: str, new_id: str) -> None:
        with self.db.writing() as db:
            arrivals.rename(db, id, new_id)

    def drop_upload(self, id: str) -> None:
        """Erase what is left of it. The cases or references that came of it stay."""
        with self.db.writing() as db:
            arrivals.drop(db, id)
        self.sweep()

    def take_over_earlier_uploads(self) -> None:
        """Each is moved whole or not at all, so that none is ever added in part and then erased."""
        area = _without_limits(self.vault.library / EARLIER_AREA)
        for folder in filter(Path.is_dir, sorted(area.glob("*"))):
            with self.db.writing() as db:
                if (id := arrivals.OF_REFERENCES + folder.name) not in arrivals.uploads(db):
                    _take_over(db, id, folder)
            files.delete_tree(folder)
        files.delete_tree(area)


def suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def _require_unstarted(db: sqlite3.Connection, id: str) -> None:
    if arrivals.intake(db, id)["received"] is not None:
        raise UsageError("this intake has already started")


def _receive(db: sqlite3.Connection, id: str, path: str, content: bytes) -> None:
    path = "/".join(part for part in re.split(r"[/\\]", path) if part.strip(". "))
    if not path:
        raise UsageError("a file needs a name")
    is_parcel = id.startswith(arrivals.OF_REFERENCES) and suffix(path) == PARCEL_SUFFIX
    is_used = is_parcel or suffix(path) in files.PICTURE_SUFFIXES | TABLE_SUFFIXES
    wanted = is_used and not LITTER.search(path)
    arrivals.put(db, id, path, content if wanted else None)


def _take_over(db: sqlite3.Connection, id: str, folder: Path) -> None:
    expected = folder / ".expected"
    arrivals.begin(db, id, "", int(expected.read_text() or 0) if expected.exists() else 0)
    for file in filter(Path.is_file, folder.rglob("[!.]*")):
        path = file.relative_to(folder).as_posix().removeprefix(EARLIER_LOOSE_FILES)
        _receive(db, id, path, file.read_bytes())


def _without_limits(folder: Path) -> Path:
    """On Windows, in the form that allows paths past 260 characters and names such as CON."""
    path = str(folder.resolve())
    if files.WINDOWS and not path.startswith("\\\\?\\"):
        path = "\\\\?\\UNC" + path[1:] if path.startswith("\\\\") else "\\\\?\\" + path
    return Path(path)
