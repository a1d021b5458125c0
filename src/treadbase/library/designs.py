"""Which references share a tread. A wrong merge hides a shoe, so merging is cautious."""

import sqlite3
from collections.abc import Sequence

import numpy as np

from treadbase.library.derive import Derived
from treadbase.library.store import Store, count_up
from treadbase.matching.features import matcher_digest
from treadbase.matching.likeness import SIGNATURE_SIZE, likeness, signature

SAME_TREAD = 0.58  # Two treads of concentric rings have reached 0.55.
COMPARED = 6


class Grouper:
    """Finds a new reference's design among those present, including other writers' additions."""

    def __init__(self, store: Store) -> None:
        self.store, self.count = store, 0
        self.ids = np.zeros(64, int)
        self.signatures = np.zeros((64, SIGNATURE_SIZE), np.float32)

    def design_for(self, db: sqlite3.Connection, derived: Derived) -> int:
        self._catch_up(db)
        if not self.count:
            return count_up(db, "designs")
        nearness = self.signatures[: self.count] @ signature(derived.feet)
        nearest = np.argpartition(-nearness, min(COMPARED, self.count) - 1)[:COMPARED]
        query = (
            "SELECT slot, design FROM refs JOIN derived USING (id) WHERE id = ? AND made_by LIKE ?"
        )
        rivals = [
            row
            for id in self.ids[nearest].tolist()
            for row in db.execute(query, (id, f"{matcher_digest()}%"))
        ]
        if rivals:
            alike = likeness(
                derived.feet, self.store.index.fine(np.array([row[0] for row in rivals]))
            )
            if alike.max() >= SAME_TREAD:
                return rivals[alike.argmax()][1]
        return count_up(db, "designs")

    def _catch_up(self, db: sqlite3.Connection) -> None:
        latest = int(self.ids[self.count - 1]) if self.count else 0
        for id, vector in db.execute("SELECT * FROM signatures WHERE id > ? ORDER BY id", [latest]):
            if self.count == len(self.ids):
                self.ids = np.resize(self.ids, 2 * self.count)
                self.signatures = np.resize(self.signatures, (2 * self.count, SIGNATURE_SIZE))
            self.ids[self.count], self.signatures[self.count] = id, np.frombuffer(vector, "<f2")
            self.count += 1


def merge_designs(store: Store, ids: Sequence[int]) -> None:
    """Make one design of these references' designs."""
    designs = [store.reference(id).design for id in ids]
    with store.db.writing() as db:
        db.executemany(
            "UPDATE refs SET design = ? WHERE design = ?", [(min(designs), d) for d in designs]
        )
        count_up(db, "revision")


def split_design(store: Store, ids: Sequence[int]) -> None:
    """Take these references out into a new design."""
    with store.db.writing() as db:
        design = count_up(db, "designs")
        db.executemany("UPDATE refs SET design = ? WHERE id = ?", [(design, id) for id in ids])
        count_up(db, "revision")
