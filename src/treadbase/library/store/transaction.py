"""Every way to change a library's database. What a transaction changes, it logs and indexes."""

import sqlite3
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import astuple, fields, replace
from itertools import chain, count
from pathlib import PurePosixPath

from treadbase.library.records import (
    Derivation,
    Kind,
    LibraryAction,
    Listing,
    Outcome,
    Reference,
    Skipped,
)
from treadbase.library.store import layout, log, lookup, rows, runs
from treadbase.library.store.log import ChangedRow
from treadbase.library.store.queries import Queries
from treadbase.library.text import valid


class Transaction(Queries):
    """All of it takes effect, or none. `Store.changing` opens one."""

    def __init__(self, db: sqlite3.Connection, who: str) -> None:
        self._db, self._who = db, who
        self._unlogged: list[ChangedRow] = []
        self._unindexed: dict[int, set[int]] = {}  # references' ids, by design

    def _reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return nullcontext(self._db)

    @property
    def changed(self) -> bool:
        """Whether there is anything to log."""
        return bool(self._unlogged)

    def log(self, action: LibraryAction, note: str, *, undoes: int | None = None) -> int:
        """Log what has been changed so far as one change, and return its number."""
        changed, self._unlogged = self._unlogged, []
        rows.count_up(self._db, "revision")
        return log.append(self._db, self._who, action, note, changed, undoes)

    def finish(self) -> None:
        """Bring the index up to date. The store calls this before it commits."""
        assert not self._unlogged, "every change must be logged"
        for design, ids in self._unindexed.items():
            lookup.update(self._db, design, ids)

    def set_setting(self, name: str, value: str) -> None:
        """Keep one of the library's own values."""
        self._db.execute("REPLACE INTO settings VALUES (?, ?)", (name, value))

    def record(self, run: int, outcome: Outcome) -> None:
        """Add an entry to a run's account."""
        runs.record(self._db, run, outcome)

    # References

    def new_design(self) -> int:
        """A number that no design has had."""
        return rows.count_up(self._db, "designs")

    def add(self, reference: Reference) -> Reference:
        """Store a new reference, and return it with its id."""
        self._delete("skipped", reference.sha256)
        self._delete("removed", reference.sha256)
        row = self._put("refs", "sha256", rows.of_reference(reference))
        self._touch(row["design"], row["id"])
        return replace(reference, id=row["id"])

    def update(self, before: Reference, after: Reference) -> None:
        """Store a reference's new state as its next revision, if it differs."""
        if rows.of_reference(after) == rows.of_reference(before):
            return
        values = rows.of_reference(replace(after, revision=before.revision + 1))
        row = self._put("refs", "id", values | {"id": before.id})
        if before.depth and before.depth != after.depth:
            self._litter(layout.original(before.depth))
        self._touch(before.design, before.id)
        self._touch(row["design"], before.id)

    def remove(self, reference: Reference) -> None:
        """Take a reference out, for good. Its files go at the next sweep."""
        self._take_out(reference)
        self._forget(reference.sha256, reference.file, reference.kind)

    def set_aside(self, reference: Reference, view: Skipped) -> None:
        """Keep a reference's picture, and what sources say of it, only as a skipped one."""
        self._take_out(reference)
        self.put_skipped(view)

    # What the models were unsure of. A person's verdict names the change that logged it.

    def suggest(self, one: int, other: int, agreement: float, difference: str = "") -> None:
        """Note that two references, by id, may be one tread. A refusal of that stands."""
        query = """
            INSERT INTO suggestions SELECT a.id, b.id, ?, 0, ? FROM refs AS a, refs AS b
            WHERE a.id = ? AND b.id = ? ON CONFLICT (one, other)
            DO UPDATE SET agreement = excluded.agreement, difference = excluded.difference
        """
        self._db.execute(query, (agreement, difference, *sorted((one, other))))

    def drop_suggestions(self, reference: Reference) -> None:
        """Forget what was suggested for a reference, but not what was refused."""
        query = "DELETE FROM suggestions WHERE (one = ? OR other = ?) AND NOT refused"
        self._db.execute(query, (reference.id, reference.id))

    def keep_apart(self, one: Reference, other: Reference, change: int) -> None:
        """Never suggest that these references' designs are one."""
        query = """
            INSERT INTO suggestions VALUES (?, ?, 0, ?, '')
            ON CONFLICT (one, other) DO UPDATE SET refused = excluded.refused WHERE NOT refused
        """
        self._db.execute(query, (*sorted((one.id, other.id)), change))

    def accept_doubt(self, reference: Reference, change: int) -> None:
        """Take a reference off the list of doubts, until it is next derived."""
        self._db.execute("UPDATE derived SET accepted = ? WHERE id = ?", (change, reference.id))

    def add_doubt(self, reference: Reference, doubt: str) -> None:
        """Give a person one more reason to check a reference, unless they have had it."""
        query = """
            UPDATE derived SET accepted = NULL, doubt = ltrim(doubt || '; ' || :doubt, '; ')
            WHERE id = :id AND NOT instr(doubt, :doubt)
        """
        self._db.execute(query, {"doubt": doubt, "id": reference.id})

    def reopen_doubts(self, change: int) -> None:
        """Take back the verdicts that a change gave."""
        self._db.execute("UPDATE derived SET accepted = NULL WHERE accepted = ?", [change])
        self._db.execute("DELETE FROM suggestions WHERE refused = ? AND agreement = 0", [change])
        self._db.execute("UPDATE suggestions SET refused = 0 WHERE refused = ?", [change])

    # Other pictures, and what sources say

    def put_skipped(self, picture: Skipped) -> None:
        """Store a picture that is no reference."""
        self._delete("removed", picture.sha256)
        self._put("skipped", "sha256", rows.of_skipped(picture))

    def discard(self, picture: Skipped) -> None:
        """Take a skipped picture out, for good. Its original goes at the next sweep."""
        self._delete("skipped", picture.sha256)
        self._forget(picture.sha256, picture.file, picture.kind)

    def put_upper(self, reference: Reference, upper: str, *, attached: bool) -> None:
        """Store a person's word that a picture shows a reference's upper, or does not."""
        values: rows.Values = {"sha256": reference.sha256, "upper": upper, "attached": attached}
        self._put("uppers", "sha256, upper", values)

    def name_origin(self, names: Sequence[str], content: str | None, place: str) -> str:
        """A folder's or a table's name as a source: the first of `names` that no other has.

        One from the same `place`, or a table with the same `content`, is the same one.
        """
        query = "SELECT name FROM origins WHERE place = ? OR content = ? ORDER BY place != ?"
        numbered = (f"{names[-1]} ({number})" for number in count(2))
        is_taken = "SELECT 1 FROM origins WHERE name = ?"
        free = (name for name in chain(names, numbered) if not self._rows(is_taken, name))
        name = next(chain(self._column(query, place, content, place), free))
        self._db.execute("REPLACE INTO origins VALUES (?, ?, ?)", (name, place, content))
        return name

    def put_listing(self, listing: Listing, *, seen_again: bool) -> None:
        """Store what a source says. If it is not news, only `seen_again` has any effect."""
        listing = Listing(*map(valid, astuple(listing)))
        identity = "source = :source AND product = :product AND sha256 = :sha256"
        columns = ", ".join(field.name for field in fields(Listing))
        query = f"SELECT {columns} FROM listings WHERE {identity}"
        if row := self._db.execute(query, vars(listing)).fetchone():
            known = Listing(*row)
            if _published(listing) == _published(known):  # A person may have judged that name.
                listing = replace(listing, brand=known.brand, model=known.model)
            listing = replace(
                listing,
                first_seen=known.first_seen,
                last_seen=max(known.last_seen, listing.last_seen),
            )
            if replace(listing, last_seen=known.last_seen) == known:
                if seen_again:
                    query = f"UPDATE listings SET last_seen = :last_seen WHERE {identity}"
                    self._db.execute(query, vars(listing))
                return
        self._put("listings", "source, product, sha256", vars(listing))
        for design, id in self._rows(
            "SELECT design, id FROM refs WHERE sha256 = ?", listing.sha256
        ):
            self._touch(design, id)

    def mark_seen(self, address: str, at: str) -> None:
        """Note that the product at an address is still on offer."""
        query = "UPDATE listings SET last_seen = ? WHERE address = ? AND address != ''"
        self._db.execute(query, (at, address))

    def note_download(self, url: str, sha256: str) -> None:
        """Note what an address gave, so that it is not fetched again."""
        if self.downloaded(url) != sha256:
            self._db.execute("REPLACE INTO downloads VALUES (?, ?)", (url, sha256))

    def note_visit(self, address: str, stamp: str) -> None:
        """Keep any text by which a collector will know that a page is unchanged."""
        self._db.execute("REPLACE INTO visits VALUES (?, ?)", (address, stamp))

    # Derived data, which is not logged because it can always be made again

    def new_slot(self, matcher: str) -> int:
        """A place in this matcher's index that has never been used."""
        return rows.count_up(self._db, f"slots {matcher}") - 1

    def next_slot(self, matcher: str) -> int:
        """The place that `new_slot` would give."""
        return int(self.setting(f"slots {matcher}") or 0)

    def put_derived(self, reference: Reference, made: Derivation, signature: bytes | None) -> None:
        """Point a reference at new derived data. Its old pictures go at the next sweep."""
        self.drop_derived(reference)
        rows.upsert(self._db, "derived", "id", vars(made) | {"id": reference.id})
        if signature:
            self._db.execute("REPLACE INTO signatures VALUES (?, ?)", (reference.id, signature))

    def put_only_chances(self, reference: Reference, chances: bytes | None) -> None:
        """So that a reference which no model here has seen can still be found by its tags."""
        self.put_derived(reference, Derivation("", 0, 0, 0, "null", chances=chances), None)

    def drop_derived(self, reference: Reference) -> None:
        """Forget a reference's derived data, which takes it out of searches."""
        self._litter(*layout.pictures(reference).values())
        self._db.execute("DELETE FROM derived WHERE id = ?", [reference.id])
        self._touch(reference.design, reference.id)
        rows.count_up(self._db, "revision")

    def _take_out(self, reference: Reference) -> None:
        self._litter(*layout.pictures(reference).values())
        if reference.depth:
            self._litter(layout.original(reference.depth))
        self._touch(reference.design, reference.id)
        self._delete("refs", reference.sha256)
        self._delete("uppers", reference.sha256)

    def _touch(self, design: int, id: int) -> None:
        self._unindexed.setdefault(design, set()).add(id)

    def _put(self, table: str, unique: str, values: rows.Values) -> sqlite3.Row:
        identity = " AND ".join(f"{name} = :{name}" for name in unique.split(", "))
        query = f"SELECT * FROM {table} WHERE {identity}"
        if old := self._db.execute(query, values).fetchone():
            self._notice_if_altered(log.copy_of(table, old))
        rows.upsert(self._db, table, unique, values)
        new = self._db.execute(query, values).fetchone()
        self._unlogged.append(log.copy_of(table, new))
        return new

    def _delete(self, table: str, sha256: str) -> None:
        for row in self._rows(f"SELECT * FROM {table} WHERE sha256 = ?", sha256):
            self._notice_if_altered(old := log.copy_of(table, row))
            self._unlogged.append(old._replace(content=None))
        self._db.execute(f"DELETE FROM {table} WHERE sha256 = ?", [sha256])

    def _notice_if_altered(self, row: ChangedRow) -> None:
        """Or else an honest change would put its author's name to someone's tampering."""
        if not log.vouches_for(self._db, row) and row not in self._unlogged:
            note = "a value had been changed with no entry in the log"
            log.append(self._db, "", LibraryAction.NOTICE, note, [row])

    def _forget(self, sha256: str, file: str, kind: Kind) -> None:
        self._delete("listings", sha256)
        self._put("removed", "sha256", {"sha256": sha256, "file": file, "kind": kind})
        self._litter(layout.original(sha256))

    def _litter(self, *paths: PurePosixPath) -> None:
        """Files are listed in the transaction and deleted after it, so a kill leaves none."""
        self._db.executemany("REPLACE INTO litter VALUES (?)", [[str(path)] for path in paths])


def _published(listing: Listing) -> tuple[str, str]:
    return listing.original_brand, listing.original_model
