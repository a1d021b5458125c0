"""Take pictures into a library. Each is committed alone, so an interrupted run loses none."""

import hashlib
import json
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Literal

from treadbase.database import now
from treadbase.errors import InputError, NotASoleError, StorageError
from treadbase.library.catalogue import Details
from treadbase.library.derive import Derived, Original, derive
from treadbase.library.designs import Grouper
from treadbase.library.store import Kind, Store, count_up
from treadbase.parallel import run_jobs
from treadbase.soles.predictor import Predictor

Status = Literal["added", "updated", "unchanged", "skipped", "refused"]


@dataclass(frozen=True)
class Incoming:
    name: str  # the file name that it is added under
    where: str  # its path or URL, for messages
    read: Callable[[], bytes]
    kind: Kind = "photo"
    details: Details = field(default_factory=Details)
    outline: str | None = None
    url: str | None = None


@dataclass(frozen=True)
class Outcome:
    where: str
    status: Status
    reason: str = ""


def ingest(
    store: Store, pictures: Iterable[Incoming], predictor: Predictor, scheduler: str | None = None
) -> Iterator[Outcome]:
    """An outcome for each picture, in order. Once it is yielded, the picture is safely stored."""
    waiting: deque[tuple[Incoming, bytes | Outcome]] = deque()

    def jobs() -> Iterator[Original | None]:
        for picture in pictures:
            content = _content_if_new(store, picture, predictor)
            waiting.append((picture, content))
            if isinstance(content, Outcome):
                yield None
            else:
                yield Original(content, picture.kind, predictor, picture.outline)

    grouper = Grouper(store)
    for result in run_jobs(_derive_if_any, jobs(), scheduler):
        picture, content = waiting.popleft()
        if isinstance(content, Outcome):
            yield content
            continue
        with store.db.writing() as db:
            sha256 = hashlib.sha256(content).hexdigest()
            # An equal file, or another writer, may have got in first.
            outcome = _if_known(store, db, picture, sha256, content)
            if not outcome and isinstance(result, Derived):
                design = grouper.design_for(db, result)
                outcome = _add(store, db, picture, content, result, design, predictor.variants)
            elif not outcome:
                assert isinstance(result, InputError)
                outcome = _set_aside(store, db, picture, content, result)
        yield outcome


def _derive_if_any(original: Original | None) -> Derived | InputError | None:
    return derive(original) if original else None


def _content_if_new(store: Store, picture: Incoming, predictor: Predictor) -> bytes | Outcome:
    try:
        content = picture.read()
    except (InputError, StorageError) as error:
        return Outcome(picture.where, "refused", str(error))
    sha256 = hashlib.sha256(content).hexdigest()
    with store.db.writing() as db:
        if outcome := _if_known(store, db, picture, sha256, content):
            return outcome
        view = db.execute(
            "SELECT reason FROM skipped WHERE sha256 = ? AND other_view", [sha256]
        ).fetchone()
        if view and picture.kind == "photo" and not (predictor.any_view or picture.outline):
            _note_download(db, picture, sha256)
            return Outcome(picture.where, "skipped", view[0])
    return content


def _if_known(
    store: Store, db: sqlite3.Connection, picture: Incoming, sha256: str, content: bytes
) -> Outcome | None:
    """A known picture gains only what it lacks, so edits are never overwritten."""
    known = db.execute("SELECT * FROM refs WHERE sha256 = ?", [sha256]).fetchone()
    if not known:
        return None
    if known["kind"] != picture.kind:
        return Outcome(
            picture.where, "refused", f"already in as a {known['kind']}; remove it first"
        )
    _note_download(db, picture, sha256)
    status: Status = "unchanged"
    try:
        store.original(sha256)
    except StorageError:
        store.keep_original(content)
        status = "updated"
    new = asdict(picture.details)
    fields = json.dumps(
        json.loads(known["fields"]) | new.pop("fields") | json.loads(known["fields"])
    )
    values = [known[name] or value for name, value in new.items()]
    if [*values, fields] != [known[name] for name in (*new, "fields")]:
        query = (
            "UPDATE refs SET brand = ?, model = ?, source = ?, product = ?, fields = ? WHERE id = ?"
        )
        db.execute(query, [*values, fields, known["id"]])
        count_up(db, "revision")
        status = "updated"
    return Outcome(
        picture.where,
        status,
        "" if known["file"] == picture.name else f"the same as {known['file']}",
    )


def _add(
    store: Store,
    db: sqlite3.Connection,
    picture: Incoming,
    content: bytes,
    derived: Derived,
    design: int,
    variants: int,
) -> Outcome:
    sha256 = store.keep_original(content)
    row = asdict(picture.details) | {
        "sha256": sha256,
        "file": picture.name,
        "kind": picture.kind,
        "fields": json.dumps(picture.details.fields),
        "added": now(),
        "design": design,
        "variants": variants,
        "outline": picture.outline,
    }
    query = f"INSERT INTO refs ({', '.join(row)}) VALUES (:{', :'.join(row)}) RETURNING id"
    derived.record(store, db, db.execute(query, row).fetchall()[0][0])
    db.execute("DELETE FROM skipped WHERE sha256 = :sha256", row)
    _note_download(db, picture, sha256)
    return Outcome(picture.where, "added")


def _set_aside(
    store: Store, db: sqlite3.Connection, picture: Incoming, content: bytes, error: InputError
) -> Outcome:
    """Keep it for review: another view shows the upper, and a missed sole can be outlined."""
    sha256, other_view = store.keep_original(content), isinstance(error, NotASoleError)
    details = json.dumps(asdict(picture.details))
    row = sha256, picture.name, str(error), other_view, details, picture.details.product, now()
    db.execute("INSERT OR IGNORE INTO skipped VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    if other_view:
        _note_download(db, picture, sha256)
    return Outcome(picture.where, "skipped" if other_view else "refused", str(error))


def _note_download(db: sqlite3.Connection, picture: Incoming, sha256: str) -> None:
    if picture.url:
        db.execute("INSERT OR IGNORE INTO downloads VALUES (?, ?)", (picture.url, sha256))
