"""Preparing and comparing marks, in a real browser."""

import io

import numpy as np
import pytest
from browser import (
    Held,
    add_mark,
    candidate_of,
    case_of,
    click_mark,
    drag_mark,
    follow,
    on_screen,
    painted,
    press,
    saved,
    steps_of,
    visit,
)
from conftest import MARK
from generated import SOLES, floor, marked, ruler_on
from PIL import Image
from playwright.sync_api import expect

from treadbase import Mark
from treadbase.formats.images import quantise
from treadbase.marks.completion import complete

pytest_plugins = ["browser"]
LEFT = [[150, 200], [450, 200], [450, 1300], [150, 1300]]
RIGHT = [[600, 200], [900, 200], [900, 1300], [600, 1300]]
RULER = {"step": "ruler", "points": [[60, 150], [60, 950]], "length_cm": 20}


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def pixels_of(page, canvas=0):
    expect(page.locator(".canvases")).to_have_attribute("aria-busy", "false")
    painted(page)
    shot = page.locator("canvas").nth(canvas).screenshot()
    return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB")).astype(int)


def finding(page, text):
    return page.locator(".finding", has_text=text)


def test_a_dropped_photo_opens_with_its_scale_and_outline_proposed(page, server):
    visit(page, server, "cases/1")
    page.locator("input[name=mark]").set_input_files(MARK)
    expect(finding(page, "Outlined")).to_contain_text("Automatic")
    assert float(page.get_by_label("Scale, px/cm").input_value()) == pytest.approx(40, rel=0.05)
    assert page.locator(".steps li").count() == page.locator(".steps .tag").count() >= 2

    blank = {"name": "wall.png", "mimeType": "image/png"}
    page.locator("input[name=mark]").set_input_files(
        blank | {"buffer": png(np.full((600, 800), 180, np.uint8))}
    )
    expect(finding(page, "No ruler read")).to_be_visible()
    expect(finding(page, "No mark found")).to_be_visible()


def test_a_close_cut_mark_is_the_one_that_a_command_would_search(server):
    cut = png(quantise(marked(floor((600, 230)), SOLES[0], (115, 300))[0]))
    [mark] = server.call("POST", "cases/1/photos?name=cut.png", data=cut).json()["marks"]
    [searched] = complete(Mark.decode(cut)).marks
    assert steps_of(server, mark) == searched.recipe.model_dump(mode="json")["steps"]


def test_a_test_impressions_ruler_is_read_as_it_arrives(server):
    scan = ruler_on(
        np.pad(SOLES[0], ((30, 30), (30, 130)), constant_values=1), (350, 330), 90, 20, "metric", 1
    )
    query = {"name": "scan.png", "role": "test impression"}
    added = server.call("POST", "cases/1/photos", params=query, data=png(quantise(scan))).json()
    [mark] = (server.call("GET", f"marks/{id}").json() for id in added["marks"])
    assert mark["px_per_cm"] == pytest.approx(20, rel=0.02)
    assert [step["step"] for step in mark["recipe"]["steps"]] == ["ruler", "outline"]


def two_proposed_marks(server):
    left, right = (
        [step | {"automatic": True} for step in (RULER, {"step": "outline", "points": outline})]
        for outline in (LEFT, RIGHT)
    )
    first = add_mark(server, MARK.read_bytes(), left, "scene.jpg")
    return first, server.call("POST", "photos/2/marks", json={"steps": right}).json()["id"]


def test_rejecting_a_concluded_marks_outline_asks_first(page, server):
    _, second = two_proposed_marks(server)
    noted = {"note": "Too smeared."}
    assert server.call("PUT", f"marks/{second}/conclusion?revision=0", json=noted).ok
    visit(page, server, f"cases/1/marks/{second}")
    press(page, "Reject the outline")
    expect(page.locator("dialog")).to_contain_text("It is left out of reports")
    press(page, "Cancel")
    assert not server.call("GET", f"marks/{second}").json()["withdrawn"]


def test_proposals_can_be_dragged_and_rejected(page, server):
    first, second = two_proposed_marks(server)
    visit(page, server, f"cases/1/marks/{first}")
    drag_mark(page, LEFT[0], (200, 100))
    drag_mark(page, (450, 750), (520, 750))
    saved(page)
    outline = steps_of(server, first)[-1]
    moved = [[200, 100], LEFT[1], [520, 750], *LEFT[2:]]
    assert np.array(outline["points"]) == pytest.approx(np.array(moved), abs=4)
    assert "automatic" not in outline
    expect(finding(page, "Outlined")).not_to_contain_text("Automatic")

    press(page, "Reject the scale")
    expect(page.locator(".status")).to_contain_text("no scale")

    click_mark(page, (750, 700))
    expect(finding(page, "Outlined")).to_contain_text("Automatic")
    press(page, "Reject the outline")
    expect(page.locator(".side")).to_contain_text("Withdrawn (1)")
    assert server.call("GET", f"marks/{second}").json()["withdrawn"]

    page.wait_for_url(f"**/marks/{first}")
    press(page, "Add another mark")
    expect(finding(page, "Not outlined yet")).to_be_visible()
    assert len(case_of(server)["photos"]) == 2


