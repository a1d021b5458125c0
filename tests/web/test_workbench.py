"""The examiner's whole job, and a case's life, in a real browser."""

from itertools import combinations

import pytest
from browser import (
    HOSTILE,
    Held,
    add_mark,
    case_of,
    click_mark,
    follow,
    go,
    painted,
    press,
    saved,
    visit,
)
from casework import words
from conftest import MARK
from playwright.sync_api import expect
from serving import running

from treadbase.cases.accounts import Accounts, Role

pytest_plugins = ["browser"]
PASSWORD = "correct horse battery"


def log_in(page, name, password=PASSWORD):
    if name:
        page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Log in")


def sign_off(page, comment=""):
    press(page, "Sign off…")
    page.get_by_label("Comment").fill(comment)
    press(page, "Sign off")


def test_from_upload_to_report_and_back_after_a_restart(new_page, library):
    page = new_page(examiner=None)
    with running(library) as server:
        visit(page, server)
        press(page, "New case")
        page.get_by_label("Case number").fill("24/117")
        page.get_by_label("Title").fill(HOSTILE)
        press(page, "Open case")
        page.get_by_label("Name").fill("Zoë")
        press(page, "Continue")
        page.locator("input[name=mark]").set_input_files(MARK)

        press(page, "Scale")
        click_mark(page, (120, 150), (120, 950))
        page.keyboard.type("20\n")
        saved(page)
        assert float(page.get_by_label("Scale, px/cm").input_value()) == pytest.approx(40, abs=0.5)
        press(page, "Outline")
        click_mark(page, (380, 70), (890, 180), (600, 1430), (150, 1330), (380, 70))
        expect(page.locator(".steps li").last).to_have_text("Outlined with 4 points")
        page.get_by_label("Toe is up").check()
        press(page, "Search")
        press(page, "Open search 1")

        expect(page.locator(".candidate").first).to_contain_text("Ridgeway")
        views = set()
        for mode in ("Overlay", "Agreement", "Side by side", "Relief"):
            press(page, mode)
            painted(page)
            views.add(page.locator(".canvases").screenshot())
        assert len(views) == 4
        press(page, "Nudge right")
        page.get_by_label("Note on this candidate").fill(HOSTILE)
        press(page, "Shortlist")
        page.keyboard.type("jx")
        follow(page, "Notes, report and log")
        press(page, "Issue report")
        press(page, "Issue")
        expect(page.get_by_role("link", name="Report 1")).to_be_visible()

    page.close()
    page = new_page()
    with running(library) as server:
        visit(page, server)
        expect(page.locator("table")).to_contain_text(HOSTILE)
        page.get_by_role("link", name="24/117").click()
        expect(page.locator(".page")).to_contain_text("Chain verified")
        page.locator(".side a[href$='searches/1']").click()
        expect(page.locator(".candidate .tag").nth(0)).to_have_text("Shortlisted")
        expect(page.locator(".candidate .tag").nth(1)).to_have_text("Excluded")
        report = words(page.request.get(f"{server.address}api/reports/1").body())
        for text in ("Zoë", "Shortlisted", "Ridgeway", HOSTILE, "adjusted by hand"):
            assert text in report


def test_mistakes_can_be_put_right(page, server):
    server.call("POST", "cases", json={"number": "24/118"})
    visit(page, server, "cases/1")
    press(page, "Correct…")
    page.get_by_label("Case number").fill("24/118")
    press(page, "Correct")
    expect(page.locator("dialog")).to_contain_text("exists already")
    page.get_by_label("Case number").fill("24/171")
    press(page, "Correct")
    expect(page.locator(".side h2")).to_have_text("24/171")

    follow(page, "1. mark.jpg")
    press(page, "Withdraw…")
    page.get_by_label("Reason, for the log").fill("wrong scale")
    press(page, "Withdraw")
    expect(page.locator(".notice")).to_contain_text("wrong scale")
    expect(page.get_by_role("button", name="Shortlist").last).to_be_disabled()
    press(page, "Restore the search")
    expect(page.locator(".notice")).to_have_count(0)

    follow(page, "mark.jpg")
    press(page, "Withdraw the photo…")
    page.get_by_label("Reason, for the log").fill("another case's")
    press(page, "Withdraw")
    expect(page.locator(".side")).to_contain_text("Withdrawn (2)")
    follow(page, "Notes, report and log")
    expect(page.get_by_role("button", name="Issue report")).to_be_disabled()
    for logged in ("24/171", "wrong scale", "another case's"):
        expect(page.locator(".log")).to_contain_text(logged)


