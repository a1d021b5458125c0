"""Known shoes as they are stored."""

import datetime
import sqlite3
from collections import Counter

from treadbase.cases.details import ShoeDetails
from treadbase.cases.link_records import KnownShoe, LikelyDesign, ShoePicture
from treadbase.cases.store import contents, links, profiles, queries
from treadbase.cases.store.listing import MOST_WORDS
from treadbase.errors import NotFoundError, StorageError
from treadbase.system.database import plain


def shoe(db: sqlite3.Connection, id: int) -> KnownShoe:
    row = require(db, id)
    watched = {picture.mark: picture for picture in profiles.watched(db, id)}
    pictures = [
        ShoePicture(
            **dict(mark),
            mark=mark.id,
            doubt=queries.photo(db, mark.photo_id).doubt,
            pending=mark.id in watched and not watched[mark.id].is_current,
            problem=watched[mark.id].problem if mark.id in watched else None,
        )
        for mark in queries.marks(db, id)
    ]
    decisions = Counter(end.decision for end in links.ends_in(db, id))
    return KnownShoe(
        **{**row, "revision": row["details_revision"]},
        details=None if row["purged"] else details(db, id),
        pictures=pictures,
        suggested=_suggestion(db, id),
        waiting=decisions["proposed"],
        confirmed=decisions["confirmed"],
    )


def require(db: sqlite3.Connection, id: int) -> sqlite3.Row:
    """Its row among the cases."""
    query = "SELECT * FROM cases WHERE id = ? AND kind = 'known shoe'"
    if found := db.execute(query, [id]).fetchone():
        return found
    raise NotFoundError(f"there is no known shoe {id}")


def details(db: sqlite3.Connection, id: int) -> ShoeDetails:
    try:
        return ShoeDetails(**contents.row(db, "shoes", id))
    except (ValueError, NotFoundError):
        raise StorageError(f"known shoe {id} has been altered; {contents.CURE}") from None


def ids(db: sqlite3.Connection, text: str, offset: int, limit: int) -> list[int]:
    """Soonest to expire first, those with every word of `text` in their number or details."""
    words = plain(text).split()[:MOST_WORDS]
    worded = " || ' ' || ".join(("number", "person", "reference", "brand", "model", "notes"))
    condition = " AND ".join([f"instr(plain({worded}), ?)"] * len(words)) or "1"
    query = f"""
        SELECT id FROM shoes JOIN cases USING (id) WHERE {condition}
        ORDER BY retain_until, id LIMIT ? OFFSET ?
    """
    return [id for [id] in db.execute(query, (*words, limit, offset))]


def expired(db: sqlite3.Connection, today: datetime.date) -> list[int]:
    query = "SELECT id FROM shoes WHERE retain_until < ?"
    return [id for [id] in db.execute(query, [today.isoformat()])]


def _suggestion(db: sqlite3.Connection, id: int) -> LikelyDesign | None:
    found = [
        (search.id, candidate)
        for search in queries.searches(db, id)[0]
        if search.scope == "library" and not search.withdrawn
        for candidate in search.candidates
        if candidate.decision == "shortlisted"
        or (candidate.decision == "open" and not search.outdated)
    ]
    if not found:
        return None
    search, best = max(
        found,
        key=lambda pair: (pair[1].decision == "shortlisted", pair[1].stands_out, pair[1].score),
    )
    shortlisted = best.decision == "shortlisted"
    return LikelyDesign(**dict(best), label=best.label, shortlisted=shortlisted, search=search)
