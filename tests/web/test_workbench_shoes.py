"""Comparing a mark with a shoe, in a real browser."""

import pytest
import shoes
from browser import HOSTILE, follow, go, opened, painted, press, visit
from casework import NEXT_YEAR
from playwright.sync_api import expect
from serving import running

import treadbase
from treadbase.cases import comparing
from treadbase.cases.casebook import Casebook
from treadbase.cases.details import ShoeDetails
from treadbase.matching.true_size.aligning import align_by_hand

pytest_plugins = ["browser"]
MARK, TO_MARK = shoes.scene(degrees=0)
SMALL, TO_SMALL = shoes.impression(size=0.88)
# The rows of a pane that hold the overlay's orange, as a share of those that hold the photo.
ORANGE_SHARE = """(canvas) => {
  const { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  const [orange, photo] = [[], []];
  for (let at = 0; at < data.length; at += 4) {
    const row = Math.floor(at / 4 / width);
    if (data[at] > data[at + 2] + 80) orange.push(row);
    if (at / 4 % width === width >> 1 && data[at + 3]) photo.push(row);
  }
  return (orange.at(-1) - orange[0]) / (photo.at(-1) - photo[0]);
}"""
# Whether the pane has this caption while it shows, or does not show, the impression's white paper.
BLINKS_TO = """([caption, isPaper]) => {
  const canvas = document.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, canvas.height >> 1, canvas.width, 1);
  const showsPaper = data.some((value, at) => at % 4 === 0 && value > 225);
  const { textContent } = document.querySelector(".pane .tag");
  return textContent.includes(caption) && showsPaper === isPaper;
}"""


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Case 1 has mark 1 and a smaller shoe's impression. Finding the pose is tested elsewhere."""
    pairs = shoes.corresponding(TO_MARK, TO_SMALL)
    monkeypatch.setattr(comparing, "align", lambda *both: align_by_hand(*both, pairs))
    library = treadbase.Library(tmp_path / "lib")
    book = Casebook(library.store.path)
    case = book.open_case("24/117", "Back door", "Ann")
    shoes.stored(book, case, MARK, "mark")
    shoes.stored(book, case, SMALL, "test impression")
    with running(library) as server:
        yield server, book


def shown(page):
    painted(page)
    expect(page.locator(".canvases")).to_have_attribute("aria-busy", "false")
    painted(page)


def click(page, pane, across, down):
    """So far right of a pane's centre, and below it, in screen pixels."""
    box = page.locator("canvas").nth(pane).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2 + across, box["y"] + box["height"] / 2 + down)


def confirm(page, name):
    press(page, name)
    expect(page.locator("dialog")).to_have_count(0)


def test_a_smaller_shoe_is_shown_smaller_marked_up_excluded_and_reported(page, bench):
    server, book = bench
    visit(page, server, "cases/1")
    press(page, "Compare a mark with a shoe")
    page.get_by_label("shoe.png").check()
    page.get_by_label("Shoe's name").fill(HOSTILE)
    confirm(page, "Compare")
    expect(page.locator("aside")).to_contain_text("The shoe is 12% smaller than the mark")
    shown(page)

    page.keyboard.press("m")
    for pane in (0, 1):
        click(page, pane, 0, -100)
        click(page, pane, 0, 100)
        expect(page.locator("aside")).to_contain_text(f"L{pane + 1}: ")
    on_mark, on_shoe = server.call("GET", "cases/1/comparisons/1").json()["lengths"]
    assert (on_mark["on"], on_shoe["on"], on_mark["told"]) == (1, 2, on_shoe["told"])

    page.keyboard.press("k")
    click(page, 1, 20, 30)
    expect(page.locator("dialog")).to_contain_text("On shoe.png")
    page.get_by_label("Note, for the report").fill(HOSTILE)
    confirm(page, "Place")
    page.get_by_label("Markers").uncheck()
    press(page, "Overlay")
    shown(page)
    sole_px = 0.88 * (shoes.generated.SOLES[0] < 0.4).any(1).nonzero()[0][[0, -1]] @ [-1, 1]
    share = page.locator("canvas").evaluate(ORANGE_SHARE)
    assert share == pytest.approx(sole_px / shoes.SCENE[0], abs=0.015)

    press(page, "Conclude…")
    page.locator("dialog select").select_option("association")
    expect(page.locator("dialog")).to_contain_text("will print this beside it: The shoe is 12%")
    page.locator("dialog select").select_option("excluded")
    page.get_by_label("Your reasons").fill("It is too small.")
    confirm(page, "Conclude")
    follow(page, "Notes, report and log")
    expect(page.locator("main")).to_contain_text("this shoe did not make the mark")
    press(page, "Issue report")
    confirm(page, "Issue")
    assert len(book.case(1).reports) == 1


def test_points_realign_and_a_conclusion_on_unseen_changes_keeps_its_words(page, bench):
    server, _ = bench
    server.call("POST", "marks/1/comparisons", json={"shoe": "AB/1", "impressions": [2]})
    page.route("**/marks/2/picture*", lambda route: route.fulfill(status=500), times=1)
    visit(page, server, "cases/1/comparisons/1")
    press(page, "Try again")
    shown(page)

    page.keyboard.press("a")
    for across, down in [(-60, -150), (70, -40), (0, 160)]:
        click(page, 0, across, down)
        click(page, 1, -0.8 * across, 0.8 * down)
    page.keyboard.press("Enter")
    expect(page.locator("aside")).to_contain_text("20% smaller")
    expect(page.locator(".pane .tag").last).to_contain_text("Mirrored")

    press(page, "Conclude…")
    page.locator("dialog select").select_option("excluded")
    page.get_by_label("Your reasons").fill("The other foot.")
    marker = {"on": 1, "point": [5, 5], "feature": "wear"}
    assert server.call("POST", "cases/1/comparisons/1/markers", json=marker).ok
    press(page, "Conclude")
    expect(page.locator("dialog")).to_contain_text("has changed since you last saw it")
    expect(page.get_by_label("Your reasons")).to_have_value("The other foot.")
    confirm(page, "Cancel")
    press(page, "Conclude…")
    expect(page.get_by_label("Your reasons")).to_have_value("The other foot.")


def test_blink_shows_each_picture_in_turn_and_a_pan_fetches_nothing(page, bench):
    server, _ = bench
    server.call("POST", "marks/1/comparisons", json={"shoe": "AB/1", "impressions": [2]})
    visit(page, server, "cases/1/comparisons/1")
    press(page, "Blink")
    shown(page)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    for caption, is_paper in (("Mark: ", False), ("shoe.png", True)):
        page.wait_for_function(BLINKS_TO, arg=[caption, is_paper])

    box = page.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 200)
    page.mouse.wheel(0, -600)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 350, steps=3)
    shown(page)
    assert not [url for url in fetched if "/picture" in url]


def test_a_known_shoe_is_compared_from_its_own_page(page, bench):
    server, book = bench
    shoe = book.record_shoe(ShoeDetails(person="Jo Smith", retain_until=NEXT_YEAR), "Ann")
    shoes.stored(book, shoe, SMALL, "test impression", "smith.png")
    visit(page, server, "cases/1")
    go(page, f"cases/{shoe}")
    press(page, "Compare with a mark…")
    page.locator("dialog select").select_option(label="24/117 Back door")
    expect(page.locator("dialog select")).to_have_count(2)
    confirm(page, "Compare")
    page.wait_for_url("**/cases/1/comparisons/1")
    opened(page)
    expect(page.locator("aside")).to_contain_text("Known shoe 2, impression 3.png")
