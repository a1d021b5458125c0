"""The casework database's transactions, and the refusals that every kind of change shares."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from treadbase.cases import events, history, signed
from treadbase.cases.names import same_person, tidy
from treadbase.cases.store import contents, effects, log, notes, verify, witness
from treadbase.cases.store.schema import MIGRATIONS
from treadbase.errors import ConflictError, StorageError, UsageError
from treadbase.library.store import Store
from treadbase.system.database import Database
from treadbase.system.vault import Vault


class Ledger:
    """Threads and processes may use one at the same time.

    With the library's `references`, links and alerts name their designs as those are named now.
    """

    FILE, WITNESS = "cases.sqlite", "cases.witness"

    def __init__(self, library: Path, references: Store | None = None) -> None:
        self.vault, self.references = Vault(library), references
        self.witness = witness.Witness(library / self.WITNESS)
        existed, seen = self.witness.path.exists(), self.witness.last_seen()
        self.db = Database(library / self.FILE, MIGRATIONS, create=not existed, private=True)
        with self.db.reading() as db:
            if not witness.last_entry(db) and (seen or verify.last_id(db, "cases")):
                raise StorageError(f"{self.db.path}: it has been emptied; restore it from a backup")
        if not existed and not self.db.read_only:
            self.witness.remember("")

    def require_unpurged(self, case: int) -> None:
        """Refuse early, before costly work on a case that is missing or purged."""
        with self.db.reading() as db:
            require_unpurged(db, case)

    @contextmanager
    def changing(self, case: int) -> Iterator[sqlite3.Connection]:
        """A transaction on a case that exists and is not purged."""
        with self.writing() as db:
            require_unpurged(db, case)
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that may add to the log."""
        with self.db.writing() as db:
            # A witness that misses an entry is left as it is, or new work would hide the loss.
            nothing_lost = witness.holds(db, self.witness.last_seen())
            yield db
        if nothing_lost:
            # After the commit, but under the lock again, so that two saves cannot race to it.
            with suppress(StorageError), self.db.writing() as db:
                self.witness.remember(witness.last_entry(db))

    def sweep(self) -> None:
        """Erase the vault's files that nothing names any more, and what the journal holds."""
        with self.vault.lock():
            stored, unused = self.vault.paths(), []
            with self.db.writing() as db:
                # An older copy of the database would not name the photos that came after it.
                if witness.holds(db, self.witness.last_seen()):
                    in_use = contents.files_in_use(db)
                    unused = [self.vault.set_aside(p) for p in stored if p.name not in in_use]
            # A large upload takes minutes to overwrite, and nobody's saving waits for that.
            self.vault.erase(unused)
        self.db.scrub()

    def _case_of(self, table: str, id: int) -> int:
        with self.db.reading() as db:
            return contents.row(db, table, id, "case_id")[0]


def next_id(db: sqlite3.Connection, table: str) -> int:
    """An id that the table has never held."""
    return verify.last_id(db, table) + 1


def require_unpurged(db: sqlite3.Connection, case: int) -> None:
    purged, kind = contents.row(db, "cases", case, "purged, kind")
    if purged:
        raise UsageError(f"this {kind} was purged")


class Revised(Protocol):
    @property
    def revision(self) -> int: ...


def require_latest(
    db: sqlite3.Connection,
    case: int,
    subject: str,
    current: Revised,
    examiner: str,
    revision: int | None,
) -> None:
    """Refuse a change that may have been made in ignorance of another. See `events.subject`."""
    if revision is None:
        last = history.last_to_change(log.lines(db, case), subject)
        if last and not same_person(last, examiner):
            raise ConflictError(f"{last} last changed this; send the revision you read", current)
    else:
        require_revision(revision, current.revision, current, "this")


def require_revision(given: int, stored: int, current: object, what: str) -> None:
    if given != stored:
        raise ConflictError(f"someone else has changed {what} meanwhile", current)


def write_note(db: sqlite3.Connection, case: int, examiner: str, note: events.Noted) -> None:
    """Replace the examiner's own entry, unless it says this already."""
    if is_news(notes.entries(db, case, events.subject(note)), examiner, note.text):
        effects.record(db, case, examiner, note)


def is_news(entries: Sequence[signed.Entry], examiner: str, note: str | None) -> bool:
    """A script that sends back several entries as it read them, signed, has changed none.

    One entry reads as its bare text, which a second person may well write too: "Agreed".
    """
    is_echo = len(entries) > 1 and note == signed.joined(entries)
    return not is_echo and note not in (None, signed.text_by(entries, tidy(examiner)))


def require_in_use(withdrawn: str | None, what: str) -> None:
    if withdrawn:
        raise UsageError(f"this {what} was withdrawn; restore it first")
