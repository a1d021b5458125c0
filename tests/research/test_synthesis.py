"""The generated soles and their renders, on which the decomposer's lessons rest."""

from dataclasses import replace

import numpy as np
import pytest

from treadbase.conventions import depth_from_mm
from treadbase.formats.images import write_image
from treadbase.research.synthesis import layouts, lights, materials
from treadbase.research.synthesis.fields import SHAPE, X, Y
from treadbase.research.synthesis.finish import deepened
from treadbase.research.synthesis.horizon import HorizonRenderer
from treadbase.research.synthesis.moulded import MIDSOLE, ZONES, Layout, cast
from treadbase.research.synthesis.relief import CONTACT_MM, Relief
from treadbase.research.synthesis.scans import FULL_SCALE_MM, scanned_layout
from treadbase.research.synthesis.viewpoint import Viewpoint
from treadbase.research.training.examples import Examples
from treadbase.research.training.patches import Patches

EVERYWHERE = np.ones(SHAPE, bool)
RIBS = np.abs(X % 10 - 5) < 1  # 2 mm wide, along the sole
RECESS = np.where(RIBS, 0, 3).astype(np.float32)
RIBBED = Relief(EVERYWHERE, depth_from_mm(RECESS), RIBS, -RECESS, np.zeros(SHAPE, int))


@pytest.mark.parametrize(
    "family",
    [layouts.running_layout, layouts.lugged_layout, layouts.slab_layout, layouts.sculpted_layout],
)
def test_each_family_touches_the_ground_only_where_it_is_highest(family):
    rng = np.random.default_rng(4)
    sole = cast(rng, family(rng))
    assert 0.05 < sole.contact[sole.mask].mean() < 0.95
    assert sole.depth[sole.contact].max() <= sole.depth[~sole.contact].min()


@pytest.mark.parametrize("seed", range(3))
def test_a_studded_sole_stands_on_its_studs_at_both_ends(seed):
    sole = cast(rng := np.random.default_rng(seed), layouts.studded_layout(rng))
    assert sole.contact[sole.mask].mean() < 0.1
    assert sole.contact[layouts.FOREFOOT].any() and sole.contact[layouts.HEEL].any()


@pytest.mark.parametrize("change", [layouts.sloped, layouts.rounded])
@pytest.mark.parametrize("seed", range(4))
def test_softer_walls_leave_every_rib_on_the_ground(change, seed):
    layout = Layout(EVERYWHERE, np.ones(SHAPE), RECESS, RIBBED.parts)
    touching = change(np.random.default_rng(seed), layout).recess[100, 20:-20] < CONTACT_MM
    ribs = RIBS[100, 20:-20]
    assert np.count_nonzero(np.diff(touching)) == np.count_nonzero(np.diff(ribs))


def test_perspective_leaves_the_tops_in_place_and_slides_the_floor():
    view = Viewpoint(np.random.default_rng(0), RIBBED)
    moved_mm = np.abs(view.seen(X) - X)[:, 20:-20]
    assert moved_mm[RIBS[:, 20:-20]].max() == 0
    assert moved_mm[~RIBS[:, 20:-20]].mean() > 0.05


def test_a_lamp_overhead_gleams_on_polished_rubber_more_than_on_rough():
    renderer, overhead = HorizonRenderer(RIBBED), (lights.Lamp(0, 90, 10, 5),)
    black = materials.Material(np.zeros((*SHAPE, 3), np.float32), specular=1)
    polished, rough = (
        renderer.render(replace(black, roughness=roughness), overhead)[RIBS].mean()
        for roughness in (0.2, 0.7)
    )
    assert polished > 3 * rough > 0


def test_deepening_darkens_the_grooves_and_lightens_the_tops():
    grey = np.full((*SHAPE, 3), 0.4, np.float32)
    picture = deepened(np.random.default_rng(0), grey, RIBBED.depth, EVERYWHERE)
    assert picture[~RIBS].mean() < 0.4 < picture[RIBS].mean()


class Sloping:
    """Its depth rises to the right, where its normals and its light point."""

    def read(self, number):
        grey = np.full((*SHAPE, 3), 0.5, np.float32)
        maps = {"photo": grey, "albedo": grey, "normal": grey + np.float32([0.4, 0, 0.3])}
        return maps | {"depth": 0.5 + X / 200, "mask": EVERYWHERE, "light": np.array(1)}


def test_a_mirrored_example_keeps_its_normals_and_light_true_to_its_picture():
    patches = Patches(Examples(Sloping(), (0,), disguised=False), count=6, side_px=160)
    batch = patches.draw(np.random.default_rng(0), 0)
    rises = (batch.depth[:, 0, 80, 100] > batch.depth[:, 0, 80, 60]).tolist()
    assert set(rises) == {True, False}
    assert (batch.normal[:, 0, 80, 80] > 0.5).tolist() == rises
    from_the_right = [lights.paper_light(n)[0].direction[0] > 0 for n in batch.light.tolist()]
    assert from_the_right == rises


def test_a_scanned_sole_rolls_onto_its_toe_but_not_into_its_arch(tmp_path):
    toe_spring, arch = np.maximum(80 - Y, 0) ** 2 / 400, 15 * (np.abs(Y - 180) < 30)
    write_image(tmp_path / "depth.png", (toe_spring + arch + RECESS) / FULL_SCALE_MM, bits=16)
    write_image(tmp_path / "mask.png", (np.abs(X) < 50) & (np.abs(Y - 150) < 150))
    rng = np.random.default_rng(0)
    touches = scanned_layout(rng, tmp_path / "depth.png", tmp_path / "mask.png").recess < CONTACT_MM
    toe, waist = (touches[(np.abs(Y - y) < 10) & (np.abs(X) < 40)].mean() for y in (25, 180))
    assert (toe, waist) == (pytest.approx(0.2, abs=0.1), 0)


@pytest.mark.parametrize("dark", [False, True])
def test_two_tone_soles_have_pale_or_dark_foam_between_their_pads(monkeypatch, dark):
    monkeypatch.setattr(materials, "SHARE_DARK_FOAM", dark)
    sole, rng = replace(RIBBED, parts=np.where(RIBS, ZONES, MIDSOLE)), np.random.default_rng(0)
    grey_rubber = np.full((1, 3), 0.4), np.ones(1)
    albedo = materials.two_tone_material(rng, sole, grey_rubber).albedo
    assert (albedo[~RIBS].mean() < albedo[RIBS].mean()) == dark
