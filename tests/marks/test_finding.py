"""From a raw photo to marks: rulers, outlines, floors and colours, all on generated scenes."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from conftest import MARK
from generated import (
    PX_PER_CM,
    SOLES,
    floor,
    laid,
    marked,
    ruler_on,
    studs,
    tread,
)

from treadbase import Mark, Recipe, geometry
from treadbase.errors import InputError
from treadbase.formats.images import blur, encode_image, quantise, write_image
from treadbase.marks import finding
from treadbase.marks import recipe as steps
from treadbase.marks.completion import complete, doubt_about_scale
from treadbase.marks.finding import find
from treadbase.marks.ruler import read_ruler
from treadbase.marks.sighting import Sighting
from treadbase.matching.query import renditions
from treadbase.research.evaluation.finding import overlap
from treadbase.research.synthesis.floors import copy_board
from treadbase.research.synthesis.lettering import lettered, stamp
from treadbase.research.synthesis.randomness import smooth_noise


def correlation(first, second):
    return abs(np.corrcoef(first.ravel(), second.ravel())[0, 1])


@pytest.mark.parametrize(
    ("style", "degrees", "px_per_cm"),
    [("metric", 0, 22), ("metric", 37, 41), ("inch", 90, 35), ("both", -20, 40), ("blocks", 8, 27)],
)
def test_a_ruler_is_read_at_any_angle(style, degrees, px_per_cm):
    picture = ruler_on(floor((1100, 1300)), (650, 550), degrees, px_per_cm, style, seed=4)
    reading = read_ruler(picture)
    assert reading.px_per_cm == pytest.approx(px_per_cm, rel=0.02)
    assert Mark(picture, Recipe(steps=(reading.step,))).scale[0] == pytest.approx(
        px_per_cm, rel=0.02
    )
    assert read_ruler(1 - picture).px_per_cm == pytest.approx(px_per_cm, rel=0.02)


def graduated(ground, px_per_cm, unit_cm, lengths_cm, units):
    """With a white rule along its foot, whose ticks have these lengths in every unit."""
    ground, top = ground.copy(), len(ground) - round(3.5 * px_per_cm)
    fine = np.zeros(
        (round(2.5 * px_per_cm) * 4, round((units * unit_cm + 1) * px_per_cm) * 4), "f4"
    )
    for tick in range(units * len(lengths_cm) + 1):
        x = round((0.5 + tick * unit_cm / len(lengths_cm)) * px_per_cm * 4)
        fine[: round(lengths_cm[tick % len(lengths_cm)] * px_per_cm * 4), x - 2 : x + 3] = 1
        if tick % len(lengths_cm) == 0:
            stamp(fine, lettered(str(tick // len(lengths_cm)), 2 * px_per_cm), x, 5.5 * px_per_cm)
    rule = 1 - cv2.resize(fine, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    ground[top : top + len(rule), 30 : 30 + rule.shape[1]] = rule
    return ground


def halved(times):
    """The lengths of an inch's ticks, in cm."""
    ticks = np.arange(2**times)
    return 0.9 * 0.75 ** np.log2(2**times // np.gcd(ticks, 2**times))


TENTHS = [0.8, *[0.35] * 4, 0.55, *[0.35] * 4]


@pytest.mark.parametrize(("halvings", "px_per_cm"), [(3, 30), (4, 57), (5, 70)])
def test_an_inch_is_told_by_the_lengths_of_its_ticks(halvings, px_per_cm):
    photo = graduated(floor((400, 21 * px_per_cm)), px_per_cm, 2.54, halved(halvings), 7)
    assert read_ruler(photo).px_per_cm == pytest.approx(px_per_cm, rel=0.02)


def test_tenths_of_an_inch_stay_uncertain_until_the_tread_decides():
    bare = graduated(floor((600, 1100)), 30, 2.54, TENTHS, 12)
    [unsure] = (completion := complete(Mark(bare))).marks
    assert sorted(unsure.possible_scales) == pytest.approx([30, 76.2], rel=0.02)
    assert "its unit is uncertain" in completion.notes[0]
    searched = renditions(unsure.then(steps.Outline(points=((0, 0), (500, 0), (500, 300)))))
    assert [rendition.px_per_cm for rendition in searched] == unsure.possible_scales

    findings = find(Mark(marked(bare, SOLES[0], (550, 240), 90, zoom=1.5)[0]))
    assert findings.photo.possible_scales == pytest.approx([30], rel=0.02)


def test_a_row_of_numerals_is_not_taken_for_inches():
    page = np.zeros((300, 700), np.float32)
    for number in range(14):
        stamp(page, lettered(str(number), 14, 1), 40 + 43 * number, 150)
    reading = read_ruler(page)
    assert reading is None or reading.px_per_cm == pytest.approx(43, rel=0.05)


def test_an_l_ruler_seen_at_a_slant_squares_the_floor_up():
    flat = ruler_on(floor((1300, 1300)), (680, 170), 0, 36, "metric", seed=1, length_cm=26)
    flat = ruler_on(flat, (170, 680), 90, 36, "metric", seed=1, length_cm=26)
    slant = geometry.centred(
        np.array([[1, 0, 0], [0, 0.93, 0], [0, 1.4e-4, 1]]), flat.shape, flat.shape
    )
    photo = geometry.warp(flat, slant, flat.shape, None)
    step = read_ruler(photo).step
    assert isinstance(step, steps.Rectify)

    mark = Mark(photo, Recipe(steps=(step,)))
    square = geometry.transform(
        slant, np.array([[400, 300], [1120, 300], [1120, 1020], [400, 1020]])
    )
    sides_cm = [mark.length_px(np.roll(square, n, 0)[:2]) / mark.scale[0] for n in range(4)]
    assert sides_cm == pytest.approx([20] * 4, rel=0.03)


@pytest.mark.parametrize(
    "picture",
    [
        floor((600, 800)),
        studs((600, 800), 26),
        copy_board(np.random.default_rng(0), (600, 800), 20),
        tread("bars"),
        tread("zigzag"),
        np.full((20, 900), 0.5, np.float32),
    ],
    ids=["stone", "studs", "copy board", "bars", "zigzag", "sliver"],
)
def test_what_only_repeats_is_not_read_as_a_ruler(picture):
    assert read_ruler(picture) is None


def test_each_mark_is_outlined_and_the_ruler_is_left_out():
    scene = ruler_on(floor((900, 1300)), (650, 840), 0, PX_PER_CM, "metric", seed=1)
    scene, first = marked(scene, SOLES[0], (300, 400), 10)
    scene, second = marked(scene, SOLES[1], (950, 380), -35)
    findings = find(Mark(scene))
    assert findings.reading.px_per_cm == pytest.approx(PX_PER_CM, rel=0.02)
    outlines = [np.array(found.outline) for found in findings.marks]
    assert len(outlines) == 2
    for true in (first, second):
        assert max(overlap(outline, true) for outline in outlines) > 0.6
    assert max(outline[:, 1].max() for outline in outlines) < 800
    assert all(step.automatic for recipe in findings.recipes for step in recipe.steps)


def test_what_is_stated_or_rejected_is_not_proposed():
    stated = Recipe().given(33, region=(100, 100, 700, 1200))
    assert find(Mark.read(MARK, stated)).recipes == [stated]
    proposed = find(Mark.read(MARK)).recipes[0]
    rejected = Mark.read(
        MARK, proposed.then(steps.Reject(what="scale"), steps.Reject(what="outline"))
    )
    [searched] = complete(rejected).marks
    assert searched.scale[0] is None
    assert searched.usable(np.eye(3), searched.shape)[5:-5, 5:-5].all()


def test_a_mark_that_is_cut_close_is_searched_whole():
    cut = marked(floor((600, 230)), SOLES[0], (115, 300))[0]
    [searched] = complete(Mark(cut, Recipe().given(PX_PER_CM))).marks
    assert searched.recipe.last(steps.Outline) is None
    assert find(Mark(cut, Recipe().given(PX_PER_CM))).recipes == [searched.recipe]


def seen_as(monkeypatch, *patches):
    """A floor of 50 by 50 cm in which the finder sees patches: left, top, width, height, chance."""
    chance = np.zeros((100, 100), np.float32)
    for *box, value in patches:
        left, top, width, height = (2 * cm for cm in box)
        chance[top : top + height, left : left + width] = value
    to_picture = geometry.resizing(chance.shape, (500, 500))
    sighting = Sighting(chance, np.full_like(chance, np.log(10)), to_picture)
    monkeypatch.setattr(finding, "sight", lambda *_: sighting)
    return Mark(floor((500, 500)), Recipe().given(10))


def test_a_small_unsure_patch_is_no_mark_and_is_not_kept(monkeypatch):
    label = 30, 40, 8, 4, 0.9
    assert len(find(seen_as(monkeypatch, (5, 5, 10, 14, 0.99), label)).marks) == 1
    completion = complete(photo := seen_as(monkeypatch, label))
    assert (completion.holds_a_mark, completion.recipes) == (False, [photo.recipe])
    assert completion.marks[0].recipe.last(steps.Outline)


@pytest.mark.parametrize("box", [(22, 12, 5, 6), (18, 8, 14, 14)], ids=["a paw", "a clump"])
@pytest.mark.parametrize("pattern", [None, "dots", "zigzag"])
def test_a_small_or_round_patch_is_a_mark_only_if_it_has_a_pattern(monkeypatch, box, pattern):
    photo = seen_as(monkeypatch, (*box, 0.99))
    if pattern:
        ink = laid(1 - tread(pattern), (500, 500), (250, 210), zoom=0.5)[0]
        photo = replace(photo, original=photo.original * (1 - 0.5 * ink))
    assert len(find(photo).marks) == bool(pattern)


@pytest.mark.parametrize(("seen_cm", "marks"), [(14, 0), (36, 1)], ids=["side", "sole"])
def test_a_retailers_shoe_is_no_mark_unless_it_is_all_tread(monkeypatch, seen_cm, marks):
    seen_as(monkeypatch, (7, 20, seen_cm, 10, 0.99))
    shoe = cv2.ellipse(np.zeros((500, 500), np.uint8), (250, 250), (170, 55), 0, 0, 360, 1, -1)
    assert len(find(Mark(np.where(shoe, floor((500, 500)), np.float32(1)))).marks) == marks


def test_the_toe_and_heel_of_a_long_sole_are_one_mark(monkeypatch):
    [whole] = find(seen_as(monkeypatch, (5, 5, 11, 16, 0.99), (7, 30, 7, 8, 0.99))).marks
    assert np.ptp(np.array(whole.outline)[:, 1]) > 330


def test_a_label_that_runs_on_from_a_heel_is_left_out(monkeypatch):
    [whole] = find(seen_as(monkeypatch, (5, 5, 11, 28, 0.99), (5, 33, 11, 8, 0.9))).marks
    assert np.ptp(np.array(whole.outline)[:, 1]) == pytest.approx(300, abs=15)


def test_a_scale_is_doubted_only_on_enough_tread_and_never_against_a_ruler():
    def doubt(shape, step):
        mark = Mark(floor(shape)).then(step)
        return doubt_about_scale(replace(mark, likely_px_per_cm=123))

    whole, stated = (2400, 900), steps.Resolution(px_per_cm=50)
    assert "suggests about 120." in doubt(whole, stated)
    assert doubt((500, 500), stated) is None
    assert doubt(whole, stated.as_confirmed()) is None
    assert doubt(whole, steps.Resolution(px_per_cm=50, automatic=True)) is None


@pytest.mark.parametrize("ink", [(0.75, 0.1, 0.1), (0.1, 0.3, 0.9)], ids=["red", "blue"])
def test_a_mark_that_grey_hides_is_shown_by_its_colours(ink, tmp_path):
    grey = np.array([0.299, 0.587, 0.114])
    ground = np.array([0.15, 0.4, 0.3]) * (ink @ grey) / ([0.15, 0.4, 0.3] @ grey)
    alpha = laid(1 - SOLES[0], (700, 400), (200, 350))[0][..., None]
    photo = (ground + (ink - ground) * alpha) * (floor((700, 400))[..., None] + 0.4)
    write_image(tmp_path / "mark.png", photo)
    plain = Mark.read(tmp_path / "mark.png", Recipe().given(PX_PER_CM))
    [found] = find(plain).marks
    view = np.eye(3), plain.shape
    assert correlation(plain.picture(*view), alpha) < 0.2
    assert correlation(found.mark.picture(*view), alpha) > 0.9


@pytest.mark.parametrize("strength", [0.12, 0])
def test_a_faint_mark_is_lifted_off_a_mottled_floor_of_two_colours(strength):
    mottle = blur(np.float32(smooth_noise(np.random.default_rng(0), 8, (700, 500)) > 0), 1)
    ground = np.array([0.2, 0.45, 0.3]) + mottle[..., None] * [0.55, 0.25, 0.1]
    ink = laid(1 - SOLES[0], (700, 500), (250, 350))[0]
    photo = np.float32(ground * (1 - strength * ink[..., None]))
    plain = Mark.decode(encode_image(photo), Recipe().given(PX_PER_CM))
    found, view = find(plain).marks, (np.eye(3), plain.shape)
    assert len(found) == (strength > 0)
    if found:
        assert correlation(plain.picture(*view), ink) < 0.2
        assert correlation(found[0].mark.picture(*view), ink) > 0.8


def test_coloured_tape_does_not_choose_the_mix_for_a_grey_mark():
    photo = np.repeat(marked(floor((700, 400)), SOLES[0], (200, 350))[0][..., None], 3, 2)
    photo[300:330] = 0.1, 0.2, 0.9
    mark = Mark(
        photo.mean(2), Recipe().given(PX_PER_CM, (50, 30, 300, 640)), colour=quantise(photo)
    )
    assert find(mark).recipes[0].last(steps.Channels) is None


@pytest.mark.parametrize("pattern", ["dots", "zigzag"])
def test_a_floors_pattern_is_removed_and_a_treads_is_kept(pattern):
    ink = laid(1 - tread(pattern), (900, 700), (350, 450))[0]
    plain = Mark(studs((900, 700), 17) * (1 - 0.35 * ink), Recipe().given(PX_PER_CM))
    [found] = find(plain).marks
    inside = found.mark.usable(np.eye(3), plain.shape)
    before, after = (m.picture(np.eye(3), plain.shape)[inside] for m in (plain, found.mark))
    assert correlation(before, ink[inside]) < 0.75
    assert correlation(after, ink[inside]) > 0.9


@pytest.mark.parametrize("region", [None, (110, 120, 100, 120)], ids=["whole", "part"])
def test_a_regular_tread_on_a_plain_floor_is_not_taken_for_the_floors(region):
    mark = Mark(tread("dots"), Recipe().given(PX_PER_CM, region))
    assert [m.recipe.last(steps.Floor) for m in complete(mark).marks] == [None]


def test_find_writes_lines_and_recipes_that_replay(run, tmp_path):
    write_image(tmp_path / "bare.png", floor((500, 700)))
    ran = run("find", MARK, "bare.png", "missing.jpg", "--json", "--out", "recipes")
    scene, bare = sorted(ran.lines, key=lambda line: line["photo"], reverse=True)
    assert (ran.code, bare) == (1, {"photo": "bare.png", "px_per_cm": None, "marks": []})
    assert scene["px_per_cm"] == pytest.approx(40, rel=0.01)
    outline = np.float32(scene["marks"][0]["outline"])
    assert cv2.pointPolygonTest(outline, (500, 750), False) > 0
    assert run("replay", MARK, "recipes/mark_1.json", "--out", "prepared.png").code == 0

    (tmp_path / "recipes/mark_1.json").write_text("corrected")
    assert "no ruler read" in run("find", MARK, "bare.png", "--out", "recipes").out
    assert (tmp_path / "recipes/mark_1.json").read_text() == "corrected"


def test_tone_is_for_the_eye_alone():
    plain = Mark(floor((200, 200)))
    toned, view = plain.then(steps.Levels(black=0.5, white=0.6, gamma=2)), (np.eye(3), (200, 200))
    assert np.array_equal(toned.picture(*view), plain.picture(*view))
    assert toned.shown(*view).std() > 2 * plain.shown(*view).std()


def seen_from(degrees, points_cm):
    """Where a camera 60 cm away, tilted this far from the vertical, sees points on the floor."""
    tilt, (x, y) = np.radians(degrees), np.array(points_cm, float).T
    depth = 60 - y * np.sin(tilt)
    return np.c_[500 + 600 * x / depth, 500 - 600 * -y * np.cos(tilt) / depth].tolist()


RECTANGLE = [(-8, -15), (8, -15), (8, 15), (-8, 15)]


@pytest.mark.parametrize("degrees", [0, 30, 58, 70])
def test_rectify_takes_a_steep_view_and_refuses_swapped_sides(degrees):
    photo, corners = Mark(floor((1000, 1000))), seen_from(degrees, RECTANGLE)
    mark = photo.then(steps.Rectify(points=corners, size_cm=(16, 30)))
    mark.check()
    assert mark.length_px(seen_from(degrees, [(0, -5), (0, 5)])) / mark.scale[0] == pytest.approx(
        10
    )
    assert mark.picture(*mark.window(500)).std() > 0.01
    with pytest.raises(InputError, match="swapped"):
        photo.then(steps.Rectify(points=corners, size_cm=(30, 16))).check()


def test_rectify_takes_the_three_corners_of_an_l_ruler():
    corners = ((100, 100), (300, 120), (270, 420))
    mark = Mark(floor((500, 400))).then(steps.Rectify(points=corners, size_cm=(10, 20)))
    assert mark.length_px(corners[::2]) / mark.scale[0] == pytest.approx(np.hypot(10, 20))


def test_what_was_painted_out_stays_covered_after_rectifying():
    pixels = np.zeros((1000, 1000), np.float32)
    cv2.circle(pixels, (500, 380), 27, 1, -1)
    mark = Mark(pixels).then(
        steps.Erase(points=((500, 380),), radius_px=32),
        steps.Rectify(points=seen_from(55, RECTANGLE), size_cm=(16, 30)),
    )
    view = mark.window(1000)
    assert (mark.picture(*view) > 0.5).sum() > 100
    assert not mark.usable(*view)[mark.picture(*view) > 0.5].any()


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (steps.Resolution(px_per_cm=1e-300), "outside the limits"),
        (steps.Ruler(points=((0, 0), (90, 0)), length_cm=1e-4), "outside the limits"),
        (steps.Levels(black=0.7, white=0.2), "below White"),
        (steps.Outline(points=((500, 500), (600, 500), (600, 600))), "outside the picture"),
        (steps.Outline(points=((-200, 150), (150, -200), (-200, -200))), "outside the picture"),
        (steps.Channels(weights=(0, 0, 0)), "at least one colour"),
    ],
)
def test_a_step_that_makes_no_sense_is_refused(step, cause):
    with pytest.raises(InputError, match=cause):
        Mark(floor((200, 200))).then(step).check()
