"""Everything stored is vouched for, in this format and in the released one."""

import json
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest
from casework import add_mark, add_shoe, link, search, stored_bytes, words
from conftest import ROOT

from treadbase.cases.actions import Action
from treadbase.cases.audit import problems
from treadbase.cases.book.index import StandingOut
from treadbase.cases.casebook import Casebook
from treadbase.cases.details import CaseDetails
from treadbase.errors import StorageError, UsageError
from treadbase.library.records import Reference
from treadbase.reports import report


def sql(folder, statement, *values):
    with closing(sqlite3.connect(folder / "cases.sqlite")) as db, db:
        return db.execute(statement, values).fetchall()


def stored_values(folder):
    """The table, row and column of every value, and the value."""
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    for [table] in sql(folder, tables):
        columns = [column[1] for column in sql(folder, f"PRAGMA table_info({table})")]
        for row, *values in sql(folder, f"SELECT rowid, * FROM {table}"):
            yield from ((table, row, *named) for named in zip(columns, values, strict=True))


def altered(value):
    if isinstance(value, int | float):
        return value + 1000
    if isinstance(value, bytes):
        return value[:-1] + bytes([value[-1] ^ 1])
    return "x" if value is None else f"{value} "


def unnoticed(folder, statements):
    """Those that `check` passes, each tried on a fresh copy."""
    missed, copy = [], folder.with_name(f"{folder.name}-copy")
    for statement in statements:
        shutil.rmtree(copy, ignore_errors=True)
        sql(shutil.copytree(folder, copy), *statement)
        if not problems(copy):
            missed.append(statement)
    return missed


def alteration(table, row, column, value):
    return f"UPDATE {table} SET {column} = ? WHERE rowid = ?", altered(value), row


@pytest.fixture
def folder(tmp_path):
    """A case with some of everything, and a purged one."""
    (folder := tmp_path / "lib").mkdir()
    book = Casebook(folder)
    mark = add_mark(book, book.open_case("C-1", "Title", "Ann"), "a.png")
    gone = add_mark(book, book.open_case("C-2", "", "Ben"), "b.png")
    search(book, [mark], "Ann", "cases", [gone])
    book.purge(2, "Retention ended", "Ben")
    book.judge(search(book, [mark]), 1, "Ann", decision="shortlisted", note="Same bars")
    book.withdraw("search", 1, "Wrong scale", "Ann")
    book.keep_rendering(mark.id, "key", b"picture")
    book.set_notes(1, "Notes", "Ann")
    report.issue(book, 1, "Ann")
    book.review(1, "Agreed", "Cy")
    assert problems(folder) == []
    return folder


@pytest.fixture
def linked(tmp_path):
    """A case with details, a conclusion and an alert, and a known shoe that is linked to it."""
    (folder := tmp_path / "linked").mkdir()
    book = Casebook(folder)
    details = CaseDetails(offence="Burglary", date="2030-04-01")
    mark = add_mark(book, book.open_case("C-1", "", "Ann", details), "a.png")
    design = StandingOut("Alder", 9, [Reference(1, "", "a.png", "print", added="3000")])
    parts = dict.fromkeys(("summary", "whole", "portrait"), b"derived")
    book.keep_comparison(book.pending()[0], parts, [], [design])
    book.conclude(mark.id, "pattern only", "Bars", "Ann")
    link(book, mark, add_shoe(book), "confirmed", "Same bars")
    assert problems(folder) == []
    return folder


@pytest.fixture
def released(tmp_path):
    """Cases written by Treadbase 0.1.0: one reported, one purged, and one linked to both."""
    with zipfile.ZipFile(ROOT / "tests/fixtures/casework-1.zip") as archive:
        archive.extractall(tmp_path / "old")
    return tmp_path / "old"


def test_changing_any_one_value_is_noticed(folder):
    (folder / Casebook.WITNESS).unlink()  # as in a backup
    assert unnoticed(folder, [alteration(*value) for value in stored_values(folder)]) == []


def test_deleting_any_one_row_is_noticed(folder):
    (folder / Casebook.WITNESS).unlink()
    rows = {(table, row) for table, row, *_ in stored_values(folder) if table != "renderings"}
    assert unnoticed(folder, [(f"DELETE FROM {t} WHERE rowid = {row}",) for t, row in rows]) == []


