"""The light that a photo is read to have, and soles drawn under another."""

import numpy as np
import pytest
from conftest import ROOT

from treadbase import predict, relight
from treadbase.errors import UsageError
from treadbase.formats.images import read_image, to_srgb, write_image
from treadbase.research.synthesis import lights, materials
from treadbase.research.synthesis.horizon import HorizonRenderer
from treadbase.research.synthesis.moulded import moulded_sole
from treadbase.soles.lighting import described, lamp_azimuths, moved_light

RIGHT, TOP, LEFT, BOTTOM = 1, 3, 5, 7
QUARTER_TURN, MIRROR = np.array([[0, -1], [1, 0]]), np.diag([-1, 1])


@pytest.fixture(scope="module")
def under():
    """The true photo of one grey sole, under a strong lamp from each side."""
    sole = moulded_sole(np.random.default_rng([2026, 25]))
    rubber = materials.Material(np.full((*sole.mask.shape, 3), 0.3, np.float32))
    render, photos = HorizonRenderer(sole).render, {}
    for light in (RIGHT, TOP, LEFT, BOTTOM):
        lamp = lights.Lamp(*lamp_azimuths(light), 45, spread_degrees=20, power=6)
        photo = np.where(sole.mask[..., None], to_srgb(render(rubber, (lamp,))), 1)
        photos[light] = np.pad(photo, ((30, 30), (30, 30), (0, 0)), constant_values=1)
    return photos


def test_a_light_is_put_into_words():
    assert [described(light) for light in (0, 4, 9)] == [
        "even light",
        "one lamp, from the upper left",
        "two lamps, from the right and the upper left",
    ]


def test_a_light_turns_and_mirrors_with_its_picture():
    assert [moved_light(light, QUARTER_TURN) for light in (0, RIGHT, BOTTOM, 9)] == [0, TOP, 1, 11]
    assert [moved_light(light, MIRROR) for light in (RIGHT, TOP)] == [LEFT, TOP]


@pytest.mark.parametrize(("move", "azimuth"), [(np.asarray, 0), (np.rot90, 90), (np.fliplr, 180)])
def test_the_predicted_light_lies_on_the_photo(under, move, azimuth):
    found = np.mean(lamp_azimuths(predict(move(under[RIGHT])).light))
    assert abs((found - azimuth + 180) % 360 - 180) <= 60


def test_a_lamp_below_the_heel_is_not_taken_for_the_usual_one_above(under):
    assert predict(under[BOTTOM]).light in (BOTTOM - 1, BOTTOM, BOTTOM + 1)


def test_a_relit_sole_is_most_like_the_true_one_under_that_light(under):
    # Lying on its side, the lamp that was at its right is at the photo's top.
    relit = np.rot90(relight(np.rot90(under[TOP]), TOP), -1)
    inside = under[TOP].max(2) < 1
    likeness = {
        light: np.corrcoef(relit[inside, 1], photo[inside, 1])[0, 1]
        for light, photo in under.items()
    }
    assert likeness[RIGHT] > likeness[LEFT] + 0.1
    assert relit[:10].min() == pytest.approx(1)


def test_the_command_paints_a_sole_and_refuses_what_is_no_colour(run, under, tmp_path):
    write_image(tmp_path / "sole.png", under[TOP])
    assert run("relight", "sole.png", "--light", 0, "--albedo", "#a02020", "--out", ".").code == 0
    middle = read_image(tmp_path / "sole_light_00.png")[300:500, 170:240].mean((0, 1))
    assert middle[0] > 2 * middle[1]
    assert "neither" in run("relight", "sole.png", "--light", 0, "--albedo", "?", "--out", ".").err
    with pytest.raises(UsageError, match="no light 17"):
        relight(under[TOP], 17)


def test_the_example_notebook_runs_and_shows_pictures(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(ROOT / "examples/soles.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
