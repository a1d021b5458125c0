"""What a server does by itself, and on a full disk. Nothing here is searched."""

import datetime
import errno
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from casework import NEXT_YEAR, add_mark, add_shoe, picture

from treadbase import Library
from treadbase.cases.book.index import StandingOut
from treadbase.errors import StorageError, UsageError
from treadbase.intelligence import casework as work
from treadbase.intelligence import intelligence as spanning
from treadbase.library.records import Reference
from treadbase.system import files, rounds


@pytest.fixture
def casework(tmp_path):
    return work.Casework(Library(tmp_path / "lib"))


def test_the_rounds_purge_an_expired_shoe_and_go_on_past_a_duty_that_fails(casework, monkeypatch):
    book, shoe, twice = casework.book, add_shoe(casework.book).case_id, threading.Semaphore(0)
    expired_shoes, later = book.expired_shoes, NEXT_YEAR + datetime.timedelta(days=1)

    def failing():
        twice.release()
        raise RuntimeError

    monkeypatch.setattr(rounds, "PERIOD_SECONDS", 0.001)
    monkeypatch.setattr(book, "expired_shoes", lambda today: expired_shoes(later))
    monkeypatch.setattr(casework.filer, "drop_old", failing)
    monkeypatch.setattr(casework.intelligence, "refresh_when_quiet", failing)
    with casework.working():
        assert all(twice.acquire(timeout=60) for _ in range(4))
    assert book.shoe(shoe).purged


def test_a_standing_search_is_not_started_again_soon_after_it_was_cancelled(casework):
    add_mark(casework.book, casework.book.open_case("1", "", "Ann"), "a.png")
    intelligence, jobs = casework.intelligence, casework.jobs
    job = intelligence.refresh()
    jobs.update(job.id, created="2020-01-01T00:00:00Z")
    jobs.cancel(job.id)
    for ended, started in (None, 0), ("2020-01-01T00:00:00Z", 1):
        if ended:
            jobs.update(job.id, ended=ended)
        intelligence.refresh_when_quiet(), intelligence.refresh_when_quiet()
        assert len(jobs.recent("standing", most_ended=0)) == started


def test_standing_searches_give_way_to_an_examiners(casework, monkeypatch):
    book, gave_way, order = casework.book, threading.Event(), []
    mark = add_mark(book, book.open_case("1", "", "Ann"), "a.png")

    def search(request, job):
        gave_way.wait(60)
        order.append("examiner's")
        raise UsageError("the library is empty")

    monkeypatch.setattr(casework, "_snapshot", search)
    monkeypatch.setattr(spanning, "time", SimpleNamespace(sleep=lambda seconds: gave_way.set()))
    monkeypatch.setattr(casework.intelligence.standing, "compare", lambda *_: order.append("own"))
    standing = casework.intelligence.refresh()
    casework.start_search(1, work.NewSearch(marks=[mark.id]), "Ann")
    with casework.working():
        assert casework.jobs.wait(standing.id).state == "finished"
    assert order == ["examiner's", "own"]


def test_an_alert_stays_if_its_search_is_cancelled(casework):
    book = casework.book
    add_mark(book, book.open_case("1", "", "Ann"), "a.png")
    design = StandingOut("Alder", 9, [Reference(1, "", "a.png", "print", added="3000")])
    book.keep_comparison(book.pending()[0], {}, [], [design])
    casework.jobs.cancel(casework.follow_alert(1, "Ann").id)
    assert book.case(1).log[-1].action == "raised an alert"


def test_a_purge_frees_room_before_it_writes_and_needs_no_new_file(casework, monkeypatch):
    book, reserve = casework.book, casework.reserve.path
    case = book.open_case("1", "", "Ann")
    book.add_photo(case, "a.png", picture(0), "mark", "Ann")
    casework.finish_purges()
    writing = book.db.writing

    def only_with_room():
        if reserve.exists():
            raise StorageError("database or disk is full")
        return writing()

    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(book.db, "writing", only_with_room)
    monkeypatch.setattr(files, "create", no_room)
    casework.finish_purges()  # as `serve` does at its start
    casework.purge(case, "", "Ann")
    assert book.case(case).purged and book.vault.paths() == []


def test_the_reserve_is_enough_for_the_journal_of_a_long_logs_purge(casework, monkeypatch):
    book = casework.book
    case = book.open_case("1", "", "Ann")
    casework.finish_purges()
    for number in range(60):
        book.set_notes(case, str(number).ljust(50_000), "Ann")
    casework.reserve.hold()
    held = casework.reserve.path.stat().st_size
    monkeypatch.setattr(book.db, "scrub", lambda: None)
    casework.purge(case, "", "Ann")
    assert 3_000_000 < Path(f"{book.db.path}-journal").stat().st_size < held


def test_a_library_verifies_its_casework_and_that_of_its_backup(casework, tmp_path):
    book, library = casework.book, casework.library
    mark = add_mark(book, book.open_case("1", "", "Ann"), "a.png")
    assert library.back_up(tmp_path / "copy") == []
    assert work.Casework(Library(tmp_path / "copy")).book.original(1) == book.original(1)
    book.vault.path(mark.sha256).write_bytes(b"another picture")
    assert "a.png no longer has" in library.check()[1][0]
    assert "a.png no longer has" in library.back_up(tmp_path / "second")[0]
