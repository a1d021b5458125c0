"""The inbox, series and known shoes, in a real browser."""

from dataclasses import replace

import pytest
from browser import HOSTILE, Held, go, painted, press, saved, visit
from casework import NEXT_YEAR, add_mark, add_shoe, link, portrayed
from conftest import SOLES
from playwright.sync_api import expect

from treadbase.cases.book.index import StandingOut
from treadbase.cases.details import CaseDetails

pytest_plugins = ["browser"]
DATES = {"A": "2024-03-11", "B": "2024-03-01", "C": "2024-03-03"}


@pytest.fixture
def book(server):
    return server.bench.book


@pytest.fixture
def marks(book):
    """One in each of the cases A, B and C."""
    cases = [book.open_case(name, "", "Ann", CaseDetails(date=day)) for name, day in DATES.items()]
    return [portrayed(book, add_mark(book, case, f"{case}.png")) for case in cases]


def shown(page):
    expect(page.locator(".canvases")).to_have_attribute("aria-busy", "false")
    painted(page)


def test_links_are_judged_by_keys_and_never_before_their_pictures_come(page, server, book, marks):
    first = link(book, *marks[:2], score=9)
    second = link(book, *marks[1:])
    visit(page, server, "inbox")
    expect(page.locator("header .badge")).to_have_text("2")
    shown(page)
    beside = page.locator("canvas").first.screenshot()
    assert beside != page.locator("canvas").last.screenshot()

    slow = Held(page, f"**/links/{second.id}/pictures/*")
    page.keyboard.type("cjc")
    slow.wait()
    slow.release()
    shown(page)
    assert book.link(second.id).decision == "proposed"
    page.keyboard.type("xn")
    page.keyboard.type("other lugs")
    saved(page)
    expect(page.locator(".candidate .tag")).to_have_text(["Confirmed", "Rejected"])
    expect(page.locator("header .badge")).to_have_count(0)
    assert book.link(first.id).decision == "confirmed"
    assert (book.link(second.id).decision, book.link(second.id).note) == ("rejected", "other lugs")


def test_a_double_click_confirms_and_a_correction_asks_for_another_look(page, server, book, marks):
    proposed = link(book, *marks[:2])
    visit(page, server, "inbox")
    shown(page)
    page.get_by_role("button", name="Confirm").dblclick()
    saved(page)
    assert book.link(proposed.id).decision == "confirmed"

    portrayed(book, book.set_recipe(marks[0].id, marks[0].recipe.given(9), "Ann"))
    book.keep_alignment(proposed.id, book.proposal(proposed.id))
    expect(page.locator(".notice")).to_contain_text("corrected after Ann confirmed the link")
    press(page, "Confirm")
    expect(page.locator(".notice")).to_have_count(0)
    assert book.link(proposed.id).decision == "confirmed"


def test_a_colleagues_decision_on_a_link_is_not_replaced_unasked(page, server, book, marks):
    proposed = link(book, *marks[:2])
    visit(page, server, "inbox")
    book.judge_link(proposed.id, "Ben", decision="rejected")
    expect(page.locator(".candidate")).to_contain_text("Rejected")
    press(page, "Confirm")
    saved(page, "Not saved")
    assert book.link(proposed.id).decision == "rejected"


def test_a_series_is_laid_out_by_date_and_follows_its_links(page, server, book, marks):
    first = link(book, *marks[:2], "confirmed", HOSTILE)
    second = link(book, *marks[1:], "confirmed")
    visit(page, server, f"series/{first.id}")
    expect(page.locator("figcaption a")).to_have_text(["B", "C", "A"])
    expect(page.locator("table")).to_contain_text(HOSTILE)
    start, middle, end = (dot.bounding_box()["x"] for dot in page.locator(".dot").all())
    assert (middle - start) / (end - start) == pytest.approx(0.2, abs=0.01)

    book.judge_link(second.id, "Ben", decision="rejected", revision=1)
    expect(page.locator("figcaption a")).to_have_text(["B", "A"])
    book.judge_link(first.id, "Ben", decision="proposed", revision=1)
    expect(page.locator(".empty")).to_contain_text("Series 1 has no confirmed links")


def test_a_known_shoe_is_filed_and_named_from_a_photo(page, server):
    visit(page, server, "shoes")
    press(page, "File a shoe")
    page.get_by_label("Person").fill(HOSTILE)
    page.get_by_label("Keep until").fill(str(NEXT_YEAR))
    press(page, "File")
    text = {"name": "notes.jpg", "mimeType": "image/jpeg", "buffer": b"no picture"}
    page.locator("input[name=picture]").set_input_files(text)
    expect(page.locator(".message")).to_contain_text("Not added: notes.jpg")
    page.locator("input[name=picture]").set_input_files(SOLES / "sole_02.jpg")
    press(page, "Use this make and model")
    saved(page)
    go(page, "shoes")
    expect(page.locator("td")).to_contain_text([HOSTILE, "Alder Ridgeway"])


def test_a_purged_shoe_leaves_every_screen(new_page, server, book, marks):
    shoe = portrayed(book, add_shoe(book, "Dan Quill"))
    link(book, marks[0], shoe)
    ann, ben = new_page("Ann"), new_page("Ben")
    visit(ann, server, "inbox")
    expect(ann.locator(".end").last).to_contain_text("A test impression")
    visit(ben, server, f"cases/{shoe.case_id}")
    expect(ben.locator(".facts")).to_contain_text("Dan Quill")
    press(ben, "Purge…")
    ben.get_by_label("to confirm").fill(f"Known shoe {shoe.case_id}")
    ben.get_by_label("Reason, for the log").fill("released")
    press(ben, "Purge")
    expect(ben.locator("h1")).to_contain_text("was purged")
    expect(ann.locator(".empty")).to_contain_text("This link is gone")
    for page in (ann, ben):
        assert "Quill" not in page.content()
        assert "custody.png" not in page.content()


def test_the_inbox_names_new_designs_and_marks_left_out(page, server, book, marks, casework):
    solvable, hopeless = (book.watched(mark.case_id)[0] for mark in marks[:2])
    reference = replace(casework.store.references()[0], added="3000")
    book.keep_comparison(solvable, {}, [], [StandingOut("Elver Fell", 9, [reference])])
    book.keep_problem(hopeless.mark, hopeless.basis, "no mark was found")
    visit(page, server, "inbox/left-out")
    expect(page.locator("td")).to_have_text(["B", marks[1].name, "No mark was found."])
    expect(page.locator(".tabs")).to_contain_text("still to be compared")
    go(page, "inbox/designs")
    expect(page.locator(".tile h2")).to_have_text(f"{reference.brand} {reference.model} for A")
    press(page, "Dismiss…")
    press(page, "Dismiss")
    expect(page.locator(".empty")).to_contain_text("No new designs")
