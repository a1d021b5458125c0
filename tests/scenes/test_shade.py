"""The default method: what it takes for shade, and what it keeps."""

import cv2
import numpy as np
import pytest
from conftest import DATA, needs_data
from support.roads import ASPHALT, write_road

from treadbase.formats.images import read_image, to_linear, to_srgb, write_image
from treadbase.research.evaluation.streets.fidelity import (
    grain_kept,
)
from treadbase.scenes import decompose, find_frames
from treadbase.scenes.correction import corrected
from treadbase.scenes.returns import Returns
from treadbase.scenes.shade import method as shade_method


@pytest.fixture
def road(tmp_path):
    return write_road(tmp_path)


def test_one_lasers_gain_is_evened_out():
    laser, columns = np.mgrid[:20, :100].reshape(2, -1)
    points = np.c_[columns / 50, laser / 50, np.full(len(laser), 5)]
    returns = Returns(
        (100, 100), laser * 5, columns, np.where(laser == 7, 0.45, 0.3), points, laser
    )
    assert np.ptp(corrected(returns).value) < 0.1


def test_a_shadow_goes_and_a_painted_patch_stays(run, tmp_path):
    albedo, shade = np.full((2, 120, 200), [[[0.15]], [[1.0]]], np.float32)
    albedo[30:90, 20:50], shade[:, 120:] = 0.6, 0.15
    for name, picture in (
        ("photo", to_srgb(albedo * shade)),
        ("laser", albedo),
        ("known", np.random.default_rng(0).random(albedo.shape) < 0.1),
    ):
        write_image(tmp_path / f"{name}.png", picture)
    call = "scene decompose photo.png --intensity laser.png --mask known.png --out out"
    assert run(*call.split()).code == 0
    found, shaded = (
        to_linear(read_image(tmp_path / f"out/photo_{name}.png", grey=True))[60]
        for name in ("albedo", "shade")
    )
    assert found[160] == pytest.approx(found[90], rel=0.1)
    assert found[46] > 2 * found[54]
    assert shaded[160] < shaded[90] / 4


@pytest.mark.parametrize("working_px", [1600, 200])
def test_a_blue_shadow_goes_while_grain_paint_and_windows_stay(road, working_px, monkeypatch):
    monkeypatch.setattr(shade_method, "WORKING_PX", working_px)
    result = decompose(road)
    albedo, photo = result.albedo, to_linear(result.photo)
    sunlit, shaded = albedo[130:170, 110:160].mean((0, 1)), albedo[130:170, 240:300].mean((0, 1))
    assert shaded == pytest.approx(sunlit, rel=0.1)
    across_the_edge = albedo[130:150, 170:230].mean((0, 2))
    assert across_the_edge == pytest.approx(sunlit.mean(), rel=0.15)  # No halo.
    assert albedo[130:170, 72].mean() > 2.5 * sunlit.mean()
    assert albedo[25:40, 65:95].mean() < albedo[25:40, 120:150].mean() / 4
    assert grain_kept(albedo[110:, 90:], photo[110:, 90:]) > 0.6
    assert albedo * result.shade == pytest.approx(photo, abs=1e-5)


@pytest.mark.parametrize(
    ("place", "tone", "returned", "noise", "times_the_road"),
    [
        pytest.param(np.s_[110:150, 100:140], 0.7, 0.155, 0.08, 2.5, id="wide paint"),
        pytest.param(np.s_[110:180, 0:25], 0.24, 0.155, 0.2, 1.5, id="a pavement"),
        pytest.param(np.s_[45:78, 150:230], 0.8, 0.03, 0.2, 3, id="a glossy white car"),
        pytest.param(np.s_[45:78, 150:230], 0.3, 0.02, 0.2, 2, id="a silver car"),
    ],
)
def test_a_light_thing_stays_light_though_the_laser_hardly_says_so(
    tmp_path, place, tone, returned, noise, times_the_road
):
    def paint(albedo, infrared):
        albedo[place], infrared[place] = tone, returned

    albedo = decompose(write_road(tmp_path, paint, noise)).albedo
    assert np.median(albedo[place]) > times_the_road * np.median(albedo[ASPHALT])


@pytest.mark.parametrize("spike", [3e4, -3e4, -1])
def test_a_few_wild_returns_change_nothing(road, spike):
    clean = decompose(road).albedo
    scan = np.fromfile(road.cloud, np.float32).reshape(-1, 4)
    scan[::900, 3] = spike
    scan.tofile(road.cloud)
    assert np.abs(np.log(decompose(road).albedo / clean)).mean() < 0.03


def test_a_dark_thing_in_the_sun_is_not_taken_for_a_glossy_one(tmp_path):
    """The wall is in shade, so the bin is bright for so faint a reading."""
    dark_bin, wall = np.s_[45:78, 150:230], np.s_[:80]

    def paint(albedo, infrared):
        albedo[wall] /= 6
        albedo[dark_bin] = infrared[dark_bin] = 0.04

    albedo = decompose(write_road(tmp_path, paint)).albedo
    assert np.median(albedo[dark_bin]) < 0.7 * np.median(albedo[ASPHALT])


def test_a_worn_line_that_the_laser_misses_stays_and_flecks_of_sun_go(tmp_path):
    line, flecks = np.zeros((2, 180, 320), np.uint8)
    cv2.line(line, (95, 175), (140, 100), 1, thickness=2)
    for row in (120, 140, 160):
        cv2.ellipse(flecks, (260, row), (12, 2), 0, 0, 360, 1, cv2.FILLED)

    def paint(albedo, infrared):
        albedo[line > 0] *= 1.3
        albedo[flecks > 0] *= 1.6

    albedo = decompose(write_road(tmp_path, paint)).albedo
    road = np.median(albedo[ASPHALT])
    assert np.median(albedo[line > 0]) > 1.13 * road
    assert np.median(albedo[flecks > 0]) < 1.2 * road


def test_the_road_stays_even_between_dark_things_and_paint(tmp_path):
    def paint(albedo, infrared):
        for place, tone in (np.s_[100:, 30:40], 0.02), (np.s_[100:, 95:105], 0.02):
            albedo[place] = infrared[place] = tone

    albedo = decompose(write_road(tmp_path, paint, noise=0.08)).albedo
    between = np.median(albedo[120:170, 45:65])
    assert between == pytest.approx(np.median(albedo[120:170, 115:160]), rel=0.1)


@needs_data
@pytest.mark.parametrize(
    ("name", "place", "road", "times_the_road"),
    [
        pytest.param("000003", np.s_[305:325, 890:920], np.s_[320:340, 660:700], 1.6, id="paving"),
        pytest.param("000010", np.s_[222:236, 425:455], np.s_[280:300, 780:820], 3, id="white car"),
    ],
)
def test_real_light_things_keep_their_tone(name, place, road, times_the_road):
    albedo = decompose(find_frames(DATA / "lidar/kitti")[f"training/{name}"]).albedo
    assert np.median(albedo[place]) > times_the_road * np.median(albedo[road])
