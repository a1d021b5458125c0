"""Steps for the eye, and a whole mark's length and foot."""

import hashlib

import numpy as np
import pytest
from generated import PX_PER_CM, floor, laid, tread

from treadbase import Mark, Recipe, geometry
from treadbase.errors import InputError
from treadbase.formats.images import read_image, write_image
from treadbase.marks import recipe as steps
from treadbase.marks.size import whole_mark

SHAPE = (700, 400)
WHOLE = np.eye(3), SHAPE
INK = laid(1 - tread("dots"), SHAPE, (200, 350))[0]
LIGHT = np.linspace(0.2, 0.9, SHAPE[0], dtype=np.float32)[:, None]


def depth_of_ink(picture, rows):
    part, ink = picture[rows, 150:250], INK[rows, 150:250]
    return part[ink < 0.1].mean() - part[ink > 0.9].mean()


def test_enhancing_evens_the_light_and_raises_contrast_for_the_eye_alone():
    plain = Mark(LIGHT * (1 - 0.05 * INK))
    dim, bright = slice(120, 200), slice(520, 600)
    flat, vivid = (plain.then(steps.Enhance(flatten=1, contrast=c)) for c in (0, 1))
    shown = flat.shown(*WHOLE)
    assert shown[dim].mean() == pytest.approx(shown[bright].mean(), abs=0.02)
    assert depth_of_ink(shown, dim) == pytest.approx(depth_of_ink(shown, bright), rel=0.1)
    assert depth_of_ink(vivid.shown(*WHOLE), dim) > 5 * depth_of_ink(shown, dim)
    assert np.array_equal(vivid.picture(*WHOLE), plain.picture(*WHOLE))
    assert plain.then(steps.Enhance()).shown(*WHOLE) == pytest.approx(plain.original, abs=1e-4)


def test_a_detail_is_enhanced_as_it_is_in_the_whole():
    mark = Mark(LIGHT * (1 - 0.05 * INK)).then(steps.Enhance(flatten=0.8, contrast=0.7))
    detail = mark.shown(geometry.translation(-150, -300), (60, 80))
    assert np.abs(detail - mark.shown(*WHOLE)[300:360, 150:230]).max() < 0.01


def test_lighting_shots_are_combined_if_they_are_the_files_that_the_recipe_names(tmp_path):
    upper = np.arange(SHAPE[0])[:, None] < 350
    write_image(tmp_path / "north.png", 0.8 - 0.5 * INK * upper)
    write_image(other := tmp_path / "south.png", 0.8 - 0.5 * INK * ~upper)

    def combined():
        shot = steps.Shot(name="south.png", sha256=hashlib.sha256(other.read_bytes()).hexdigest())
        return Recipe(steps=(steps.Combine(shots=(shot,)),))

    mark = Mark.read(tmp_path / "north.png", recipe := combined())
    assert np.abs(mark.shown(*WHOLE) - (0.8 - 0.5 * INK)).max() < 0.01
    assert np.array_equal(mark.picture(*WHOLE), read_image(tmp_path / "north.png", grey=True))
    write_image(other, floor((50, 50)))
    with pytest.raises(InputError, match="not the file"):
        Mark.read(tmp_path / "north.png", recipe)
    with pytest.raises(InputError, match="another size"):
        Mark.read(tmp_path / "north.png", combined())


def right_foot(degrees, rows=slice(None)):
    """A loosely outlined mark, 29.3 cm long, whose arch is cut from the left."""
    y, x = np.indices((600, 280))
    ink = (1 - tread("lattice", 14)) * (x > 140 - 110 + 105 * np.exp(-(((y - 345) / 75) ** 2)))
    printed = np.zeros_like(ink, np.float32)
    printed[rows] = ink[rows]
    ink, matrix = laid(printed, (900, 900), (450, 450), degrees)
    box = geometry.transform(matrix, np.array([[20, -15], [260, -15], [260, 620], [20, 620]]))
    recipe = Recipe().given(PX_PER_CM, polygon=box.ravel().tolist())
    return Mark(floor((900, 900)) * (1 - 0.5 * ink), recipe)


@pytest.mark.parametrize("degrees", [0, 70, 200])
@pytest.mark.parametrize(
    ("recovery", "foot"), [("photo", "right"), ("lift", "left"), ("unknown", None)]
)
def test_a_whole_mark_has_a_length_and_a_foot_once_its_recovery_is_known(degrees, recovery, foot):
    whole = whole_mark(right_foot(degrees).then(steps.Facts(recovery=recovery)))
    assert abs(whole.length_cm - 29.3) < whole.uncertainty_cm < 1.5
    assert whole.foot == foot


def test_no_length_is_given_for_part_of_a_sole_or_without_one_scale():
    assert whole_mark(right_foot(0, slice(340))) is None
    assert whole_mark(right_foot(0).then(steps.Reject(what="scale"))) is None
    cut_short = steps.Outline(points=((330, 140), (570, 140), (570, 660), (330, 660)))
    assert whole_mark(right_foot(0).then(cut_short)) is None


@pytest.mark.parametrize(("rows", "cut_off"), [(900, False), (740, True)])
def test_a_mark_in_heavy_grain_has_the_length_of_the_finders_outline(rows, cut_off):
    grainy = right_foot(0).original + np.random.default_rng(0).normal(0, 0.3, (900, 900))
    corners = (345, 153), (555, 153), (555, 745), (345, 745)

    def length(automatic):
        outline = steps.Outline(points=corners, automatic=automatic)
        return whole_mark(Mark(np.float32(grainy[:rows]), Recipe().given(PX_PER_CM)).then(outline))

    whole = length(automatic=True)
    assert abs(whole.length_cm - 29.3) < 1.5 < whole.uncertainty_cm
    assert str(whole).startswith("As outlined") and ("may be longer" in str(whole)) == cut_off
    assert length(automatic=False) is None