def test_a_sign_off_covers_only_what_the_reviewer_has_seen(new_page, server):
    ann, ben = new_page("Ann"), new_page("Ben")
    visit(ben, server, "cases/1/searches/1")
    server.call("PUT", "searches/1/candidates/1", json={"decision": "excluded"})
    follow(ben, "Notes, report and log")
    sign_off(ben)
    expect(ben.locator("dialog [role=alert]")).to_be_visible()
    assert case_of(server)["review"] is None
    press(ben, "Cancel")
    expect(ben.locator(".notice")).to_contain_text("excluded")
    press(ben, "I have seen these changes")
    sign_off(ben, "Agreed, but see the heel")
    expect(ben.locator(".review")).to_contain_text("Reviewed by Ben")

    visit(ann, server, "cases/1/searches/1")
    press(ann, "Reset")
    follow(ann, "Notes, report and log")
    expect(ann.locator(".review")).to_contain_text("Reviewed by Ben")
    expect(ann.locator(".review")).to_contain_text("see the heel")
    Held(ann, "**/api/cases/1?*")
    ann.get_by_label("Examiner's notes").fill("An afterthought")
    for state in (painted, saved):
        state(ann)
        assert "Reviewed by" not in ann.locator(".review").inner_text()
    expect(ben.locator(".review")).to_contain_text("lapsed")


def test_logging_in_and_out_and_a_session_that_ends_in_mid_edit(new_page, casework):
    accounts = Accounts(casework.store.path)
    accounts.add("Cara Diaz", Role.EXAMINER, PASSWORD)
    page = new_page()
    with running(casework) as server:
        visit(page, server, "cases/1")
        log_in(page, "Cara Diaz", "not the password")
        expect(page.locator(".login")).to_contain_text("password is wrong")
        log_in(page, "Cara Diaz")
        expect(page.locator("#examiner")).to_have_text("Cara Diaz")
        expect(page.get_by_role("button", name="Export bundle")).to_be_visible()
        assert page.get_by_role("button", name="Purge").count() == 0

        accounts.set_password("Cara Diaz", PASSWORD)  # This ends her sessions.
        page.get_by_label("Examiner's notes").fill("Typed too late")
        saved(page, "Not saved")
        press(page, "Log in again…")
        log_in(page, None)
        saved(page)
        case = server.bench.book.case(1)
        assert (case.notes, case.log[-1].examiner) == ("Typed too late", "Cara Diaz")

        press(page, "Cara Diaz")
        press(page, "Log out")
        expect(page.locator(".login")).to_be_visible()
        assert "24/117" not in page.content()


