"""Changes to references are logged, checked, never overwritten unseen, and survive a kill."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from conftest import DECOYS
from shelf import filled, groups, offer, offered, stand_in

from treadbase import Library
from treadbase.errors import ConflictError, StorageError, UsageError
from treadbase.library import backup, designs, editing, upkeep
from treadbase.library.adding.ingest import ingest
from treadbase.library.store import Store


@pytest.fixture
def shelf(tmp_path):
    products = (offered(name, "Alder", "Ridge", "p") for name in ("0a", "side"))
    return filled(tmp_path / "lib", *products, "0b", "1a", "2a")


def sql(library, statement, *values):
    with closing(sqlite3.connect(library / "library.sqlite")) as db, db:
        return db.execute(statement, values).fetchall()


def test_each_change_names_who_made_it(shelf, run):
    ann = shelf.acting_as("Ann")
    ann.edit(1, "Birch", "Ridge", {})
    ann.edit(1, "Birch", "Ridge", {})
    shelf.acting_as("Bo").group("0a", "1a")
    lines = run("history", shelf.store.path, "0a", "--json").lines
    assert [(line["who"], line["action"], line["note"]) for line in lines] == [
        ("Ann", "edit", '0a: brand "Alder" to "Birch"'),
        (shelf.store.who, "add", "0a"),
    ]
    assert shelf.store.history()[0].who == "Bo"


def test_changing_any_logged_value_or_row_is_noticed(shelf, tmp_path):
    shelf.edit(1, "Birch", "Low", {"size": "9"})
    shelf.remove("2a")
    shelf.detach_upper("0a", "side")
    assert shelf.store.problems() == []
    copy, unnoticed = tmp_path / "copy", []
    copy.mkdir()
    for table in ("refs", "listings", "skipped", "removed", "uppers", "changes", "changed_rows"):
        statements = [f"DELETE FROM {table}"]
        for end in ("min", "max"):
            row = f"rowid = (SELECT {end}(rowid) FROM {table})"
            statements.append(f"DELETE FROM {table} WHERE {row}")
            for _, column, kind, *_ in sql(shelf.store.path, f"PRAGMA table_info({table})"):
                other = (
                    f"ifnull({column}, 0) + 99"
                    if kind == "INTEGER"
                    else f"ifnull({column}, '') || ' '"
                )
                other = "iif(kind = 'photo', 'print', 'photo')" if column == "kind" else other
                if column != "last_seen":
                    statements.append(f"UPDATE {table} SET {column} = {other} WHERE {row}")
        for statement in statements:
            shutil.copy(shelf.store.path / "library.sqlite", copy)
            sql(copy, statement)
            unnoticed += [] if Store(copy, create=False).problems() else [statement]
    assert unnoticed == []


@pytest.mark.parametrize("change", ["brand = 'Other'", "fields = '{'", "outline = '3'"])
def test_check_names_an_altered_reference_and_backup_does_not_pass_it(shelf, run, change):
    sql(shelf.store.path, f"UPDATE refs SET {change} WHERE file = '1a'")
    for ran in run("check", shelf.store.path), run("backup", shelf.store.path, "copy"):
        assert (ran.code, "1a: changed with no entry" in ran.err) == (1, True)


def test_a_later_edit_does_not_vouch_for_an_earlier_alteration(shelf):
    sql(shelf.store.path, "UPDATE refs SET brand = 'Other' WHERE file = '1a'")
    shelf.group("0a", "1a")
    assert shelf.store.problems() == ["1a: changed with no entry in the log"]
    shelf.remove("1a")
    assert shelf.store.problems() == []
    assert "notice" in [change.action for change in shelf.store.history()]


def test_check_mends_the_index_of_names(shelf):
    sql(shelf.store.path, "DELETE FROM lookup")
    assert shelf.check() == (0, [])
    assert len(shelf.references(text="ridge")) == 1


@pytest.mark.parametrize("loss", ["delete", "empty", "garble"])
def test_a_lost_database_is_never_a_fresh_start(shelf, run, loss):
    database = shelf.store.path / "library.sqlite"
    database.unlink() if loss == "delete" else database.write_bytes(
        b"x" * 5000 * (loss == "garble")
    )
    for call in (
        ["add", DECOYS[0], "--prints"],
        ["list"],
        ["check"],
        ["backup", "copy"],
        ["serve"],
    ):
        ran = run(call[0], shelf.store.path, *call[1:])
        assert (ran.code > 0, "library.sqlite" in ran.err) == (True, True)
    with pytest.raises(StorageError):
        len(shelf)
    assert not Path("copy").exists()


def test_a_change_on_a_stale_revision_is_refused(shelf):
    seen = shelf.find("0a")
    editing.edit(shelf.store, seen.id, "First", "", {}, seen.revision)
    editing.edit(shelf.store, seen.id, "First", "", {}, seen.revision)
    with pytest.raises(ConflictError):
        editing.edit(shelf.store, seen.id, "Second", "", {}, seen.revision)
    sibling = shelf.find("0b")
    shelf.tag("0a", "toe:star")
    with pytest.raises(ConflictError):
        designs.correct_tags(shelf.store, sibling.id, (), sibling.revision)
    assert (shelf.find("0a").brand, shelf.find("0b").tags) == ("First", ("toe:star",))


def test_a_merge_joins_only_what_was_shown(shelf):
    ids = [shelf.find(name).id for name in ("0a", "1a")]
    with pytest.raises(ConflictError):
        designs.merge(shelf.store, ids, shown=ids)
    assert len(groups(shelf)) == 3


def test_merges_and_splits_are_undone_in_turn(shelf, run):
    start = groups(shelf)
    merge = shelf.group("1a", "2a")
    shelf.group("0b", "2a")
    with pytest.raises(ConflictError, match="undo that first"):
        shelf.undo(merge)
    shelf.ungroup("0a")
    assert [run("undo", shelf.store.path).code for _ in range(4)] == [0, 0, 0, 2]
    assert groups(shelf) == start
    with pytest.raises(UsageError, match="once"):
        shelf.undo(merge)
    assert shelf.check() == (0, [])


@pytest.mark.parametrize("merged", [("0a", "1a"), ("0b", "3a")])
def test_a_split_is_not_undone_past_a_merge_of_either_part(tmp_path, merged):
    shelf = filled(tmp_path / "lib", "1a", "0a", "0b")
    split = shelf.ungroup("0b")
    offer(shelf, "3a")
    shelf.group(*merged)
    with pytest.raises(ConflictError, match="undo that first"):
        shelf.undo(split)
    shelf.undo()
    shelf.undo(split)
    assert ["0a", "0b"] in groups(shelf)


def test_an_edit_spares_other_names_and_it_and_a_disowning_can_be_undone(shelf):
    def labels():
        return [name.label for name in shelf.names("0a")]

    offer(shelf, offered("0a", "Alder", "Vale", "q"), offered("0b", "Cedar", "Low", "r"))
    shelf.edit(1, "Birch", "Ridge", {})
    edit = shelf.history()[0].id
    assert labels() == ["Birch Ridge", "Alder Vale", "Cedar Low"]
    disowning = editing.disown(shelf.store, 1, "Cedar", "Low")
    assert shelf.history()[0].note == '0b, which became unnamed: not "Cedar Low"'
    shelf.undo(disowning)
    shelf.undo(edit)
    assert (labels(), shelf.find("0b").brand) == (
        ["Alder Ridge", "Alder Vale", "Cedar Low"],
        "Cedar",
    )


def test_verdicts_on_doubts_can_be_undone(shelf):
    with shelf.store.changing() as transaction:
        transaction.add_doubt(shelf.find("1a"), "it is odd")
        transaction.suggest(shelf.find("1a").id, shelf.find("2a").id, 0.4)
    before = shelf.doubts()
    verdicts = shelf.accept("1a"), shelf.keep_apart("1a", "2a")
    assert shelf.doubts() == ([], [])
    for verdict in verdicts:
        shelf.undo(verdict)
    assert shelf.doubts() == before


class Killed(BaseException):
    pass


def dying_at_transaction(monkeypatch, number):
    """As a kill would, it leaves what has been committed and nothing more."""
    real, countdown = Store.changing, iter(range(number))

    def changing(store):
        if next(countdown, None) is None:
            raise Killed
        return real(store)

    monkeypatch.setattr(Store, "changing", changing)


@pytest.mark.parametrize("commits", range(4))
def test_a_merge_that_is_cut_short_keeps_its_groups(tmp_path, monkeypatch, commits):
    theirs = filled(tmp_path / "theirs", "0a", "1a", "0b", "2a")
    theirs.ungroup("0b")
    theirs.group("0a", "1a")
    theirs.group("0b", "2a")
    monkeypatch.setitem(ingest.__kwdefaults__, "derive", stand_in)
    monkeypatch.setattr(
        "treadbase.library.derived_files.LARGEST_BATCH", 1
    )  # so that commits are many
    ours = Library(tmp_path / "ours")
    with monkeypatch.context() as patched, pytest.raises(Killed):
        dying_at_transaction(patched, commits)
        ours.merge(theirs.store.path)
    ours.merge(theirs.store.path)
    assert groups(ours) == groups(theirs)


def test_a_remove_that_is_cut_short_is_finished_by_whoever_comes_next(shelf, monkeypatch):
    gone = [shelf.find(name) for name in ("1a", "2a")]
    paths = [shelf.store.original_path(r.sha256) for r in gone]
    paths += [path for r in gone for path in shelf.store.pictures(r).values()]
    with monkeypatch.context() as patched:
        patched.setattr(Store, "sweep", lambda store: None)
        shelf.remove("1a", "2a")
        offer(shelf, "2a", restore=True)
    assert all(path.exists() for path in paths)
    Library(shelf.store.path)
    assert [path for path in paths if path.exists()] == [paths[1]]


def test_a_copy_that_a_kill_left_half_written_goes_too(shelf):
    folders = [shelf.store.original_path(shelf.find(name).sha256).parent for name in ("1a", "2a")]
    for folder in folders:
        (folder / ".0f.partial").write_bytes(b"a copy")
    shelf.remove("1a")
    assert list(folders[0].iterdir()) == []
    shelf.check()
    assert not (folders[1] / ".0f.partial").exists()


def test_only_the_librarys_own_files_are_ever_swept(shelf, tmp_path):
    (other := tmp_path / "thesis.txt").write_text("mine")
    for path in (str(other), "../thesis.txt", "originals/../../thesis.txt"):
        sql(shelf.store.path, "INSERT INTO litter VALUES (?)", path)
    Library(shelf.store.path)
    assert other.exists()


def test_nobody_waits_for_a_backup_and_it_misses_nothing(shelf, tmp_path, monkeypatch):
    real, removed = backup._copy_tree, shelf.store.original_path(shelf.find("1a").sha256)

    def meanwhile():
        other = Library(shelf.store.path)
        other.remove("1a")
        upkeep.refresh(other.store)

    def copy_tree(source, target, durable):
        if durable:
            (user := threading.Thread(target=meanwhile)).start()
            user.join(60)
            assert (len(shelf), user.is_alive()) == (3, False)
        real(source, target, durable=durable)

    monkeypatch.setattr(backup, "_copy_tree", copy_tree)
    assert shelf.back_up(tmp_path / "copy") == []
    assert (len(Library(tmp_path / "copy")), removed.exists()) == (4, False)


def test_a_backup_of_a_damaged_original_is_kept_but_not_passed(shelf, run):
    shelf.store.original_path(shelf.find("1a").sha256).write_bytes(b"rot")
    ran = run("backup", shelf.store.path, "copy")
    assert (ran.code, "1a: its original" in ran.err, len(Library("copy"))) == (1, True, 4)


def test_a_read_only_library_can_be_used_and_is_left_as_it_is(library, run, mark, monkeypatch):
    folder, access = library.store.path, os.access

    def state():
        return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}

    before = state()
    monkeypatch.setattr(
        os, "access", lambda path, mode: folder not in Path(path).parents and access(path, mode)
    )
    calls = ["check"], ["backup", "copy"], ["list"], ["export", "--out", "out"], ["history"]
    assert [run(call[0], folder, *call[1:]).code for call in calls] == [0] * len(calls)
    assert Library(folder).search(mark).candidates[0].model == "Ridgeway"
    assert "read-only" in run("remove", folder, "1").err
    assert state() == before

    os.truncate(library.store.derived / "fine.i8", 1000)
    assert run("check", folder).code == 1
    with pytest.raises(StorageError, match="read-only"):
        Library(folder).search(mark)


def test_listing_and_keeping_a_library_need_no_torch(shelf, tmp_path):
    program = (
        "import sys; from treadbase import Library; library = Library(sys.argv[1]); "
        "library.references(text='ridge'); library.group('0a', '1a'); library.remove('2a'); "
        "library.back_up(sys.argv[2]); sys.exit('torch' in sys.modules)"
    )
    call = [sys.executable, "-c", program, shelf.store.path, tmp_path / "copy"]
    assert subprocess.run(call).returncode == 0
