"""Training the networks that read a sole's photo: each method's stages and losses."""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from conftest import DECOYS, SOLES
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from treadbase import Library, Predictor
from treadbase.conventions import FRAME_HEIGHT, FRAME_WIDTH
from treadbase.formats.images import read_image, write_image
from treadbase.networks import loop
from treadbase.networks.runtime import to_batch, to_image
from treadbase.networks.weights import save_network
from treadbase.research.synthesis.dataset import SynthSettings, synthesise
from treadbase.research.training import patches, shoerinsics, stages
from treadbase.research.training.colourways import add_colourways
from treadbase.research.training.consensus import add_consensus
from treadbase.research.training.examples import CHANNELS, Examples
from treadbase.research.training.folders import real_folders
from treadbase.research.training.labels import GREYS, label_name, label_of, shares_of, with_guess
from treadbase.research.training.losses import of_relief, of_render
from treadbase.research.training.methods import METHODS, PRESETS
from treadbase.research.training.outline import train_outline
from treadbase.research.training.prepare import Truth, prepare_photos
from treadbase.research.training.shoerinsics import Run, new_decomposer
from treadbase.shipped import DECOMPOSER
from treadbase.soles.authors_net import AuthorsDecomposer
from treadbase.soles.integration import depth_from_normals
from treadbase.soles.intrinsics import Intrinsics, sole_view
from treadbase.soles.shoerinsics import hard_light

