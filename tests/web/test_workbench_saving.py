"""Nothing is lost to a colleague, a failing server, a reload or a slow reply."""

import random
import re

import casework as cases
import pytest
from browser import (
    Held,
    add_mark,
    candidate_of,
    case_of,
    click_mark,
    deafen,
    follow,
    on_screen,
    opened,
    painted,
    press,
    saved,
    steps_of,
    visit,
)
from conftest import MARK
from playwright.sync_api import expect

pytest_plugins = ["browser"]
RECIPE, NOTES, CANDIDATES = "**/marks/1/recipe?*", "**/notes?*", "**/candidates/*"
LATE_REPLIES = """{
  const atOnce = fetch;
  let seed = 1;
  const random = () => (seed = (seed * 16807) % 2147483647);
  const late = () => new Promise((go) => setTimeout(go, random() % 120));
  window.fetch = (...request) => late().then(() => atOnce(...request)).finally(late);
}"""


@pytest.fixture
def two(new_page, server):
    """Ann and Ben at one address. Ann's page hears nothing of Ben until she saves."""

    def open_both(place):
        ann, ben = new_page("Ann"), new_page("Ben")
        deafen(ann)
        visit(ann, server, place)
        visit(ben, server, place)
        return ann, ben

    return open_both


def notes(page):
    return page.get_by_label("Examiner's notes")


def type_number(page, label, text):
    page.get_by_label(label).fill(text)
    page.keyboard.press("Enter")


def fail(page, address, status=503):
    page.route(address, lambda route: route.fulfill(status=status, json={"detail": "disk is full"}))


def asks_before_leaving(page):
    return page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def test_two_examiners_steps_both_hold_and_a_clash_is_shown(two, server):
    ann, ben = two("cases/1/marks/1")
    ben.get_by_label("Tone").select_option("dark")
    ben.locator("canvas").press("e")
    click_mark(ben, (500, 800))
    saved(ben)
    ann.get_by_label("Foot").select_option("left")
    saved(ann)
    *_, erase, facts = steps_of(server)
    assert (erase["step"], facts["tone"], facts["foot"]) == ("erase", "dark", "left")

    type_number(ben, "Scale, px/cm", "41")
    type_number(ben, "Gamma, as a number", "2")
    saved(ben)
    type_number(ann, "Scale, px/cm", "42")
    saved(ann, "Not saved")
    expect(ann.locator(".trouble")).to_contain_text("41 px/cm")
    assert steps_of(server)[-1]["step"] == "levels"
    press(ann, "Keep mine")
    saved(ann)
    assert [step.get("px_per_cm", step.get("gamma")) for step in steps_of(server)[-3:]] == [
        41,
        2,
        42,
    ]


@pytest.mark.parametrize(
    ("place", "label"),
    [
        ("cases/1", "Examiner's notes"),
        ("cases/1", "Reasons for"),
        ("cases/1/searches/1", "Note on"),
        ("inbox", "Note on"),
    ],
)
def test_two_people_type_at_once_through_late_replies_and_no_word_is_lost(
    new_page, server, place, label
):
    rng, typed = random.Random(0), {"Ann": "", "Ben": ""}
    book = server.bench.book
    if place == "inbox":
        ends = (cases.add_mark(book, book.open_case(name, "", "Ann"), name) for name in "AB")
        cases.link(book, *(cases.portrayed(book, mark) for mark in ends))
    pages = {name: new_page(name) for name in typed}
    for page in pages.values():
        page.add_init_script(LATE_REPLIES)
        visit(page, server, place)
    for number in range(12):
        for name, page in rng.sample(list(pages.items()), 2):
            word = f"{name}{number}" + rng.choice(" \n")
            page.get_by_label(label).focus()
            page.keyboard.type(word)
            typed[name] += word
            if rng.random() < 0.7:
                page.get_by_label(label).blur()  # which saves at once

    for name, other in ("Ann", "Ben"), ("Ben", "Ann"):
        saved(pages[name])
        expect(pages[name].get_by_label(label)).to_have_value(typed[name])
        expect(pages[name].locator(".entry")).to_contain_text(typed[other].strip())
    case = case_of(server)
    entries = case["note_entries"] + case["marks"][0]["conclusion"]["entries"]
    entries += candidate_of(server)["entries"]
    entries += [entry for link in server.call("GET", "links").json() for entry in link["entries"]]
    assert {entry["authors"][0]: entry["text"] for entry in entries} == typed


