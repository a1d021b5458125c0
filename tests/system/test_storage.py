"""Databases and files: what survives, and who can read it."""

import os
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from treadbase.errors import StorageError
from treadbase.system import database, files
from treadbase.system.database import Database

FIRST = ["CREATE TABLE notes (text); INSERT INTO notes VALUES ('a; b')"]
SECOND = [*FIRST, lambda db: db.execute("UPDATE notes SET text = upper(text)")]
posix = pytest.mark.skipif(files.WINDOWS, reason="Windows has no such permissions")


@pytest.fixture
def path(tmp_path):
    return tmp_path / ("odd #% name.sqlite" if files.WINDOWS else "odd ?#% name.sqlite")


def notes(db):
    return [row[0] for row in db.rows("SELECT text FROM notes")]


def test_a_missing_or_emptied_database_is_never_a_fresh_start(path):
    opened = Database(path, FIRST)
    path.write_bytes(b"")
    with pytest.raises(StorageError, match="emptied"):
        Database(path, FIRST)
    path.unlink()
    with pytest.raises(StorageError, match="missing"):
        Database(path, FIRST, create=False)
    with pytest.raises(StorageError):
        notes(opened)
    assert not path.exists()


def test_a_failed_migration_changes_nothing(path):
    with pytest.raises(StorageError):
        Database(path, [*FIRST, "nonsense"])
    assert not path.exists()
    Database(path, FIRST)
    with pytest.raises(StorageError):
        Database(path, [*SECOND, "nonsense"])
    assert notes(Database(path, FIRST)) == ["a; b"]


def test_a_read_only_database_is_migrated_in_a_copy(path, monkeypatch):
    Database(path, FIRST)
    before = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda asked, mode: Path(asked) != path)
    db = Database(path, SECOND)
    assert (notes(db), db.problems(), path.read_bytes()) == (["A; B"], [], before)
    with pytest.raises(StorageError, match="read-only"):
        db.writing()


@posix
def test_a_private_database_its_journal_and_its_copy_are_the_owners_alone(path, tmp_path):
    Database(path, FIRST)
    with Database(path, FIRST, private=True).writing() as db:
        db.execute("DELETE FROM notes")
    Database.copy(path, tmp_path / "copy.sqlite")
    assert [file.stat().st_mode & 0o777 for file in tmp_path.glob("[!.]*")] == [0o600] * 3


def test_a_copy_finishes_under_a_busy_writer(path, tmp_path, monkeypatch):
    db, stop = Database(path, FIRST), threading.Event()
    with db.writing() as connection:
        connection.execute("INSERT INTO notes VALUES (zeroblob(4000000))")

    def write():
        while not stop.wait(0.001):
            with db.writing() as connection:
                connection.execute("INSERT INTO notes VALUES ('more')")

    monkeypatch.setattr(database, "PAGES_PER_COPY_STEP", 1)
    writer = threading.Thread(target=write)
    writer.start()
    Database.copy(path, tmp_path / "copy")
    stop.set()
    writer.join()
    copy = Database(tmp_path / "copy", FIRST)
    assert (copy.problems(), len(notes(copy)[1])) == ([], 4000000)


def test_readers_go_on_while_a_long_read_keeps_writers_out(path, monkeypatch):
    db = Database(path, FIRST)
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    with database._keeping_writers_out(path):
        with pytest.raises(StorageError) as refusal, db.writing():
            pass
        assert notes(db) == ["a; b"]
    assert refusal.value.__cause__.sqlite_errorcode == sqlite3.SQLITE_BUSY


@posix
def test_a_durable_write_syncs_the_file_and_every_folder_that_changed(tmp_path, monkeypatch):
    synced, file = set(), tmp_path / "a" / "b" / "file"
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    files.write_atomically(file, b"x", durable=True)
    assert synced == {entry.stat().st_ino for entry in (file, *file.parents[:3])}


def test_windows_is_given_time_to_let_go_of_a_file(tmp_path, monkeypatch):
    refusals, replace = [PermissionError, PermissionError], Path.replace

    def reluctant(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(files, "WINDOWS", True)
    monkeypatch.setattr(Path, "replace", reluctant)
    files.write_atomically(tmp_path / "file", b"x")
    assert (tmp_path / "file").read_bytes() == b"x"


@pytest.mark.parametrize(
    "change", ["INSERT INTO notes VALUES (1)", "UPDATE notes SET text = 1", "DELETE FROM notes"]
)
def test_no_older_release_can_write_to_an_upgraded_database(path, change):
    still_open = Database(path, FIRST)
    upgraded = Database(path, SECOND)
    with pytest.raises(StorageError, match="newer Treadbase"), still_open.writing() as db:
        db.execute(change)
    # The releases of formats 1 and 2 connect so, and never look at the version again.
    with closing(sqlite3.connect(path)) as released:
        released.create_function("fold", 1, str.casefold)
        with pytest.raises(sqlite3.IntegrityError, match="newer Treadbase"):
            released.execute(change)
    assert notes(upgraded) == ["A; B"]


def test_a_database_opened_to_be_read_is_not_upgraded(path):
    Database(path, FIRST)
    before = path.read_bytes()
    assert notes(Database(path, SECOND, read_only=True)) == ["A; B"]
    assert path.read_bytes() == before


def test_a_file_that_cannot_be_replaced_is_named(tmp_path, monkeypatch):
    def refuse(source, target):
        raise PermissionError(13, "Access is denied", str(source))

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(PermissionError) as refusal:
        files.write_atomically(tmp_path / "open.pdf", b"x")
    assert refusal.value.filename == str(tmp_path / "open.pdf")


@pytest.mark.skipif(not files.WINDOWS, reason="only Windows locks a file that is being read")
def test_a_report_that_a_viewer_holds_is_refused_before_the_search(run, tmp_path):
    import _winapi

    (report := tmp_path / "open.pdf").write_bytes(b"old")
    share_reading = 1
    held = _winapi.CreateFile(
        str(report), _winapi.GENERIC_READ, share_reading, 0, _winapi.OPEN_EXISTING, 0, 0
    )
    ran = run("search", "no library", "mark.jpg", "--report", report)
    _winapi.CloseHandle(held)
    assert (ran.code, "open.pdf: it cannot be written" in ran.err) == (2, True)


def test_a_drives_bin_is_not_searched_for_pictures(tmp_path):
    for name in "$RECYCLE.BIN/S-1-5/a.jpg", "System Volume Information/b.png", "soles/c.jpg":
        files.write_atomically(tmp_path / name, b"")
    assert files.find_pictures([tmp_path]) == [tmp_path / "soles/c.jpg"]