def test_a_half_drawn_outline_is_kept(page, server):
    visit(page, server, "cases/1/marks/1")
    before = steps_of(server)
    page.keyboard.press("o")
    click_mark(page, *LEFT[:3], (900, 900))
    page.keyboard.press("Control+z")
    press(page, "Fit")
    press(page, "Pan")
    press(page, "Search")
    expect(page.locator(".foot")).to_contain_text("Outline is not finished")
    follow(page, "Notes, report and log")
    follow(page, "mark.jpg")
    click_mark(page, LEFT[3])
    page.keyboard.press("Enter")
    saved(page)
    *earlier, outline = steps_of(server)
    assert earlier == before
    assert np.array(outline["points"]) == pytest.approx(np.array(LEFT), abs=4)


def test_a_moved_measure_replaces_itself_and_undo_puts_it_back(page, server):
    visit(page, server, "cases/1/marks/1")
    page.keyboard.press("m")
    click_mark(page, (500, 400), (500, 800))
    page.keyboard.press("v")
    drag_mark(page, (500, 800), (500, 1000))
    measure = page.locator(".steps li", has_text="Measured")
    expect(measure).to_contain_text("15.0 cm")
    page.keyboard.press("Control+z")
    expect(measure).to_contain_text("10.0 cm")
    page.keyboard.press("Control+y")
    expect(measure).to_contain_text("15.0 cm")
    press(page, "Remove this step")
    expect(measure).to_have_count(0)


def test_rectify_takes_three_corners_that_stay_in_reach_and_paint_stays_on(page, server):
    spot = np.full((1500, 1000), 120, np.uint8)
    spot[680:720, 480:520] = 255
    mark = add_mark(server, png(spot))
    visit(page, server, f"cases/1/marks/{mark}")
    assert pixels_of(page).min(axis=2).max() > 240
    page.keyboard.press("e")
    click_mark(page, (500, 700))
    page.keyboard.press("p")
    click_mark(page, (200, 300), (200, 1100), (700, 1000))
    drag_mark(page, (700, 1000), (800, 1150))
    page.keyboard.press("Enter")
    page.keyboard.type("30")
    page.keyboard.press("Tab")
    page.keyboard.type("15\n")
    saved(page)
    rectify = steps_of(server, mark)[-1]
    assert rectify["size_cm"] == [30, 15]
    assert rectify["points"][2] == pytest.approx([800, 1150], abs=4)
    assert pixels_of(page).min(axis=2).max() < 200
    follow(page, "Notes, report and log")  # The paint is not drawn on a canvas that has gone.


def test_colours_and_the_floor_are_steps_that_change_the_picture(page, server):
    photo = np.zeros((1500, 1000, 3), np.uint8)
    photo[...] = 40, 130, 40
    photo[600:900, 400:600] = 230, 35, 40
    mark = add_mark(
        server, png(photo), [{"step": "outline", "points": [*LEFT[::3], *RIGHT[2:0:-1]]}]
    )
    visit(page, server, f"cases/1/marks/{mark}")

    def colour_at(*point):
        box = page.locator("canvas").bounding_box()
        x, y = on_screen(page, *point)
        return pixels_of(page)[round(y - box["y"]), round(x - box["x"])]

    assert colour_at(500, 750) == pytest.approx(colour_at(500, 400), abs=15)
    page.get_by_label("Colours").select_option("Red")
    saved(page)
    assert colour_at(500, 750) == pytest.approx([230] * 3, abs=8)
    press(page, "As photographed")
    painted(page)
    assert colour_at(500, 750) == pytest.approx([230, 35, 40], abs=8)

    page.get_by_label("Floor pattern").select_option("removed")
    page.get_by_label("Strength, as a number").fill("0.5")
    page.keyboard.press("Enter")
    page.get_by_label("Colours").select_option("grey")
    saved(page)
    assert {"step": "floor", "strength": 0.5} in steps_of(server, mark)
    assert {"step": "reject", "what": "channels"} in steps_of(server, mark)


def test_a_search_can_be_limited_to_a_pattern(page, server):
    visit(page, server, "cases/1/marks/1")
    page.get_by_text("Filters").click()
    page.locator(".foot .field button").click()
    page.get_by_label("heel lattice").check()
    press(page, "Close")
    with page.expect_request("**/searches?*") as search:
        press(page, "Search")
    assert search.value.post_data_json["where"] == {"tread pattern": "heel:lattice"}