def test_unsaved_words_wait_for_their_author_and_logging_out_clears_every_tab(new_page, casework):
    accounts = Accounts(casework.store.path)
    for name in "Cara Diaz", "Dev Rao":
        accounts.add(name, Role.EXAMINER, PASSWORD)
    hers = new_page()
    with running(casework) as server:
        visit(hers, server, "cases/1")
        log_in(hers, "Cara Diaz")
        expect(hers.locator("#examiner")).to_have_text("Cara Diaz")
        accounts.set_password("Cara Diaz", PASSWORD)
        hers.get_by_label("Examiner's notes").fill("Typed too late")
        saved(hers, "Not saved")

        his = hers.context.new_page()
        visit(his, server, "cases/1")
        with hers.expect_response(lambda reply: "/notes" in reply.url and reply.status == 401):
            log_in(his, "Dev Rao")
        expect(hers.locator(".login")).to_contain_text("waiting for Cara Diaz")
        expect(his.locator("#examiner")).to_have_text("Dev Rao")
        assert "24/117" not in hers.content() and server.bench.book.case(1).notes == ""

        log_in(hers, None)
        saved(hers)
        assert [e.signature for e in server.bench.book.case(1).note_entries] == ["Cara Diaz"]
        expect(his.locator("#examiner")).to_have_text("Cara Diaz")
        press(hers, "Cara Diaz")
        press(hers, "Log out")
        expect(his.locator(".login")).to_be_visible()


def test_without_the_link_the_page_asks_for_its_key(page, server):
    page.goto(server.address)
    page.get_by_label("Key", exact=True).fill(server.key)
    press(page, "Log in")
    expect(page.get_by_role("link", name="24/117")).to_be_visible()


def test_cases_are_found_by_any_words_and_hold_only_their_own_marks(page, server):
    server.call("POST", "cases", json={"number": "24/118", "title": "Garage"})
    server.call("PUT", "cases/1/notes", json={"note": "muddy kitchen"})
    visit(page, server)
    page.get_by_label("Find a case").fill("kitchen mark.jpg door")
    expect(page.locator("td a")).to_have_text(["24/117"])
    page.reload()
    expect(page.locator("td a")).to_have_text(["24/117"])
    for place in ("marks/1", "searches/1"):
        go(page, f"cases/2/{place}")
        expect(page.locator(".empty")).to_contain_text("24/118 has no such")


def test_a_case_purged_elsewhere_leaves_the_screen(new_page, server):
    ann, ben = new_page("Ann"), new_page("Ben")
    visit(ann, server, "cases/1/searches/1")
    visit(ben, server, "cases/1")
    press(ben, "Purge…")
    ben.get_by_label("to confirm").fill("24/117")
    ben.get_by_label("Reason, for the log").fill("court order")
    press(ben, "Purge")
    expect(ann.locator("h1")).to_contain_text("was purged")
    assert "mark.jpg" not in ann.content()


@pytest.mark.parametrize(("width", "height"), [(1024, 768), (683, 384)])
def test_screens_fit_a_small_window_and_one_zoomed_to_200_percent(new_page, server, width, height):
    name = "2024-03-02 north entrance kitchen floor oblique light DSC_0417.jpg"
    add_mark(server, MARK.read_bytes(), name=name)
    page = new_page(viewport={"width": width, "height": height})
    visit(page, server)
    for place in ("cases", "queue/1", "cases/1", "cases/1/searches/1", "cases/1/marks/1"):
        go(page, place)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for canvas in page.locator("canvas").all():
            assert min(canvas.bounding_box()["width"], canvas.bounding_box()["height"]) > 150
            if "searches" in place:
                expect(canvas).to_be_in_viewport(ratio=0.75)
        controls = page.locator(":is(header, .toolbar, .status, .bar, .pair) button:visible")
        assert controls.evaluate_all("(all) => all.every((b) => b.scrollWidth <= b.clientWidth)")
        boxes = [control.bounding_box() for control in controls.all()]
        assert not any(overlap(*pair) for pair in combinations(boxes, 2))

    link = page.locator(".side a[href$='marks/2']")
    ending, room = link.get_by_text("0417.jpg").bounding_box(), link.bounding_box()
    assert ending["x"] + ending["width"] <= room["x"] + room["width"]


def overlap(first, second):
    return all(
        min(first[start] + first[side], second[start] + second[side])
        > max(first[start], second[start]) + 1
        for start, side in (("x", "width"), ("y", "height"))
    )
