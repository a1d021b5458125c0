"""What each ablation of IID-LI sees and learns from."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from treadbase.formats.images import to_linear
from treadbase.networks.weights import save_network
from treadbase.research.evaluation.streets.fidelity import (
    grain_kept,
)
from treadbase.research.synthesis.streets import render_streets
from treadbase.research.training import iid_li
from treadbase.research.training.iid_li import StreetTask, train_streets
from treadbase.research.training.street_hardships import hardened, paintwork
from treadbase.scenes import decompose, find_frames
from treadbase.scenes.iidli import inference, inputs, losses
from treadbase.scenes.iidli.inputs import Given
from treadbase.scenes.iidli.settings import DENSIFIERS, STREET_METHODS, STREET_PRESETS

TINY = replace(STREET_PRESETS["small"], steps=2, usi3d_px=None, batch=1)


USI3D_LOSSES = {"adversarial", "content", "divergence", "image", "prior", "physical", "smoothness"}


DAYLIGHT_LOSSES = {"light", "tint"}


class FirstStep:
    """What a method sees and loses in its first step. All methods draw the same crops."""

    def __init__(self, method, frame, examples, cache):
        torch.manual_seed(0)
        self.task = StreetTask(method, TINY, [[frame]], examples, cache)
        with torch.no_grad():
            _, losses = next(self.task.losses(np.random.default_rng(0), 0))
        self.losses = {name: float(loss) for name, loss in losses.items()}
        self.photo, self.intensity, self.albedo, self.shade = self.task.pictures
        self.frame = self.task.sources[0].draw(
            np.random.default_rng(0), 0
        )  # (H, W, C): photo, intensity, valid, and more


@pytest.fixture(scope="module")
def streets(tmp_path_factory):
    render_streets(folder := tmp_path_factory.mktemp("streets"), 1, seed=9)
    return folder


@pytest.fixture(scope="module")
def street(streets):
    return next(iter(find_frames(streets).values()))


@pytest.fixture(scope="module")
def first(street, streets, tmp_path_factory):
    cache = tmp_path_factory.mktemp("densified")
    return {name: FirstStep(m, street, streets, cache) for name, m in STREET_METHODS.items()}


def test_each_ablation_adds_its_own_losses_to_the_seven_of_usi3d(first):
    added = dict.fromkeys(STREET_METHODS, ("intensity",)) | {
        "usi3d": (),
        "without-intensity-loss": (),
        "hue-weight-5": ("intensity", "hue"),
    }
    for name, step in first.items():
        assert set(step.losses) == USI3D_LOSSES | DAYLIGHT_LOSSES | set(added[name]), name


def test_the_losses_have_the_weights_that_their_methods_state(first):
    full, hue = first["iid-li"], first["hue-weight-5"]
    physical = (full.albedo * full.shade - full.photo).abs().mean()
    assert full.losses["physical"] == pytest.approx(5 * physical)
    assert full.losses["smoothness"] == pytest.approx(losses.smoothness(full.albedo, full.photo))
    lighter = full.losses | {"intensity": full.losses["intensity"] * 5 / 20}
    assert first["intensity-weight-5"].losses == pytest.approx(lighter)
    assert hue.losses["hue"] == pytest.approx(5 * losses.hue_consistency(hue.albedo, hue.photo))


@pytest.mark.parametrize(("name", "blind"), [("usi3d", True), ("without-intensity-loss", False)])
def test_only_usi3d_is_blind_to_intensity(first, name, blind):
    step = first[name]
    everywhere, network = torch.ones_like(step.intensity), step.task.network.eval()
    batches = [Given(step.photo, level * everywhere, everywhere, everywhere) for level in (0.1, 1)]
    albedos = [network.separate(batch).albedo for batch in batches]
    assert torch.equal(*albedos) == blind


def test_without_lid_the_holes_between_returns_stay(first, street):
    _, has_return = street.read()[1].raster()
    sparse, dense = first["without-lid"].frame, first["iid-li"].frame
    assert not sparse[~has_return, 4].any()
    assert sparse[has_return, 4].mean() > 0.8  # The faintest returns are not believed.
    assert dense[..., 4].sum() > 2 * has_return.sum()


def test_without_gamma_the_photo_stays_in_srgb(first, street):
    stored = street.read()[0].ravel()
    for name, expected in {"without-gamma": stored, "iid-li": to_linear(stored)}.items():
        assert np.corrcoef(first[name].frame[..., :3].ravel(), expected)[0, 1] > 0.999


def test_without_levelling_the_photo_keeps_its_exposure(first, street):
    as_taken = to_linear(street.read()[0])
    assert np.allclose(first["without-levelling"].frame[..., :3], as_taken, atol=0.05)
    levelled = first["iid-li"].frame[..., :3].mean(2)
    assert np.exp(np.log(levelled).mean()) == pytest.approx(inputs.TYPICAL_PHOTO, rel=0.01)


def test_an_untrained_network_already_has_the_photos_grain(first, street):
    photo, _ = street.read()
    network = first["iid-li"].task.network.eval()
    albedo = inference.learned_albedo(network, photo, inference.model_inputs(network, photo, None))
    assert grain_kept(albedo, to_linear(photo)) > 0.6


def flat_street(crops):
    """Even grey, with ground in its lower half."""
    grey, ground = torch.full((crops, 1, 160, 128), 0.15), torch.ones(crops, 1, 160, 128)
    ground[:, :, :80] = -1
    return Given(grey.expand(-1, 3, -1, -1), grey, torch.ones_like(grey), ground)


def test_paint_lies_only_on_the_ground_and_shows_in_the_photo():
    torch.manual_seed(0)
    street = flat_street(crops=16)
    paint = paintwork(street)
    assert torch.allclose(paint[:, :, :80], torch.ones(()))
    assert paint.max() > 2 and paint.min() < 0.8

    def photo(paint):
        torch.manual_seed(1)
        return hardened(street, paint).photo

    assert torch.allclose(photo(paint), paint * photo(torch.ones_like(paint)))


def test_an_albedo_that_drops_the_added_paint_is_punished(first, monkeypatch):
    task, street = first["iid-li"].task, flat_street(crops=1)
    paint = torch.ones_like(street.photo)
    paint[:, :, 80:, 40:80] = 3
    monkeypatch.setattr(iid_li, "paintwork", lambda given: paint)
    clean_scanner = iid_li.Conditions(*torch.zeros(2, *street.valid.shape))
    division = task.network.divide(street)

    def loss(grey):
        monkeypatch.setattr(task.network, "divide", lambda seen: division._replace(grey=grey))
        return float(task._iid_li_losses(street, clean_scanner)[2]["intensity"])

    assert loss(paint[:, :1].log()) == pytest.approx(0, abs=1e-5)
    assert loss(torch.zeros_like(street.valid)) > 0.3


def test_training_moves_the_network_and_its_weights_remember_their_method(
    street, streets, first, tmp_path
):
    name = "without-gamma"
    weights = train_streets(tmp_path, name, STREET_METHODS[name], TINY, [[street]], streets)
    before, after = first[name].task.network, inference.load_iid_li(weights)
    assert (after.settings["gamma"], inputs.densifier_of(after.settings)) == (False, TINY.densifier)
    assert (after.last.bias != before.last.bias).all()


def test_a_preset_densifies_with_its_own_prior_in_training_and_after(
    streets, tmp_path, monkeypatch
):
    used = []

    def note(photo, sparse, known, densifier, cache):
        used.append(densifier)
        return sparse

    monkeypatch.setattr(inputs, "densify", note)
    frame = next(iter(find_frames(streets).values()))
    narrow = replace(STREET_PRESETS["paper"], widths=(4, 8), blocks=1)
    task = StreetTask(STREET_METHODS["iid-li"], narrow, [[frame]], streets, tmp_path)
    _, first_losses = next(task.losses(np.random.default_rng(0), 0))
    assert set(first_losses) == USI3D_LOSSES | {"intensity"}
    save_network(task.network, tmp_path / "paper.safetensors")
    decompose(frame, weights=tmp_path / "paper.safetensors")
    assert used == [DENSIFIERS["paper"]] * 2


def test_judged_frames_are_kept_out_of_training(run, streets):
    run("scene", "sample", streets, "--out", "j.csv")
    ran = run("scene", "train", streets, "--examples", streets, "--hold-out", "j.csv", "--out", "o")
    assert (ran.code, "leaves none to train on" in ran.err) == (2, True)
