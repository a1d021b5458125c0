"""The paper's rendered training set: its renderer, lights, palettes and reliefs."""

from dataclasses import replace

import numpy as np
import pytest

from treadbase.errors import UsageError
from treadbase.research.synthesis import lights, materials
from treadbase.research.synthesis.dataset import SynthSettings, synthesise
from treadbase.research.synthesis.horizon import HorizonRenderer
from treadbase.research.synthesis.lab_prints import paper_relief
from treadbase.research.synthesis.moulded import moulded_sole
from treadbase.research.synthesis.palettes import palette_of, pseudo_albedo
from treadbase.research.synthesis.path_tracer import PathTracer

QUICK = SynthSettings(renderer="horizon", renders=1)


def pictures(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.png")}


def test_synth_resumes_to_the_same_files_and_will_not_mix_recipes(tmp_path):
    synthesise(tmp_path / "whole", 2, QUICK)
    for count in (1, 2):
        synthesise(tmp_path / "parts", count, QUICK)
    assert pictures(tmp_path / "whole") == pictures(tmp_path / "parts")
    with pytest.raises(UsageError, match="other settings"):
        synthesise(tmp_path / "parts", 3, replace(QUICK, seed=1))


def test_the_quick_renderer_agrees_with_mitsuba():
    relief = moulded_sole(np.random.default_rng(2))
    rubber = materials.Material(np.full((*relief.mask.shape, 3), 0.4, np.float32))
    light = lights.paper_light(2)
    quick, traced = (
        r.render(rubber, light)[relief.mask, 0]
        for r in (HorizonRenderer(relief), PathTracer(relief, 4, 0))
    )
    assert np.corrcoef(quick, traced)[0, 1] > 0.6
    assert quick.mean() == pytest.approx(traced.mean(), rel=0.1)


def test_there_are_seventeen_different_lights():
    distinct = dict.fromkeys(map(lights.paper_light, range(17)))
    assert [len(light) for light in distinct] == [0] + [1] * 8 + [2] * 8


def test_mean_shift_finds_colours_through_shading():
    photo, mask = np.empty((300, 134, 3), np.float32), np.ones((300, 134), bool)
    photo[:100], photo[100:] = (0.8, 0.1, 0.1), (0.5, 0.5, 0.5)
    photo[100::4] *= 0.8
    assert palette_of(photo, mask)[1] == pytest.approx([2 / 3, 1 / 3], abs=0.02)
    assert pseudo_albedo(photo, mask)[110:].std() < 0.001


def test_a_relief_made_from_a_print_touches_where_that_is_inked():
    # As long as the standard frame's sole, and the same when mirrored.
    rows = np.arange(712)[:, None]
    lab_print = np.float32(rows % 60 < 30) * np.ones(240, np.float32)
    relief = paper_relief(np.random.default_rng(0), lab_print)
    contact, depth = relief.contact[12:-12, 176], relief.depth[12:-12, 176]
    inked = lab_print[:, 0] == 0
    assert (contact == inked).mean() > 0.9
    assert depth[inked].mean() < depth[~inked].mean() / 2