def test_details_conclusions_shoes_links_alerts_and_the_index_are_vouched_for(linked):
    tables = {"cases", "shoes", "conclusions", "links", "link_ends", "alerts", "profile_parts"}
    tables |= {"notes"}
    values = [value for value in stored_values(linked) if value[0] in tables]
    one_of_each_column = {(value[0], value[2]): value for value in values}
    assert {table for table, _ in one_of_each_column} == tables
    changes = [alteration(*value) for value in one_of_each_column.values()]
    deletions = [(f"DELETE FROM {table} WHERE rowid = 1 OR rowid = 2",) for table in tables]
    assert unnoticed(linked, changes + deletions) == []


def test_what_was_altered_is_named_on_the_case_and_in_its_reports(folder):
    sql(folder, "UPDATE decisions SET decision = 'excluded'")
    named = "the decision on candidate 1 of search id 2: the log has another decision"
    assert problems(folder) == [f"case C-1: {named}"]
    assert named in words(report.draft(Casebook(folder), 1))


@pytest.mark.parametrize(
    "loss", ["DELETE FROM log WHERE id = (SELECT max(id) FROM log)", "older copy"]
)
def test_later_work_does_not_hide_a_loss(folder, loss):
    book = Casebook(folder)
    before = book.db.path.read_bytes()
    book.set_notes(1, "Lost", "Ann")
    book.db.path.write_bytes(before) if loss == "older copy" else sql(folder, loss)
    for note in "abc":
        book.set_notes(1, note, "Ann")
    assert problems(folder)


def test_a_purge_does_not_vouch_for_an_altered_search(folder):
    book = Casebook(folder)
    other = add_mark(book, book.open_case("C-3", "", "Ben"), "c.png")
    search(book, [book.mark(1)], "Ann", "cases", [other])
    sql(folder, "UPDATE searches SET record = replace(record, '2 designs', '9') WHERE id = 3")
    book.purge(3, "", "Ben")
    assert "search 3 has been altered" in problems(folder)[0]


@pytest.mark.parametrize("damage", ["deleted", "no bytes", "no rows", "garbage"])
def test_a_lost_database_is_an_error_and_never_a_fresh_start(folder, damage):
    path = folder / Casebook.FILE
    if damage == "deleted":
        path.unlink()
    elif damage == "no rows":
        for [table] in sql(folder, "SELECT name FROM sqlite_master WHERE type = 'table'"):
            sql(folder, f"DELETE FROM {table}")
    else:
        path.write_bytes(b"garbage" * 999 if damage == "garbage" else b"")
    assert "cases.sqlite" in problems(folder)[0]
    with pytest.raises(StorageError):
        Casebook(folder)


def test_a_library_need_have_no_casework(tmp_path):
    assert (problems(tmp_path), list(tmp_path.iterdir())) == ([], [])


def test_checking_and_reporting_need_no_torch(folder):
    program = "import sys, treadbase.cases.audit, treadbase.reports.report; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "typst" in loaded.stdout.split() and "torch" not in loaded.stdout.split()


def test_released_casework_migrates_whole(released):
    [[page]] = sql(released, "SELECT page FROM reports")
    old_log = sql(released, "SELECT hash FROM log WHERE case_id = 1 ORDER BY id")
    originals = sql(released, "SELECT mark_id, content FROM originals")
    records = sql(released, "SELECT id, record FROM searches")

    book = Casebook(released)
    case = book.case(1)
    assert problems(released) == case.problems == []
    assert book.report(1) == page.encode()
    assert [(entry.hash,) for entry in case.log[:-1]] == old_log
    assert case.log[-1].action is Action.SEALED
    assert all(book.original(book.mark(id).photo_id) == content for id, content in originals)
    assert sql(released, "SELECT id, record FROM searches") == records
    assert (case.title, case.notes) == ("Burglary at Zürich Road", "Lifted from the hall floor.")
    assert (case.examiners, case.review.examiner) == (["Ann Lee"], "Ben")
    first = case.searches[0].candidates[0]
    assert (first.decision, first.note, first.nudges) == (
        "shortlisted",
        "Same bars",
        [(2, 0, 1, 1)],
    )
    assert book.case(2).purged and book.case(2).number == "2026/002"

    assert add_mark(book, 1, "new.png").id == 5
    book.judge(1, 1, "Ann Lee", note="Later", revision=first.revision)
    book.purge(1, "Retention ended", "Ben")
    assert problems(released) == []
    assert b"hall.jpg" not in book.db.path.read_bytes()


def test_changing_or_deleting_any_one_file_of_the_vault_is_noticed(folder):
    for path in Casebook(folder).vault.paths():
        content = path.read_bytes()
        for damage in (lambda path=path: path.write_bytes(b"other"), path.unlink):
            damage()
            assert problems(folder)
        path.write_bytes(content)
    assert problems(folder) == []


