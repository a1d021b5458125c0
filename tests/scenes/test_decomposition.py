"""What `decompose` accepts and writes, by either method."""

import json

import numpy as np
import pytest
from support.roads import ASPHALT, write_road

from treadbase.formats.images import read_image, to_linear, to_srgb, write_image
from treadbase.scenes import Frame, decompose
from treadbase.scenes.iidli import inference


@pytest.fixture
def road(tmp_path):
    return write_road(tmp_path)


def test_the_saved_albedo_times_the_saved_shade_is_the_photo(road, tmp_path):
    decompose(road).save(tmp_path, "a")
    albedo, shade = (to_linear(read_image(tmp_path / f"a_{n}.png")) for n in ("albedo", "shade"))
    scale = json.loads((tmp_path / "a_shade.json").read_text())["scale"]
    product = to_srgb(albedo * shade * scale)
    assert np.abs(product - read_image(tmp_path / "road.png")).max() < 0.5 / 255


def test_with_no_cloud_it_guesses_and_says_so(run, road, tmp_path):
    ran = run("scene", "decompose", road.photo, "--out", "out")
    assert (ran.code, "guessing" in ran.err) == (0, True)
    assert json.loads((tmp_path / "out/road_shade.json").read_text())["guessed"]
    albedo, photo = (read_image(tmp_path / name) for name in ("out/road_albedo.png", "road.png"))
    kept, whole = (np.log(p[ASPHALT].mean() / p[160:175, 240:300].mean()) for p in (albedo, photo))
    assert abs(kept) < whole / 2


@pytest.mark.parametrize("method", ["shade", "iid-li"])
@pytest.mark.parametrize(("shape", "tone"), [((6, 6), 0), ((1, 90), 0.5), ((40, 50), 1)])
def test_a_blank_or_tiny_photo_still_has_an_albedo(method, shape, tone, tmp_path):
    for name, value in {"photo": tone, "laser": 0.3 * tone, "mask": 1}.items():
        write_image(tmp_path / f"{name}.png", np.full(shape, value))
    frame = Frame(
        tmp_path / "photo.png", intensity=tmp_path / "laser.png", mask=tmp_path / "mask.png"
    )
    albedo = decompose(frame, method).albedo
    assert albedo.shape == (*shape, 3)
    assert 0 < albedo.min() <= albedo.max() <= 1


def test_an_input_is_never_overwritten(run):
    ran = run("scene", "decompose", "a.png", "--intensity=a_intensity.png", "--mask=m", "--out=.")
    assert (ran.code, "would be overwritten" in ran.err) == (2, True)


def test_the_default_method_needs_no_weights(road, monkeypatch):
    monkeypatch.delattr(inference, "load_iid_li")
    assert not decompose(road).guessed