def test_a_search_is_opened_by_its_key_after_a_reload(page, server):
    visit(page, server, "cases/1/marks/1")
    with page.expect_response("**/searches?*"):
        press(page, "Search")
    page.reload()
    expect(page.get_by_role("button", name="Open search 2")).to_be_visible()
    page.keyboard.press("g")
    page.wait_for_url("**/searches/2")


def test_each_mark_of_a_search_is_nudged_by_itself(page, server):
    second = add_mark(server, MARK.read_bytes(), steps_of(server), "second.jpg")
    server.call("POST", "cases/1/searches", json={"marks": [1, second], "top": 2})
    visit(page, server, "cases/1/searches/2")
    page.get_by_label("Mark shown").select_option("0")
    page.keyboard.press("]")
    page.get_by_label("Mark shown").select_option("1")
    page.keyboard.press(".")
    saved(page)
    first, nudged = candidate_of(server, search=2)["nudges"]
    assert (abs(first[2]), nudged) == (0.5, [0, 0, 0, 1.01])
    page.keyboard.press("r")
    saved(page)
    assert candidate_of(server, search=2)["nudges"] == [first, [0, 0, 0, 1]]


def test_a_bad_filter_is_explained_and_a_candidate_gets_maps_and_a_clear_overlay(page, server):
    visit(page, server, "cases/1/marks/1")
    page.get_by_text("Filters").click()
    page.get_by_label("Only where").fill("no equals sign")
    press(page, "Search")
    expect(page.locator(".foot")).to_contain_text("category=boot")

    follow(page, "1. mark.jpg")
    page.keyboard.press("2")
    overlay = pixels_of(page)
    is_orange = overlay[..., 0] - overlay[..., 2] > 30
    assert 0.02 < is_orange.mean() < 0.15
    page.keyboard.press("3")
    expect(page.locator(".pane .tag")).to_have_text(["Agreement", "Contradiction", "Candidate"])


def test_leads_names_and_contradiction_are_shown_as_the_search_gives_them(page, server):
    search = server.call("GET", "searches/1").json()
    first, second, *_ = search["candidates"]
    labels = ["Alder Ridgeway", "Elver Ridge II"]
    first |= {"lead": "design", "stands_out": True}
    first["names"] = [{"label": label, "codes": [], "upper": None} for label in labels]
    first["placements"][0]["contradiction"] = [[1], [0], [0], [0]]
    second |= {"lead": "family", "stands_out": False}
    page.route("**/api/searches/1", lambda route: route.fulfill(json=search))
    visit(page, server, "cases/1/searches/1")
    expect(page.locator(".candidate .tag").nth(0)).to_have_text("Stands out")
    expect(page.locator(".candidate .tag").nth(1)).to_have_text("Same family of patterns")
    expect(page.locator(".name")).to_have_text(labels)

    page.keyboard.press("3")
    painted(page)
    contradiction = pixels_of(page, canvas=1)
    rows, _ = np.nonzero(contradiction[..., 0] - contradiction[..., 1] > 80)
    assert 0 < np.median(rows) < len(contradiction) / 2


def test_a_candidate_is_never_shown_under_anothers_name(page, server):
    visit(page, server, "cases/1/searches/1")
    assert pixels_of(page, canvas=1).max() > 240
    slow = Held(page, "**/pictures/candidate2-*")
    page.keyboard.press("j")
    slow.wait()
    painted(page)
    shot = Image.open(io.BytesIO(page.locator("canvas").nth(1).screenshot())).convert("L")
    assert np.asarray(shot).max() < 100
    slow.release()
    assert pixels_of(page, canvas=1).max() > 240


def test_an_uncertain_scale_is_asked_about_and_a_faint_mark_is_brought_up(page, server):
    read = RULER | {"automatic": True, "alternatives": [0.3937]}
    mark = add_mark(server, MARK.read_bytes(), [read])
    add_mark(server, png(np.full((1500, 1000), 60, np.uint8)), name="low light.png")
    add_mark(server, png(np.full((90, 90), 60, np.uint8)), name="elsewhere.png")
    visit(page, server, f"cases/1/marks/{mark}")
    page.get_by_role("button", name="It is 50.8 cm (20.0 in)").click()
    expect(finding(page, "Scaled by ruler")).to_contain_text("confirmed")
    expect(page.get_by_label("Scale, px/cm")).to_have_value("15.75")

    before = pixels_of(page)
    page.get_by_label("Local contrast, as a number").fill("1")
    page.keyboard.press("Tab")
    expect(page.locator(".steps")).to_contain_text("local contrast raised by 100%")
    assert np.abs(pixels_of(page) - before).mean() > 1

    page.get_by_text("Combine with other lighting").click()
    page.locator(".settings label", has_text="elsewhere.png").click()
    expect(page.get_by_text("of another size")).to_be_visible()
    page.locator(".settings label", has_text="low light.png").click()
    expect(page.locator(".steps")).to_contain_text("Combined with low light.png, keeping")
