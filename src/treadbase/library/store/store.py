"""Open a library, and keep its files in step with its database.

The models are imported only where they are needed, so that listing and editing need no torch.
"""

import copy
import getpass
import hashlib
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock, Timeout

from treadbase import shipped
from treadbase.errors import StorageError, UsageError
from treadbase.library.models import SETTINGS, Models, shipped_file
from treadbase.library.records import Reference, Searchable
from treadbase.library.store import layout, log, lookup
from treadbase.library.store.queries import Queries
from treadbase.library.store.runs import Runs
from treadbase.library.store.schema import MIGRATIONS
from treadbase.library.store.transaction import Transaction
from treadbase.matching.index import Index
from treadbase.system.database import Database, now
from treadbase.system.files import delete, write_atomically

if TYPE_CHECKING:
    from treadbase.matching.matcher import Matcher
    from treadbase.soles.predictor import Predictor

_MAKER = "iif(kind = 'photo', :photo, :print)"


class Store(Queries):
    """A library's folder. Its changes are logged under the name `who`."""

    def __init__(self, path: Path, *, create: bool, read_only: bool = False) -> None:
        self.path, self.who = path, _account_name()
        if not (path / layout.DATABASE).exists():
            _make_room(path, create)
        self.db = Database(path / layout.DATABASE, MIGRATIONS, create=create, read_only=read_only)
        self.runs = Runs(self.db)
        # Held by whatever deletes files, and by whatever needs them to stay.
        self._keeping = FileLock(path / "keeping.lock")
        self.sweep()

    def acting_as(self, who: str) -> "Store":
        """The same library, with changes logged under another name if one is given."""
        other = copy.copy(self)
        other.who = who.strip() or self.who
        return other

    def _reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return self.db.reading()

    @contextmanager
    def snapshot(self) -> Iterator[Queries]:
        """For several questions whose answers must agree."""
        with self.db.reading() as db:
            yield Transaction(db, self.who)

    @contextmanager
    def changing(self) -> Iterator[Transaction]:
        """One writer at a time; all of the block takes effect, or none."""
        with self.db.writing() as db:
            transaction = Transaction(db, self.who)
            yield transaction
            transaction.finish()

    @property
    def version(self) -> str:
        """Names this library, and changes with its references."""
        return f"{self.setting('id')} revision {self.setting('revision')}"

    def set_setting(self, name: str, value: str) -> None:
        """Keep one of the library's own values."""
        with self.changing() as transaction:
            transaction.set_setting(name, value)

    def note_visit(self, address: str, stamp: str) -> None:
        """Keep any text by which a collector will know that a page is unchanged."""
        with self.changing() as transaction:
            transaction.note_visit(address, stamp)

    def mark_seen(self, address: str) -> None:
        """Note that the product at an address is still on offer."""
        with self.changing() as transaction:
            transaction.mark_seen(address, now())

    # Files

    def original_path(self, sha256: str) -> Path:
        """Where the file with this hash is kept."""
        return self.path / layout.original(sha256)

    def keep_original(self, content: bytes) -> str:
        """Store a file, and return its hash. Call it in the transaction that refers to the file."""
        sha256 = hashlib.sha256(content).hexdigest()
        write_atomically(self.original_path(sha256), content, durable=True)
        return sha256

    def original(self, sha256: str) -> bytes:
        """A file as it was added, verified."""
        path = self.original_path(sha256)
        content = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(content).hexdigest() != sha256:
            raise StorageError("its original is missing or damaged; add the file again")
        return content

    def pictures(self, reference: Reference) -> dict[str, Path]:
        """In the standard frame: the print, and for a photo its depth and itself."""
        return {name: self.path / path for name, path in layout.pictures(reference).items()}

    @contextmanager
    def keeping_files(self) -> Iterator[None]:
        """Nobody else deletes a file meanwhile, and nobody is kept waiting to."""
        with nullcontext() if self.db.read_only else self._keeping:
            yield
        self.sweep()

    def sweep(self) -> None:
        """Delete the files that committed changes have given up.

        While someone is `keeping_files` they are left, for that one to sweep.
        """
        if self.db.read_only or not self._rows("SELECT 1 FROM litter LIMIT 1"):
            return
        with suppress(Timeout), self._keeping.acquire(timeout=0), self.db.writing() as db:
            current = Transaction(db, self.who)
            for (path,) in db.execute("SELECT path FROM litter").fetchall():
                # The same picture may have been put back since.
                if layout.OWN_FILE.fullmatch(path) and not current.holds(Path(path).name):
                    delete(self.path / path)
                    _delete_half_written((self.path / path).parent)
            db.execute("DELETE FROM litter")

    def clear_half_written(self) -> None:
        """Delete the copies of originals that killed programs left."""
        with self.db.writing():
            for folder in (self.path / layout.ORIGINALS).glob("*"):
                _delete_half_written(folder)

    # Derived data

    def chosen_weights(self) -> dict[str, str]:
        """For each part of `Models`, a shipped set's name or the hash of a lab's own file."""
        with self.snapshot() as held:
            return {part: held.setting(name) or "research" for part, name in SETTINGS.items()}

    def own_weights(self) -> dict[str, str]:
        """The hashes alone."""
        return {part: h for part, h in self.chosen_weights().items() if h not in shipped.SETS}

    @property
    def models(self) -> Models:
        """The weights that the library works with."""

        def file(part: str, chosen: str) -> Path:
            is_shipped = chosen in shipped.SETS
            return shipped_file(part, chosen) if is_shipped else self.original_path(chosen)

        return Models(**{part: file(part, name) for part, name in self.chosen_weights().items()})

    def predictor(self) -> "Predictor":
        """What predicts the depth and print of the library's photos."""
        return self.models.predictor()

    @property
    def matcher(self) -> "Matcher":
        """What describes the library's references, and searches them."""
        return self.models.matcher()

    def makers(self) -> dict[str, str]:
        """The digests that up-to-date derived data of each kind carries."""
        models = self.models
        return {"photo": models.maker("photo"), "print": models.maker("print")}

    @property
    def derived(self) -> Path:
        """The folder of what today's matcher has made."""
        return self.path / layout.DERIVED / self.models.matcher_digest

    @property
    def index(self) -> Index:
        """The references' features."""
        return Index(self.derived)

    def outdated(self) -> list[Reference]:
        """Those whose derived data another model made, or the index does not reach."""
        query = f"""
            SELECT id FROM refs LEFT JOIN derived USING (id)
            WHERE made_by IS NOT {_MAKER} OR slot >= :slots
        """
        makers, index = self.makers(), self.index
        with self.db.reading() as db:
            # The index is measured once the transaction has begun, so it covers every row seen.
            db.execute("SELECT 1 FROM refs LIMIT 1").fetchall()
            ids = [row[0] for row in db.execute(query, makers | {"slots": index.reach})]
        return self.with_ids(ids)

    def searchable(self, filters: Mapping[str, str]) -> Searchable:
        """Every up-to-date reference, and which of them pass the filters."""
        match = lookup.query("", filters)
        passes = f"id IN (SELECT {lookup.ID} FROM lookup WHERE lookup MATCH :match)"
        query = f"""
            SELECT id, slot, kind = 'photo', foot, design, {passes if match else 1}, px_per_cm
            FROM refs JOIN derived USING (id) WHERE made_by = {_MAKER} ORDER BY id
        """
        values = self.makers() | {"match": match}
        with self.db.reading() as db:
            found = [tuple(row) for row in db.execute(query, values)]
        *whole_numbers, px_per_cm = np.array(found, float).reshape(-1, 7).T
        ids, slots, is_photo, feet, designs, allowed = np.array(whole_numbers, int)
        return Searchable(ids, slots, is_photo > 0, feet, designs, allowed > 0, px_per_cm)

    # Checking

    def problems(self) -> list[str]:
        """Damage to the database, and whatever its log does not vouch for."""
        if damage := self.db.problems():
            return damage
        with self.db.reading() as db:
            return log.problems(db)

    def mend_lookup(self) -> list[str]:
        """Make the index of names and tags afresh if it is wrong. Returns what could not be."""
        with self.db.reading() as db:
            if lookup.is_current(db):
                return []
        if self.db.read_only:
            return ["the index of names and tags is damaged, and the library is read-only"]
        with self.db.writing() as db:
            lookup.rebuild(db)
        return []


def _make_room(path: Path, create: bool) -> None:
    """Prepare a folder for a new library, unless that would hide a loss or mix with other files."""
    names = {file.name for file in path.iterdir()} if path.is_dir() else set()
    names -= {"desktop.ini", "Thumbs.db"}  # Windows puts these in a folder by itself.
    if layout.DATABASE in names:
        return  # Another program has just made it.
    if names & {layout.DERIVED, "cases.sqlite", "keeping.lock"} or any(path.glob("originals/??/")):
        raise StorageError(f"{path / layout.DATABASE} is missing; restore it from a backup")
    if not create:
        raise UsageError(f"{path}: no library is there; `treadbase add` makes one")
    if path.is_file() or any(not name.startswith((layout.DATABASE, ".")) for name in names):
        raise UsageError(f"{path}: not a library, and not empty; name a new folder")
    path.mkdir(parents=True, exist_ok=True)


def _delete_half_written(folder: Path) -> None:
    """Only while holding the write lock, without which nobody writes there."""
    for path in folder.glob(".*.partial"):
        delete(path)


def _account_name() -> str:
    try:
        return getpass.getuser()
    except (ImportError, KeyError, OSError):  # A container's or a service's may have no name.
        return "unknown"
