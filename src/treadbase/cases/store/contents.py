"""What the log holds only the hash of: files, searches and reports. Each is verified when read."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from treadbase.cases import events
from treadbase.cases.kept_search import FrozenSearch, Snapshot, pictures_sha256, sha256
from treadbase.cases.store import effects
from treadbase.errors import NotFoundError, StorageError
from treadbase.system.vault import Vault

CURE = "restore a backup"
# The tables whose column `file` names something in the vault.
WITH_FILES = (
    *("originals", "searches", "pictures", "reports"),
    *("renderings", "profile_parts", "arrivals"),
)
# A search's record is cut here. The rest is most of it, and is the same when a search is repeated.
_CANDIDATES = ',"candidates":'


def vault(db: sqlite3.Connection) -> Vault:
    """The one beside this database. Put files in it only while holding the write lock."""
    return Vault(Path(db.execute("PRAGMA database_list").fetchone()["file"]).parent)


def load(db: sqlite3.Connection, file: object) -> bytes | None:
    """What a `file` column names. None if it is missing or damaged."""
    return vault(db).get(str(file))


def files_in_use(db: sqlite3.Connection) -> set[str]:
    """Evidence is named twice, so that damage to one row cannot have it erased."""
    columns = [f"file FROM {table}" for table in WITH_FILES]
    columns += ["sha256 FROM photos", "sha256 FROM reports"]
    return {file for column in columns for [file] in db.execute(f"SELECT {column}")}


def keep_original(db: sqlite3.Connection, photo: int, content: bytes) -> None:
    db.execute("INSERT INTO originals VALUES (?, ?)", (photo, vault(db).put(content)))


def original(db: sqlite3.Connection, photo: int) -> bytes:
    name, logged = row(db, "photos", photo, "name, sha256")
    kept = db.execute("SELECT 1 FROM originals WHERE photo_id = ? AND file = ?", (photo, logged))
    if kept.fetchone() and (content := load(db, logged)) is not None:
        return content
    raise StorageError(f"{name} no longer has its recorded SHA-256; {CURE}")


def keep_snapshot(db: sqlite3.Connection, search: int, snapshot: Snapshot) -> None:
    put = vault(db).put
    keep_record(db, search, snapshot.record.model_dump_json())
    db.execute("DELETE FROM pictures WHERE search_id = ?", [search])
    pictures = [(search, name, put(content)) for name, content in snapshot.pictures.items()]
    db.executemany("INSERT INTO pictures VALUES (?, ?, ?)", pictures)


def keep_record(db: sqlite3.Connection, search: int, text: str) -> None:
    facts, cut, candidates = text.partition(_CANDIDATES)
    file = vault(db).put((cut + candidates).encode()) if cut else None
    db.execute("UPDATE searches SET record = ?, file = ? WHERE id = ?", (facts, file, search))


def hashes_of(snapshot: Snapshot) -> events.SearchHashes:
    return events.SearchHashes(
        sha256=sha256(snapshot.record.model_dump_json()),
        pictures_sha256=pictures_sha256(snapshot.pictures.items()),
    )


def frozen_search(db: sqlite3.Connection, search: int) -> FrozenSearch:
    text = record_text(db, search)
    if sha256(text) == row(db, "searches", search, "sha256")[0]:
        with suppress(ValueError):
            return FrozenSearch.model_validate_json(text)
    raise StorageError(f"search {number_of(db, 'searches', search)} has been altered; {CURE}")


def snapshot(db: sqlite3.Connection, search: int) -> Snapshot:
    record, pictures = frozen_search(db, search), stored_pictures(db, search)
    [logged] = row(db, "searches", search, "pictures_sha256")
    if pictures_sha256(pictures.items()) != logged or set(pictures) != record.picture_names:
        number = number_of(db, "searches", search)
        raise StorageError(f"a picture of search {number} is altered or missing; {CURE}")
    return Snapshot(record, pictures)


def stored_pictures(db: sqlite3.Connection, search: int) -> dict[str, bytes]:
    """Not verified."""
    rows = db.execute("SELECT name, file FROM pictures WHERE search_id = ?", [search]).fetchall()
    return {name: load(db, file) or b"" for name, file in rows}


def picture(db: sqlite3.Connection, search: int, name: str) -> bytes:
    query = "SELECT file FROM pictures WHERE search_id = ? AND name = ?"
    if not (found := db.execute(query, (search, name)).fetchone()):
        raise NotFoundError("there is no such picture")
    if (content := load(db, found[0])) is None:
        raise StorageError(f"that picture is altered or missing; {CURE}")
    return content


def redact_purged(db: sqlite3.Connection, examiner: str) -> None:
    """Take purged cases' marks out of the searches that other cases made for linked scenes."""
    purged = purged_cases(db)
    query = """SELECT id FROM searches WHERE instr(record, '"cases"')"""
    for [search] in db.execute(query).fetchall():
        case, *logged = row(db, "searches", search, "case_id, sha256, pictures_sha256")
        text = record_text(db, search)
        try:
            stored = Snapshot(FrozenSearch.model_validate_json(text), stored_pictures(db, search))
        except ValueError:
            continue  # `check` names it.
        if not any(c.case_id in purged and c.files for c in stored.record.candidates):
            continue
        # A search that was altered keeps its old hashes, or this would vouch for it.
        sound = logged == [sha256(text), pictures_sha256(stored.pictures.items())]
        redacted = stored.without_cases(purged, "purged")
        keep_snapshot(db, search, redacted)
        event = events.Redacted(search=search, hashes=hashes_of(redacted) if sound else None)
        effects.record(db, case, examiner, event)


