"""A library's folder and database."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from filelock import FileLock

from treadbase.database import Database
from treadbase.errors import NotFoundError, StorageError, UsageError
from treadbase.files import write_atomically
from treadbase.matching.features import matcher_digest
from treadbase.matching.index import Index
from treadbase.soles.predictor import Predictor

Kind = Literal["photo", "print"]
PICTURES = {"photo": "photo.jpg", "print": "print.png", "depth": "depth.png"}

MIGRATIONS = [
    """
    CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL);
    INSERT INTO settings VALUES ('id', lower(hex(randomblob(4)))), ('revision', 0), ('designs', 0);
    CREATE TABLE refs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        sha256 TEXT NOT NULL UNIQUE,
        file TEXT NOT NULL,
        kind TEXT NOT NULL CHECK (kind IN ('photo', 'print')),
        brand TEXT NOT NULL,
        model TEXT NOT NULL,
        source TEXT NOT NULL,
        product TEXT NOT NULL,
        fields TEXT NOT NULL,
        added TEXT NOT NULL,
        design INTEGER NOT NULL,
        variants INTEGER NOT NULL,
        outline TEXT
    );
    CREATE INDEX refs_by_design ON refs (design);
    CREATE TABLE derived (
        id INTEGER PRIMARY KEY REFERENCES refs ON DELETE CASCADE,
        made_by TEXT NOT NULL,
        slot INTEGER NOT NULL,
        checksum INTEGER NOT NULL,
        foot INTEGER NOT NULL,
        to_standard TEXT NOT NULL
    );
    CREATE TABLE signatures (
        id INTEGER PRIMARY KEY REFERENCES refs ON DELETE CASCADE,
        vector BLOB NOT NULL
    );
    CREATE TABLE skipped (
        sha256 TEXT PRIMARY KEY,
        file TEXT NOT NULL,
        reason TEXT NOT NULL,
        other_view INTEGER NOT NULL,
        details TEXT NOT NULL,
        product TEXT NOT NULL,
        added TEXT NOT NULL
    );
    CREATE INDEX skipped_by_product ON skipped (product);
    CREATE TABLE downloads (url TEXT PRIMARY KEY, sha256 TEXT NOT NULL)
    """
]


@dataclass(frozen=True)
class Reference:
    id: int
    sha256: str
    file: str
    kind: Kind
    brand: str
    model: str
    source: str
    product: str
    fields: dict[str, str]
    added: str
    design: int
    variants: int
    outline: str | None  # JSON, where an examiner drew one
    # Derived, and so None until a model has seen the original.
    slot: int | None
    foot: int | None
    to_standard: str | None

    @property
    def from_original(self) -> np.ndarray:
        """From the original file's pixels to the standard frame."""
        return np.array(json.loads(self.to_standard or "null"))

    def summary(self) -> dict[str, object]:
        names = (
            "id",
            "file",
            "sha256",
            "kind",
            "brand",
            "model",
            "design",
            "source",
            "added",
            "fields",
        )
        return {name: getattr(self, name) for name in names}


class Store:
    def __init__(self, path: Path, *, create: bool) -> None:
        self.path, database = path, path / "library.sqlite"
        if not database.is_file():
            if not create:
                raise UsageError(f"{path}: no library is there; `treadbase add` makes one")
            if path.exists() and not database.exists() and (path.is_file() or _has_files(path)):
                raise UsageError(f"{path}: not a library, and not empty; name a new folder")
            path.mkdir(parents=True, exist_ok=True)
        self.db = Database(database, MIGRATIONS)
        self.derived = path / "derived" / matcher_digest()
        self.index = Index(self.derived)
        # Held by whatever deletes files, and by whatever needs them to stay.
        self.keeping = FileLock(path / "keeping.lock")

    def setting(self, name: str) -> str | None:
        return next(
            (
                str(row[0])
                for row in self.db.rows("SELECT value FROM settings WHERE name = ?", name)
            ),
            None,
        )

    @property
    def version(self) -> str:
        """Names this library, and changes with its references."""
        return f"{self.setting('id')} revision {self.setting('revision')}"

    def predictor(self) -> Predictor:
        """The shipped model, unless `add` was given other weights."""
        weights = self.setting("weights")
        return Predictor(self.original_path(weights)) if weights else Predictor()

    def makers(self) -> dict[Kind, str]:
        """The digest that up-to-date derived data of each kind carries."""
        return {"print": matcher_digest(), "photo": f"{matcher_digest()} {self.predictor().digest}"}

    def references(self, condition: str = "1", *values: object) -> list[Reference]:
        query = "SELECT refs.*, slot, foot, to_standard FROM refs LEFT JOIN derived USING (id)"
        rows = self.db.rows(f"{query} WHERE {condition}", *values)
        return [Reference(**{**row, "fields": json.loads(row["fields"])}) for row in rows]

    def with_ids(self, ids: Iterable[int]) -> list[Reference]:
        return self.references("id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))

    def reference(self, id: int) -> Reference:
        if not (found := self.with_ids([id])):
            raise NotFoundError(f"there is no reference {id}")
        return found[0]

    def views_of(self, reference: Reference) -> list[str]:
        """Hashes of the same product's other pictures, which show the upper."""
        query = "SELECT sha256 FROM skipped WHERE other_view AND product = ? AND product != ''"
        return [row[0] for row in self.db.rows(query, reference.product)]

    def original_path(self, sha256: str) -> Path:
        return self.path / "originals" / sha256[:2] / sha256

    def keep_original(self, content: bytes) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        write_atomically(self.original_path(sha256), content, durable=True)
        return sha256

    def original(self, sha256: str) -> bytes:
        path = self.original_path(sha256)
        content = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(content).hexdigest() != sha256:
            raise StorageError("its original is missing or damaged; add the file again")
        return content

    def picture_path(self, slot: int, name: str) -> Path:
        return self.derived / f"{slot // 1000:04d}" / f"{slot}_{PICTURES[name]}"

    def pictures(self, reference: Reference) -> dict[str, Path]:
        """In the standard frame: the print, and for a photo its depth and itself."""
        names = PICTURES if reference.kind == "photo" else ["print"]
        slot = reference.slot
        return {} if slot is None else {name: self.picture_path(slot, name) for name in names}


def count_up(db: sqlite3.Connection, name: str) -> int:
    """The next number of a counter that never goes back."""
    query = "INSERT INTO settings VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1"
    return db.execute(f"{query} RETURNING value", [name]).fetchall()[0][0]


def _has_files(folder: Path) -> bool:
    return any(not file.name.startswith(("library.sqlite", ".")) for file in folder.iterdir())
