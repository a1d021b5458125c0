"""The paper's model: its shipped weights, its densifier and its losses."""

import colorsys

import numpy as np
import pytest
import torch
from support.roads import ASPHALT, write_road

from treadbase.formats.images import to_linear
from treadbase.networks.runtime import fast_precision
from treadbase.research.evaluation.streets.fidelity import (
    grain_kept,
)
from treadbase.scenes import decompose
from treadbase.scenes.iidli import densify, losses
from treadbase.scenes.iidli.pattern import pattern_in
from treadbase.scenes.iidli.settings import DENSIFIERS, Densifier
from treadbase.scenes.inpainting import FLAGS, inpaint


@pytest.fixture
def road(tmp_path):
    return write_road(tmp_path)


def test_the_shipped_model_takes_a_blue_shadow_out_and_keeps_the_line(road):
    result = decompose(road, "iid-li")
    sunlit, shaded = (
        result.albedo[ASPHALT].mean((0, 1)),
        result.albedo[160:175, 240:300].mean((0, 1)),
    )
    assert shaded == pytest.approx(sunlit, rel=0.15)
    assert result.albedo[130:170, 72].mean() > 2.5 * sunlit.mean()
    assert grain_kept(result.albedo[110:, 90:], to_linear(result.photo)[110:, 90:]) > 0.6


def test_the_grounds_pattern_is_told_from_a_shadow_and_from_a_fleck_of_sun():
    shade, warmth = np.zeros((2, 200, 600), np.float32)
    kerb, joint, shadow, fleck = (
        np.s_[:, 60:65],
        np.s_[:, 150:154],
        np.s_[:, 300:],
        np.s_[:, 450:455],
    )
    shade[kerb], shade[joint], shade[shadow], shade[fleck] = 0.6, -0.5, -2, -0.5
    pattern = pattern_in(shade, warmth, np.ones(shade.shape, bool))
    assert pattern[kerb].mean() > 0.4 and pattern[joint].min() < -0.2
    assert np.abs(pattern[:, 250:]).max() < 0.05


DENSIFIER_FORMS = pytest.mark.parametrize("pooled", [False, True])


@DENSIFIER_FORMS
def test_densification_fills_holes_and_is_cached(pooled, tmp_path, monkeypatch):
    truth = np.float32(np.indices((32, 48))[1] > 20) * 0.5 + 0.1
    known = np.random.default_rng(0).random(truth.shape) < 0.1
    arguments = (
        np.dstack([truth] * 3),
        truth * known,
        known,
        Densifier(steps=60, pooled=pooled),
        tmp_path,
    )
    dense = densify.densify(*arguments)
    assert np.abs(dense - truth)[~known].mean() < 0.05
    monkeypatch.delattr(densify, "_seeded")
    assert np.array_equal(densify.densify(*arguments), dense)


@pytest.mark.parametrize("density", [0.01, 0.3])
def test_lid_beats_inpainting_where_the_photo_shows_the_materials(density):
    rng = np.random.default_rng(0)
    truth = np.float32(np.kron(rng.choice([0.1, 0.3, 0.7], (6, 12)), np.ones((10, 10))))
    known = rng.random(truth.shape) < density
    sparse = np.float32(truth + rng.normal(0, 0.02, truth.shape)) * known
    lid = densify.densify(np.dstack([truth] * 3), sparse, known, DENSIFIERS["small"])
    for method in FLAGS:
        assert (
            np.abs(lid - truth).mean() < np.abs(inpaint(sparse, known, method) - truth).mean() / 2
        )


@DENSIFIER_FORMS
def test_densification_gives_the_same_inside_a_training_step(pooled):
    picture = np.random.default_rng(0).random((32, 48), np.float32)
    arguments = np.dstack([picture] * 3), picture, picture > 0.5, Densifier(steps=4, pooled=pooled)
    with fast_precision():
        inside = densify.densify(*arguments)
    assert inside == pytest.approx(densify.densify(*arguments), abs=1e-3)


def test_the_losses_vanish_at_the_truth():
    torch.manual_seed(0)
    albedo, shade = torch.rand(1, 1, 8, 8).expand(-1, 3, -1, -1) / 2 + 0.1, torch.rand(1, 1, 8, 8)
    rest = albedo[:, :1], torch.ones(1, 1, 8, 8), torch.ones(2), torch.zeros(2)
    assert losses.intensity_consistency(albedo * shade, albedo, shade, *rest) < 1e-6
    assert losses.intensity_consistency(albedo * shade, albedo * shade, shade, *rest) > 0.05


def test_the_hue_loss_is_the_plain_difference_of_hues():
    albedo, photo = torch.rand(2, 1, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    hues = [
        np.array([colorsys.rgb_to_hsv(*pixel)[0] for pixel in image.reshape(3, -1).T.tolist()])
        for image in (albedo, photo)
    ]
    expected = np.abs(hues[0] - hues[1]).mean()
    assert losses.hue_consistency(albedo, photo) == pytest.approx(expected, abs=1e-5)