def test_ones_own_words_from_another_window_are_not_replaced_unasked(page, server):
    deafen(page)
    visit(page, server, "cases/1")
    server.call("PUT", "cases/1/notes", json={"note": "From the other window"})
    notes(page).fill("From this one")
    expect(page.locator(".version")).to_contain_text(["other window", "this one"])
    press(page, "Keep mine")
    saved(page)
    assert [entry["words"] for entry in case_of(server)["log"][-2:]] == [
        "From the other window",
        "From this one",
    ]


def test_a_note_and_a_decision_both_hold_and_opposite_decisions_are_shown(two, server):
    ann, ben = two("cases/1/searches/1")
    ben.get_by_label("Note on this candidate").fill("worn heel")
    saved(ben)
    press(ann, "Shortlist")
    saved(ann)
    expect(ann.locator(".entry")).to_contain_text("worn heel")
    assert candidate_of(server)["decision"] == "shortlisted"

    server.call("PUT", "searches/1/candidates/2", json={"decision": "excluded"})
    ann.keyboard.type("js")
    saved(ann, "Not saved")
    press(ann, "Keep theirs")
    saved(ann)
    expect(ann.locator(".candidate").nth(1)).to_contain_text("Excluded")
    assert candidate_of(server, 2)["decision"] == "excluded"


@pytest.mark.parametrize(("key", "mine"), [("s", "shortlisted"), ("x", "open")])
def test_a_decision_that_a_refresh_brought_is_not_replaced_unasked(page, server, key, mine):
    visit(page, server, "cases/1/searches/1")
    server.call("PUT", "searches/1/candidates/1", json={"decision": "excluded"})
    expect(page.locator(".candidate").first).to_contain_text("Excluded")
    page.keyboard.press(key)
    saved(page, "Not saved")
    assert candidate_of(server)["decision"] == "excluded"
    press(page, "Keep theirs")
    saved(page)
    assert candidate_of(server)["decision"] == "excluded"
    page.keyboard.press(key)
    saved(page)
    assert candidate_of(server)["decision"] == mine


def test_a_scale_that_arrives_while_another_is_typed_is_not_replaced_unasked(page, server):
    visit(page, server, "cases/1/marks/1")
    page.get_by_label("Scale, px/cm").fill("42")
    theirs = [*steps_of(server), {"step": "resolution", "px_per_cm": 41}]
    server.call("PUT", "marks/1/recipe", json={"steps": theirs})
    expect(page.locator(".steps li")).to_have_count(len(theirs))
    page.keyboard.press("Enter")
    expect(page.locator(".version").first).to_contain_text("41 px/cm")
    assert steps_of(server) == theirs
    press(page, "Keep mine")
    saved(page)
    assert steps_of(server) == [*theirs, {"step": "resolution", "px_per_cm": 42}]


def test_a_failing_server_is_said_and_the_change_outlives_its_screen(page, server):
    visit(page, server, "cases/1/searches/1")
    fail(page, CANDIDATES, 507)
    press(page, "Exclude")
    saved(page, "Not saved")
    expect(page.locator(".trouble")).to_contain_text("Disk is full")
    expect(page.locator(".candidate").first).to_contain_text("Not saved")
    page.keyboard.type("jx")
    expect(page.locator(".trouble")).to_contain_text(["Your changes to"])
    assert asks_before_leaving(page)

    follow(page, "Notes, report and log")
    press(page, "Issue report")
    expect(page.locator(".message")).to_contain_text("is not saved")
    assert page.locator("dialog").count() == 0
    page.unroute(CANDIDATES)
    saved(page)
    assert candidate_of(server)["decision"] == "excluded"
    assert not asks_before_leaving(page)