QUICK = SynthSettings(renderer="horizon", renders=1)
PHOTOS = sorted(SOLES.glob("*.jpg"))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    synthesise(folder / "renders", 2, replace(QUICK, style="paper", prints=tuple(DECOYS[:2])))
    # A label at half its photo's size: pads on the left, and hollows on the right.
    height, width = read_image(PHOTOS[-1]).shape[:2]
    label = folder / label_name(PHOTOS[-1])
    write_image(label, np.tile(np.arange(width // 2) > width // 4, (height // 2, 1)))
    truth = Truth(labels={label.stem: label}, depths={})
    [(_, error)] = prepare_photos(PHOTOS[-1:], folder / "real", Predictor(), truth)
    assert error is None
    return folder


def test_the_light_is_one_hot_yet_has_a_gradient():
    logits = torch.zeros(2, 17, requires_grad=True)
    light = hard_light(logits)
    (light * torch.arange(17)).sum().backward()
    assert light.amax(1).tolist() == light.sum(1).tolist() == pytest.approx([1, 1])
    assert logits.grad.abs().sum() > 0


TINY = replace(PRESETS["small"], steps=(2,) * 4, batch=2, mixed_batch=(2, 2))
SUPERVISED = {"depth", "albedo", "normal", "light"}
FROM_PHOTOS = {"pseudo-albedo", "real depth"}
ADVERSARIAL = {"alignment", "domain"}
TRANSLATING, RENDERING = {"stage2-translators"}, {"stage1-renderer"}
BOTH = TRANSLATING | RENDERING | {"stage3-renderer"}
# For each method, the stages between its first and its last, and the losses of its last.
ABLATIONS = {
    "synthetic-only": (set(), SUPERVISED),
    "shoerinsics": (BOTH, SUPERVISED | ADVERSARIAL | FROM_PHOTOS | {"reconstruction"}),
    "labelled": (set(), SUPERVISED | FROM_PHOTOS),
    "without-labels": (BOTH, SUPERVISED | ADVERSARIAL | {"reconstruction", "pseudo-albedo"}),
    "without-colourways": (BOTH, SUPERVISED | ADVERSARIAL | FROM_PHOTOS | {"reconstruction"}),
    "without-discriminator": (BOTH, SUPERVISED | FROM_PHOTOS | {"reconstruction"}),
    "without-translator": (RENDERING, SUPERVISED | ADVERSARIAL | FROM_PHOTOS | {"reconstruction"}),
    "without-renderer": (TRANSLATING, SUPERVISED | ADVERSARIAL | FROM_PHOTOS),
    "rin": (RENDERING, SUPERVISED | {"reconstruction"}),
    "adda": (set(), ADVERSARIAL),
    "udab": (set(), SUPERVISED | ADVERSARIAL),
    "cycada": (TRANSLATING, SUPERVISED | ADVERSARIAL),
    "depth-only": (set(), {"depth"}),
    "whole-images": (set(), SUPERVISED),
}


@dataclass
class Trained:
    weights: Path
    tasks: dict  # by the name of each stage's folder, in order

    @property
    def last_task(self):
        return [*self.tasks.values()][-1]

    def last_losses(self):
        """Of one more batch, the same for every method, with no update in between."""
        with torch.no_grad():
            turns = self.last_task.losses(np.random.default_rng(0), 0)
            return {name: float(loss) for _, losses in turns for name, loss in losses.items()}


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    """Every method after two steps a stage."""
    run = Run(tmp_path_factory.mktemp("runs"), TINY, [data / "renders"], [data / "real"])
    results, tasks = {}, {}

    def noting(task, folder, *settings):
        tasks[folder.name] = task
        loop.fit(task, folder, *settings)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shoerinsics, "fit", noting)
        patch.setattr(patches, "KEPT", 1)  # Each example takes longer to make than a step.
        for name in METHODS:
            tasks.clear()
            results[name] = Trained(run.train(name), dict(tasks))
    return results


@pytest.mark.parametrize("name", METHODS)
def test_each_method_has_its_own_stages_and_losses(trained, name):
    stages_between, losses = ABLATIONS[name]
    assert set([*trained[name].tasks][1:-1]) == stages_between
    assert set(trained[name].last_losses()) == losses


def test_the_full_method_logs_its_losses_and_gives_usable_weights(trained):
    weights = trained["shoerinsics"].weights
    assert np.isfinite(Predictor(weights)(read_image(PHOTOS[0])).depth).all()
    log = EventAccumulator(str(weights.parent / "stage4-shoerinsics")).Reload().Tags()
    assert {name.split("/")[1] for name in log["scalars"]} == ABLATIONS["shoerinsics"][1]
    assert log["images"] == ["samples"]


@pytest.mark.parametrize(("name", "restyled"), [("cycada", True), ("without-translator", False)])
def test_only_with_a_translator_does_the_decomposer_see_restyled_renders(trained, name, restyled):
    task, seen = trained[name].last_task, []
    with task.decomposer.register_forward_pre_hook(lambda _, given: seen.append(given[0])):
        trained[name].last_losses()
    renders = task.synthetic.draw(np.random.default_rng(0), 0).photo
    assert torch.equal(seen[0][: len(renders), :3], renders) != restyled


def changed_parts(before, after):
    """The decomposer's parts whose weights differ."""
    pairs = zip(before.named_parameters(), after.parameters(), strict=True)
    return {name.split(".")[0] for (name, old), new in pairs if not torch.equal(old, new)}


def test_adda_moves_only_the_encoder_where_the_full_method_moves_every_part(trained):
    start, adda, full = (
        trained[name].last_task.decomposer for name in ("synthetic-only", "adda", "shoerinsics")
    )
    assert changed_parts(start, adda) == {"encoder"}
    assert changed_parts(start, full) == {"encoder", "decoders", "heads", "light"}


def test_udab_aligns_by_reversing_the_discriminators_own_loss(trained):
    udab, cycada = trained["udab"].last_losses(), trained["cycada"].last_losses()
    assert udab["alignment"] == pytest.approx(-udab["domain"])
    assert cycada["alignment"] > 0


@pytest.mark.parametrize(("name", "integrated"), [("rin", True), ("shoerinsics", False)])
def test_only_rin_takes_its_depth_from_its_normals(trained, name, integrated):
    view = sole_view(read_image(PHOTOS[0])[:64, :64], np.ones((64, 64), bool))
    maps = Predictor(trained[name].weights).run(view)
    from_normals = depth_from_normals(to_batch([maps["normal"]]), to_batch([view[..., 3]]))
    assert np.allclose(maps["depth"], to_image(from_normals[0]), atol=1e-4) == integrated


def test_whole_images_take_the_place_of_patches(trained):
    sizes = [trained[name].last_task.pictures[0].shape[2:] for name in ("whole-images", "rin")]
    assert sizes == [(FRAME_HEIGHT, FRAME_WIDTH), (TINY.patch_px, TINY.patch_px)]


def test_the_supervised_loss_has_the_papers_weights(trained):
    truth = trained["rin"].last_task.synthetic.draw(np.random.default_rng(0), 0)
    truth = replace(truth, soles=[replace(sole, has_albedo=True) for sole in truth.soles])
    guess = Intrinsics(
        truth.depth + 0.1, truth.albedo + 0.2, truth.normal - 0.3, torch.zeros(2, 17)
    )
    losses = of_relief(guess, truth, stages.FINE_DEPTH_WEIGHT) | of_render(guess, truth)
    assert {name: float(loss) for name, loss in losses.items()} == pytest.approx(
        {"depth": 2 * 0.1, "albedo": 0.2, "normal": 0.3, "light": 0.1 * np.log(17)}, abs=1e-5
    )


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [("pad", [1], [0]), ("hollow", [0], [1]), ("tread", [0.5], [0, 1]), ("unknown", [0, 1], [])],
)
def test_a_label_punishes_only_what_contradicts_it(trained, kind, right, wrong):
    batch = trained["rin"].last_task.real.draw(np.random.default_rng(0), 0)
    labels = shares_of(np.full((TINY.patch_px,) * 2, GREYS[kind] / 255))
    batch = replace(batch, labels=to_batch([labels] * len(batch)))

    def loss(share_printed):
        prints = (torch.arange(TINY.patch_px) % 4 < 4 * share_printed).expand_as(batch.depth)
        guess = Intrinsics(0.6 * ~prints, None, None, None, contact=20 * prints - 10.0)
        return float(sum(of_relief(guess, batch, 1).values()))

    assert all(loss(share) < 0.001 for share in right)
    assert all(loss(share) > 0.3 for share in wrong)


@pytest.mark.parametrize(("gain", "loss"), [(1, 0), (0.5, 0), (0, 1), (-1, 2)])
def test_relief_is_judged_by_its_pattern_and_not_by_its_depth(trained, gain, loss):
    batch = trained["rin"].last_task.synthetic.draw(np.random.default_rng(0), 0)
    ribs = (torch.arange(TINY.patch_px) % 12 < 6).expand_as(batch.depth).float() - 0.5
    batch = replace(batch, depth=0.5 + ribs)
    guess = Intrinsics(0.5 + gain * ribs, None, None, None, contact=ribs)
    assert float(of_relief(guess, batch, 1)["relief"]) == pytest.approx(loss, abs=0.02)


def test_colourways_are_laid_on_each_other_and_must_give_one_tread(data, tmp_path, monkeypatch):
    monkeypatch.setattr(patches, "KEPT", 1)
    one_design, stranger = [SOLES / "sole_01.jpg", SOLES / "sole_03.jpg"], PHOTOS[-1]
    (library := Library(tmp_path / "lib")).add([*one_design, stranger])
    library.group(*(photo.name for photo in one_design))
    for folder, photos in ("real", one_design), ("other", [stranger]):
        assert not any(
            e for _, e in prepare_photos(photos, tmp_path / folder, Predictor(), Truth({}, {}))
        )
    assert add_colourways(tmp_path / "other", library) == 0
    assert add_colourways(tmp_path / "real", library) == 2

    def logged(method):
        run = Run(tmp_path / "run", TINY, [data / "renders"], [tmp_path / "real"])
        folder = run.train(method).parent / f"stage4-{method}"
        return EventAccumulator(str(folder)).Reload().Tags()["scalars"]

    assert "decomposer/colourways" in logged("labelled")
    assert "decomposer/colourways" not in logged("udab")


@pytest.mark.parametrize(
    ("kind", "chances"),
    [("pad", [0.5, 1]), ("hollow", [0, 0.5]), ("tread", [0, 1]), ("unknown", [0, 1])],
)
def test_a_guess_fills_a_labels_gaps_and_has_half_the_say_elsewhere(kind, chances):
    shares = shares_of(np.full((1, 2), GREYS[kind] / 255))
    pad, tread, hollow = with_guess(shares, np.array([[0.0, 1.0]]))[0].T
    assert (pad.tolist(), (1 - hollow).tolist(), tread.any()) == (chances, chances, False)


def test_a_photo_with_no_truth_is_given_its_teachers_mean(tmp_path):
    other = tmp_path / "untrained.safetensors"
    save_network(new_decomposer(PRESETS["small"]), other)
    [(_, error)] = prepare_photos(PHOTOS[:1], tmp_path, Predictor(), Truth({}, {}))
    assert error is None
    examples = Examples(real_folders([tmp_path]), seed=(0,))
    assert not examples(0).has_depth

    def guessed(*teachers):
        add_consensus(tmp_path, teachers)
        return read_image(tmp_path / "guessed-depth" / label_name(PHOTOS[0]), grey=True)

    apart = guessed(DECOMPOSER), guessed(other)
    assert guessed(DECOMPOSER, other) == pytest.approx(np.mean(apart, 0), abs=0.01)
    taught = Examples(real_folders([tmp_path]), seed=(0,))(0)
    pads = taught.maps[..., CHANNELS["view"]][taught.mask]
    assert taught.has_depth
    assert np.mean(pads > 100) > 0.1


@pytest.mark.parametrize(("back", "cycle"), [(-0.1, 0), (0, 10 * 2 * 0.1)])
def test_the_cycle_loss_is_what_the_two_translators_fail_to_undo(trained, monkeypatch, back, cycle):
    task = trained["cycada"].tasks["stage2-translators"]
    monkeypatch.setattr(task.to_real, "forward", lambda photo, mask: photo + 0.1)
    monkeypatch.setattr(task.to_synthetic, "forward", lambda photo, mask: photo + back)
    _, losses = next(task.losses(np.random.default_rng(0), 0))
    assert float(losses["cycle"]) == pytest.approx(cycle, abs=1e-4)


def test_the_papers_preset_is_the_authors_network():
    network = new_decomposer(PRESETS["paper"])
    assert isinstance(network, AuthorsDecomposer)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(14e6, rel=0.02)


def test_a_label_is_found_by_its_photos_hash_and_stood_up_with_it(data):
    [label] = (data / "real/print").iterdir()
    greys = read_image(label, grey=True)
    assert np.array_equal(np.float32(label_of(shares_of(greys))), greys)
    inside = read_image(data / "real/mask" / label.name, grey=True) > 0.5
    assert 0.2 < np.mean(greys[inside] == 0) < 0.8


def test_the_shipped_kind_of_network_takes_every_stage_and_resumes_exactly(
    data, tmp_path, monkeypatch
):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(patches, "KEPT", 1)
    preset = replace(PRESETS["standard"], steps=(1, 1, 1, 2), batch=2, patch_px=64)
    whole = Run(tmp_path / "whole", preset, [data / "renders"], [data / "real"])

    def interrupting(stage):
        def progress(done, total):
            if done < total:
                raise KeyboardInterrupt

        return progress

    broken = replace(whole, out=tmp_path / "broken")
    with pytest.raises(KeyboardInterrupt):
        replace(broken, progress=interrupting).train("shoerinsics")
    assert broken.train("shoerinsics").read_bytes() == whole.train("shoerinsics").read_bytes()


def test_the_outline_trains(data, tmp_path):
    weights = train_outline(tmp_path, [data / "renders"], PHOTOS[:2], DECOYS[:2], steps=2)
    assert all(tensor.isfinite().all() for tensor in safetensors.torch.load_file(weights).values())


@pytest.mark.skipif(sys.platform != "linux", reason="torchrun is for clusters, which run Linux")
def test_two_processes_train_one_model_on_both_their_batches(data, tmp_path):
    launch = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d"
    launch += " --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
    train = "-m treadbase train shoerinsics --method synthetic-only --preset small --steps 3"
    folders = "--synthetic", data / "renders", "--out", tmp_path / "two"
    subprocess.run([sys.executable, *launch.split(), *train.split(), *folders], check=True)
    preset = replace(PRESETS["small"], steps=(3,) * 4)
    one = Run(tmp_path / "one", preset, [data / "renders"]).train("synthetic-only")
    alone, together = (
        safetensors.torch.load_file(p)["heads.depth.weight"].float()
        for p in (one, tmp_path / "two" / one.name)
    )
    assert 0 < (alone - together).abs().max() < 0.02
