"""Recording known shoes. Their pictures, searches and purging are a case's."""

import datetime

from treadbase.cases import events
from treadbase.cases.actions import Action
from treadbase.cases.book.ledger import Ledger, next_id, require_latest
from treadbase.cases.details import ShoeDetails
from treadbase.cases.link_records import KnownShoe
from treadbase.cases.store import contents, effects, shoes
from treadbase.errors import UsageError

SHOES_A_PAGE = 200


class Shoes(Ledger):
    """A known shoe is personal data, so none is recorded without a retention date."""

    def shoe(self, id: int) -> KnownShoe:
        with self.db.reading() as db:
            return shoes.shoe(db, id)

    def shoe_number(self, id: int) -> str | None:
        """None if it is a case."""
        with self.db.reading() as db:
            kind, number = contents.row(db, "cases", id, "kind, number")
        return number if kind == "known shoe" else None

    def shoes(self, text: str = "", offset: int = 0, limit: int = SHOES_A_PAGE) -> list[KnownShoe]:
        """Soonest to expire first, those with every word of `text` in their details."""
        with self.db.reading() as db:
            return [shoes.shoe(db, id) for id in shoes.ids(db, text, offset, limit)]

    def expired_shoes(self, today: datetime.date) -> list[int]:
        """Those whose retention date has passed, and that are not purged yet."""
        with self.db.reading() as db:
            return shoes.expired(db, today)

    def record_shoe(self, details: ShoeDetails, examiner: str) -> int:
        _require_a_date_ahead(details)
        with self.writing() as db:
            id = next_id(db, "cases")
            effects.begin_case(db, id)
            recorded = events.ShoeDescribed(action=Action.RECORDED_SHOE, details=details)
            effects.record(db, id, examiner, recorded)
        return id

    def correct_shoe(
        self, id: int, details: ShoeDetails, examiner: str, revision: int | None = None
    ) -> KnownShoe:
        """Replace a known shoe's details."""
        with self.changing(id) as db:
            current = shoes.shoe(db, id)
            if details == current.details:
                return current
            require_latest(db, id, "details", current, examiner, revision)
            _require_a_date_ahead(details)
            corrected = events.ShoeDescribed(action=Action.CORRECTED_SHOE, details=details)
            effects.record(db, id, examiner, corrected)
            return shoes.shoe(db, id)


def _require_a_date_ahead(details: ShoeDetails) -> None:
    """A mistyped year must not purge a shoe, which is for an administrator to do."""
    if details.retain_until < datetime.date.today():
        raise UsageError(f"the retention date {details.retain_until} has passed already")