def test_a_discarded_change_is_not_stored_by_a_retry_under_way(page, server):
    visit(page, server, "cases/1/marks/1")
    before = steps_of(server)
    fail(page, RECIPE)
    retry = Held(page, "**/api/marks/1")
    page.get_by_label("Tone").select_option("dark")
    retry.wait()
    press(page, "Discard the change…")
    press(page, "Discard")
    page.unroute(RECIPE)
    retry.release()
    page.get_by_label("Foot").select_option("left")
    saved(page)
    assert steps_of(server) == [*before, before[-1] | {"foot": "left"}]


def test_a_save_whose_reply_was_lost_is_stored_once(page, server):
    def store_and_hang_up(route):
        route.fetch()
        route.abort()

    visit(page, server, "cases/1/marks/1")
    before = len(steps_of(server))
    page.route(RECIPE, store_and_hang_up, times=1)
    page.keyboard.press("e")
    click_mark(page, (500, 800), (500, 400))
    saved(page)
    assert [step["step"] for step in steps_of(server)[before:]] == ["erase", "erase"]


def test_a_refused_change_is_said_and_the_screen_shows_what_is_stored(page, server):
    visit(page, server, "cases/1/marks/1")
    before = steps_of(server)
    type_number(page, "Turn, as a number", "400")
    expect(page.locator(".message").last).to_contain_text("from -180 to 180")
    expect(page.get_by_label("Turn, as a number")).to_have_value("0")

    type_number(page, "White, as a number", "0.5")
    type_number(page, "Black, as a number", "0.8")
    expect(page.locator(".message").last).to_contain_text("Black must be below White")
    expect(page.get_by_label("Black, as a number")).to_have_value("0")

    saved(page)
    fail(page, RECIPE, 400)
    press(page, "Undo")
    expect(page.locator(".message").last).to_contain_text("Disk is full")
    page.unroute(RECIPE)
    page.keyboard.press("Control+y")
    saved(page)
    expect(page.locator(".steps li")).to_have_count(len(before) + 1)
    assert steps_of(server) == [*before, {"step": "levels", "black": 0, "white": 0.5, "gamma": 1}]


def test_refused_words_are_handed_back(page, server):
    visit(page, server, "cases/1")
    fail(page, NOTES, 400)
    notes(page).fill("an hour's work")
    expect(page.locator(".message blockquote")).to_have_text("an hour's work")
    expect(notes(page)).to_have_value("")


@pytest.mark.parametrize(
    ("place", "label"), [("cases/1", "Examiner's notes"), ("cases/1/searches/1", "Note on this")]
)
def test_a_reload_in_mid_edit_is_questioned_until_the_words_are_saved(page, server, place, label):
    visit(page, server, place)
    slow = Held(page, lambda address: "revision=" in address)
    page.get_by_label(label).click()
    page.keyboard.type("half a thought")
    page.once("dialog", lambda prompt: prompt.dismiss())
    with page.expect_event("dialog") as prompt:
        page.evaluate("setTimeout(() => location.reload())")
    assert prompt.value.type == "beforeunload"
    slow.release()
    saved(page)
    page.reload()
    expect(page.get_by_label(label)).to_have_value("half a thought")


def test_points_being_placed_and_half_typed_fields_are_guarded(page, server):
    visit(page, server, "cases/1/marks/1")
    page.keyboard.press("o")
    click_mark(page, (300, 300))
    assert asks_before_leaving(page)
    page.keyboard.press("Escape")
    assert not asks_before_leaving(page)
    press(page, "Withdraw the photo…")
    page.get_by_label("Reason, for the log").fill("It is of")
    assert asks_before_leaving(page)
    press(page, "Cancel")
    page.get_by_label("Scale, px/cm").fill("33")
    assert asks_before_leaving(page)
    page.evaluate("location.hash = '#/cases'")
    expect(page.get_by_role("heading", name="Cases")).to_be_visible()
    saved(page)
    assert steps_of(server)[-1] == {"step": "resolution", "px_per_cm": 33}


