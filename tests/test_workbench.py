"""The examiner's whole job, in a real browser."""

import os
import shutil

import pytest
from conftest import DECOYS, MARK, serving
from playwright.sync_api import expect, sync_playwright

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
HOSTILE = '<img src=x onerror="alert(1)">'
pytestmark = pytest.mark.skipif(
    not CHROMIUM and "CI" not in os.environ, reason="Chromium is not on PATH"
)
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )
        page, trouble = browser.new_context(viewport={"width": 1366, "height": 768}).new_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: trouble.append(dialog))
        page.on(
            "request",
            lambda sent: (
                sent.url.startswith(("http://127.0.0.1", "blob:", "data:")) or trouble.append(sent)
            ),
        )
        yield page
        browser.close()
    assert trouble == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def click_mark(page, x, y):
    """At a pixel of the 1000 x 1500 sample, as it is fitted to the canvas."""
    box = page.locator("canvas").bounding_box()
    scale = 0.96 * min(box["width"] / 1000, box["height"] / 1500)
    page.mouse.click(
        box["x"] + box["width"] / 2 + (x - 500) * scale,
        box["y"] + box["height"] / 2 + (y - 750) * scale,
    )


def test_from_upload_to_report_and_back_after_a_restart(page, library):
    with serving(library) as address:
        page.goto(address)
        press(page, "New case")
        page.get_by_label("Case number").fill("24/117")
        page.get_by_label("Title").fill(HOSTILE)
        press(page, "Open case")
        page.get_by_label("Name").fill("Zoë")
        press(page, "Continue")
        page.locator("input[name=mark]").set_input_files(MARK)

        press(page, "Scale")
        click_mark(page, 120, 150)
        click_mark(page, 120, 950)
        page.get_by_label("Distance, cm").fill("20")
        press(page, "Apply")
        expect(page.locator(".steps li")).to_have_count(1)
        assert float(page.get_by_label("Scale, px/cm").input_value()) == pytest.approx(40, abs=0.5)
        press(page, "Outline")
        for corner in (380, 70), (890, 180), (600, 1430), (150, 1330):
            click_mark(page, *corner)
        page.keyboard.press("Enter")
        expect(page.locator(".steps li")).to_have_count(2)
        page.keyboard.press("e")
        click_mark(page, 500, 800)
        expect(page.locator(".steps li")).to_have_count(3)
        page.keyboard.press("Control+z")
        expect(page.locator(".steps li")).to_have_count(2)
        page.get_by_label("Toe is up").check()
        press(page, "Search")

        expect(page.locator(".candidate").first).to_contain_text("Ridgeway")
        views = set()
        for mode in ("Overlay", "Agreement", "Side by side", "Relief"):
            press(page, mode)
            page.evaluate(
                "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
            )
            views.add(page.locator(".canvases").screenshot())
        assert len(views) == 4
        press(page, "Nudge right")
        page.get_by_label("Note on this candidate").fill(HOSTILE)
        press(page, "Shortlist")
        with page.expect_response("**/candidates/2"):
            page.keyboard.press("j")
            page.keyboard.press("x")
        page.get_by_role("link", name="Notes, report and log").click()
        press(page, "Issue report")
        press(page, "Issue")
        expect(page.get_by_role("link", name="Report 1")).to_be_visible()

    with serving(library) as address:
        page.goto(address)
        expect(page.locator("table")).to_contain_text(HOSTILE)
        page.get_by_role("link", name="24/117").click()
        expect(page.locator(".page")).to_contain_text("Chain verified")
        page.get_by_role("link", name="1. mark.jpg").click()
        expect(page.locator(".candidate .tag").nth(0)).to_have_text("Shortlisted")
        expect(page.locator(".candidate .tag").nth(1)).to_have_text("Excluded")
        page.goto(f"{address}api/reports/1")
        for text in (
            "Zoë",
            "Shortlisted: candidate 1",
            "Ridgeway",
            HOSTILE,
            "adjusted by the examiner",
        ):
            expect(page.locator("body")).to_contain_text(text)


def test_the_library_can_be_added_to_edited_and_reviewed(page, library, tmp_path):
    (tmp_path / "broken.png").write_text("no")
    with serving(library) as address:
        page.goto(f"{address}#/library")
        page.locator("input[name=files]").set_input_files([DECOYS[0], tmp_path / "broken.png"])
        page.get_by_label("They are").select_option("prints")
        press(page, "Add")
        expect(page.locator("dialog")).to_contain_text("1 added, 1 refused")
        press(page, "Close")
        page.get_by_label("Filter").fill("00.png")
        expect(page.locator(".card")).to_have_count(1)
        page.locator(".card").click()
        page.get_by_label("Brand").fill(HOSTILE)
        press(page, "Save")
        expect(page.locator(".card")).to_contain_text(HOSTILE)
        page.get_by_role("link", name="Review 1 skipped").click()
        press(page, "Discard")
        expect(page.locator(".skipped tr")).to_have_count(0)
    assert library.find("00.png").brand == HOSTILE