def test_an_older_copy_of_the_database_costs_no_later_photo(folder):
    book = Casebook(folder)
    older = book.db.path.read_bytes()
    later = add_mark(book, 1, "later.png")
    book.db.path.write_bytes(older)
    book.sweep()
    assert book.vault.get(later.sha256)


def test_format_2_migrates_whole_and_says_who_wrote_and_concluded_what(tmp_path):
    with zipfile.ZipFile(ROOT / "tests/fixtures/casework-2.zip") as archive:
        archive.extractall(tmp_path)
    [[pdf]] = sql(tmp_path, "SELECT page FROM reports")
    old_log = sql(tmp_path, "SELECT * FROM log")
    originals = sql(tmp_path, "SELECT photo_id, content FROM originals")

    book = Casebook(tmp_path)
    case = book.case(1)
    assert (problems(tmp_path), book.report(1), case.review.examiner) == ([], pdf, "Cy")
    assert sql(tmp_path, "SELECT * FROM log")[: len(old_log)] == old_log
    assert all(book.original(photo) == content for photo, content in originals)
    assert pdf[999:1099] not in stored_bytes(tmp_path).replace(pdf, b"", 1)

    # Ben mended a slip in Ann's reasons, and then shortlisted another design.
    [mark] = case.marks
    assert (mark.conclusion.examiner, mark.named) == ("Ann", ["Alder Ridge"])
    assert [(e.signature, e.text) for e in mark.conclusion.entries] == [
        ("Ann and Ben", "Bars and rings")
    ]
    assert [entry.signature for entry in case.note_entries + book.link(1).entries] == ["Ann"] * 2
    # The mark of case 3 was corrected after its link was confirmed.
    assert [(link.id, link.needs_look) for link in book.series(1).links] == [(1, False), (2, True)]
    assert ([item.mark for item in book.pending()], len(book.inbox().alerts)) == ([3], 1)
    with pytest.raises(UsageError, match="exists"):
        book.open_case("K\u00f6ln/3", "", "Ann")
    [folder] = book.inbox().folders
    book.start_intake(folder.id, None, "job")
    assert book.file_arrival(*book.unfinished_arrivals(folder.id), [], "", "Ann")
    assert problems(tmp_path) == []


def test_an_old_comparison_with_a_test_impression_endorses_nothing(released):
    [[record]] = sql(released, "SELECT record FROM searches WHERE id = 2")
    assert json.loads(record)["candidates"][0]["stands_out"]
    book = Casebook(released)
    book.judge(2, 1, "Ann Lee", decision="shortlisted")
    section = words(report.draft(book, 1)).split("Search 2:")[1].split("Appendix: method")[0]
    assert "seized.png" in section
    assert "stand" not in section + book.search(2).model_dump_json().replace(
        '"stands_out":false', ""
    )


def test_the_upgrade_vouches_for_nothing_that_the_old_log_contradicts(released):
    tampering = [
        "UPDATE searches SET record = replace(record, '\"rank\": 2', '\"rank\": 3') WHERE id = 1",
        "UPDATE searches SET examiner = 'Eve'",
        "UPDATE decisions SET decision = 'open' WHERE rank = 2",
        "UPDATE decisions SET note = 'Other'",
        "UPDATE decisions SET nudge = '[9, 0, 0, 1]'",
        "UPDATE cases SET notes = 'Other' WHERE id = 1",
        "UPDATE cases SET number = 'Other' WHERE id = 1",
        "UPDATE cases SET opened = '2020-01-01T00:00:00Z'",
        "UPDATE marks SET recipe = '{}' WHERE id = 1",
        "UPDATE marks SET recipe = 'not JSON' WHERE id = 1",
        "UPDATE marks SET name = 'other.jpg' WHERE id = 1",
        "UPDATE originals SET content = x'00' WHERE mark_id = 2",
        "UPDATE reports SET page = 'Other'",
        "UPDATE log SET examiner = 'Eve' WHERE id = 2",
        "DELETE FROM marks WHERE id = 2",
        "DELETE FROM reports",
        "DELETE FROM decisions WHERE rank = 2",
        "DELETE FROM pictures WHERE name = 'candidate2-print.png'",
        "DELETE FROM log WHERE id > (SELECT max(id) FROM log) - 2",
        "DELETE FROM log WHERE case_id = 3",
    ]
    assert unnoticed(released, [(statement,) for statement in tampering]) == []


def test_what_the_old_log_did_not_cover_is_vouched_for_from_the_upgrade_on(released):
    Casebook(released)
    values = [value for value in stored_values(released) if value[0] in ("pictures", "searches")]
    assert unnoticed(released, [alteration(*value) for value in values[::3]]) == []