def test_keys_act_only_on_the_mark_that_is_showing(page, server):
    scale = [{"step": "resolution", "px_per_cm": 40}]
    large, small = (add_mark(server, MARK.read_bytes(), scale, name) for name in ("large", "small"))
    visit(page, server, "cases/1/marks/1")
    first = steps_of(server)
    slow = Held(page, f"**/marks/{large}/view?*")
    page.get_by_role("link", name="large").click()
    slow.wait()
    page.keyboard.press("Control+z")
    follow(page, "small")
    slow.release()
    painted(page)
    page.keyboard.press("Control+z")
    saved(page)
    assert [steps_of(server, mark) for mark in (1, large, small)] == [first, scale, []]
    entry = case_of(server)["log"][-1]
    assert "undid" in entry["action"]
    assert "small" in entry["summary"]


def test_a_slow_save_disturbs_neither_typing_nor_dragging(page, server):
    visit(page, server, "cases/1/marks/1")
    slow = Held(page, RECIPE)
    page.get_by_label("Tone").select_option("dark")
    page.get_by_label("Scale, px/cm").fill("")
    page.keyboard.type("118.")
    slow.release()
    saved(page)
    page.keyboard.type("11\n")
    saved(page)
    assert steps_of(server)[-1] == {"step": "resolution", "px_per_cm": 118.11}

    slow = Held(page, RECIPE)
    type_number(page, "Turn, as a number", "90")
    page.mouse.move(*on_screen(page, 379, 70))
    page.mouse.down()
    page.mouse.move(*on_screen(page, 340, 90))
    with page.expect_response("**/view?*"):
        slow.release()
    painted(page)
    page.mouse.move(*on_screen(page, 300, 100))
    page.mouse.up()
    saved(page)
    assert steps_of(server)[-1]["points"][0] == pytest.approx([300, 100], abs=4)


@pytest.mark.parametrize(("control", "key"), [("slider", "ArrowRight"), ("spinbutton", "ArrowUp")])
def test_a_held_key_makes_one_step(page, server, control, key):
    visit(page, server, "cases/1/marks/1")
    before = steps_of(server)
    page.get_by_role(control, name="Turn").focus()
    page.evaluate("void (performance.now = () => 0)")  # However slow the test, no pause passes.
    for _ in range(12):
        page.keyboard.down(key)
    page.keyboard.up(key)
    page.evaluate("delete performance.now")
    saved(page)
    assert steps_of(server) == [*before, {"step": "rotate", "degrees": 6}]


def test_a_search_and_an_upload_that_finish_move_nothing(page, server):
    visit(page, server, "cases/1/marks/1")
    slow = Held(page, re.compile(r"/(photos|searches)\?"))
    page.locator("input[name=mark]").set_input_files(MARK)
    press(page, "Search")
    page.get_by_text("Filters").click()
    page.get_by_label("Only where").click()
    page.keyboard.type("sex")
    slow.release()
    expect(page.get_by_role("button", name="Open search 2")).to_be_visible()
    expect(page.locator(".side a[href*='marks/2']")).to_be_visible()
    page.keyboard.type("=unisex")
    assert page.url.endswith("marks/1")
    expect(page.get_by_label("Only where")).to_have_value("sex=unisex")
    assert candidate_of(server, search=2)["decision"] == "open"


def test_a_search_survives_a_reload_and_can_be_cancelled(page, server, monkeypatch):
    def endless(marks, progress, **options):
        while True:
            progress(1, 4)

    monkeypatch.setattr(server.bench.library, "search", endless)
    visit(page, server, "cases/1/marks/1")
    page.keyboard.press("Control+Enter")
    expect(page.locator("header progress")).to_have_attribute("value", "1")
    page.reload()
    opened(page)
    page.locator("header").get_by_role("button", name="Cancel").click()
    expect(page.locator("progress")).to_have_count(0)
    assert len(case_of(server)["searches"]) == 1