def purged_cases(db: sqlite3.Connection) -> set[int]:
    return {id for [id] in db.execute("SELECT id FROM cases WHERE purged IS NOT NULL")}


def keep_report(db: sqlite3.Connection, id: int, content: bytes) -> None:
    db.execute("UPDATE reports SET file = ? WHERE id = ?", (vault(db).put(content), id))


def report(db: sqlite3.Connection, id: int) -> bytes:
    file, logged = row(db, "reports", id, "file, sha256")
    if file != logged or (content := load(db, file)) is None:
        raise StorageError(f"report {number_of(db, 'reports', id)} has been altered; {CURE}")
    return content


def keep_rendering(db: sqlite3.Connection, mark: int, key: str, content: bytes) -> None:
    """Save something made from a mark, unless the mark has been purged meanwhile."""
    if db.execute("SELECT 1 FROM marks WHERE id = ?", [mark]).fetchone():
        file = vault(db).put(content)
        rendered = mark, key, seal(mark, key, file), file
        db.execute("REPLACE INTO renderings VALUES (?, ?, ?, ?)", rendered)


def rendering(db: sqlite3.Connection, mark: int, key: str) -> bytes | None:
    """None if it has to be made again."""
    query = "SELECT sha256, file FROM renderings WHERE mark_id = ? AND key = ?"
    found = db.execute(query, (mark, key)).fetchone()
    sound = found and found["sha256"] == seal(mark, key, found["file"])
    return load(db, found["file"]) if sound else None


def seal(mark: int, key: str, file: str) -> str:
    """Ties a working copy, which no log vouches for, to what it was made of."""
    return sha256(f"{mark} {key} {file}")


def row(db: sqlite3.Connection, table: str, id: int, columns: str = "*") -> sqlite3.Row:
    if found := db.execute(f"SELECT {columns} FROM {table} WHERE id = ?", [id]).fetchone():
        return found
    raise NotFoundError(f"there is no number {id} among the {table}")


def number_of(db: sqlite3.Connection, table: str, id: int) -> int:
    """A search's or a report's place in its case, from 1."""
    its_case = f"SELECT case_id FROM {table} WHERE id = :id"
    query = f"SELECT count(*) FROM {table} WHERE case_id = ({its_case}) AND id <= :id"
    return db.execute(query, {"id": id}).fetchone()[0]


def record_text(db: sqlite3.Connection, search: int) -> str:
    """Not verified."""
    facts, file = row(db, "searches", search, "record, file")
    return str(facts) + ("" if file is None else (load(db, file) or b"?").decode(errors="replace"))
