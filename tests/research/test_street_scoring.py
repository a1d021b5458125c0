"""The measures of albedo, both methods' scores, and the supplement's tables."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from conftest import DATA, needs_data

from treadbase.formats.images import read_image
from treadbase.research.evaluation.streets.albedo import measures
from treadbase.research.evaluation.streets.fidelity import (
    grain_kept,
    scale_invariant_error,
    similarity,
)
from treadbase.research.evaluation.streets.judgements import (
    darker,
    read_judgements,
    sample_pairs,
)
from treadbase.research.synthesis.streets import render_streets
from treadbase.research.training import iid_li
from treadbase.scenes.iidli.settings import STREET_PRESETS, Densifier
from treadbase.shipped import IID_LI

KITTI = DATA / "lidar/kitti"


def test_picture_measures_ignore_brightness_and_see_flatness():
    truth = np.float32(0.2 * np.exp(np.random.default_rng(0).normal(0, 0.04, (40, 40, 3))))
    flat = np.full_like(truth, 0.5)
    assert scale_invariant_error(truth * 3, truth) == pytest.approx(0, abs=1e-6)
    assert scale_invariant_error(flat, truth) == pytest.approx(truth.std(), rel=1e-3)
    assert similarity(flat, truth) < 0.95 < 0.9999 < similarity(truth * 3, truth)
    kept = [grain_kept(albedo, truth) for albedo in (flat, np.sqrt(truth), truth * 3)]
    assert kept == pytest.approx([0, 0.5, 1], abs=0.01)


def test_measures_by_hand():
    found = measures(np.array([*"AABE"]), np.array([*"AEBE"]), np.array([1, 1, 1, 2]))
    assert found == pytest.approx(
        {"whdr": 0.2, "precision": 8 / 9, "recall": 5 / 6, "f_score": (2 / 3 + 1 + 0.8) / 3}
    )


def test_three_judgement_formats_say_the_same(tmp_path):
    points = [
        {"id": 1, "x": 0.8, "y": 0.1, "opaque": True},
        {"id": 2, "x": 0.1, "y": 0.8, "opaque": True},
    ]
    pair = {"point1": 1, "point2": 2, "darker": "1", "darker_score": 0.5}
    files = {
        "ours.csv": "frame,ax,ay,bx,by,darker,weight\nf,8,1,1,8,A,0.5",
        "ntt.csv": "FileName,Ax,Ay,Bx,By,darker,weight\nf.png,1,8,8,1,A,0.5",
        "f.json": json.dumps({"intrinsic_points": points, "intrinsic_comparisons": [pair]}),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        [judged] = read_judgements(tmp_path / name)
        assert (judged.frame, judged.weight, judged.darker) == (
            "f",
            0.5,
            darker(np.indices((10, 10))[0] + 1.0, judged),
        )


def test_sampled_points_keep_their_distance():
    pairs = np.array(
        sample_pairs(np.random.default_rng(0), np.full((60, 80, 3), 0.5, np.float32), 0.07)
    )
    assert np.linalg.norm(pairs[:, 0] - pairs[:, 1], axis=1).min() >= 7


@pytest.fixture(scope="module")
def streets(tmp_path_factory):
    render_streets(folder := tmp_path_factory.mktemp("streets"), 4, seed=9)
    return folder


def test_the_supplements_tables_and_figures_are_written(run, streets, tmp_path, monkeypatch):
    trained = {}

    def train(out, name, method, preset, sources, examples, seed, progress):
        assert "9-00000" not in [frame.photo.stem for frame in sources[0]]
        trained[name] = method, seed
        return IID_LI

    monkeypatch.setattr(iid_li, "train_streets", train)
    quick = replace(STREET_PRESETS["small"], densifier=Densifier(steps=1, pooled=True))
    monkeypatch.setitem(STREET_PRESETS, "small", quick)
    pairs = "".join(f"9-00000,9,9,90,90,{verdict}\n" for verdict in "ABE")
    (tmp_path / "j.csv").write_text(f"frame,ax,ay,bx,by,darker\n{pairs}")
    options = "--judgements=j.csv", f"--examples={streets}", "--seeds=2", "--out=o", "--json"
    rows = run("scene", "tables", streets, *options).lines
    assert [*Counter(row["table"] for row in rows).values()] == [6, 5, 5, 5]
    # Five methods with two seeds, and the four weights of each sweep that are not among them.
    assert len(set(trained.values())) == 18
    assert "without-lid" in (tmp_path / "o/table-3.csv").read_text("utf-8-sig")
    assert all(read_image(tmp_path / f"o/figure-{n}.png").std() > 0.1 for n in (4, 5))


def scores(run, *arguments):
    """Each albedo's figures on all pairs."""
    lines = run("scene", "evaluate", *arguments, "--json").lines
    return {
        line["albedo"]: {name: value[0] for name, value in line.items()}
        for line in lines
        if line["pairs"] == "all"
    }


def test_the_default_is_well_ahead_of_the_photo_on_new_streets(run, streets):
    run("scene", "sample", streets, "--out", "j.csv")
    found = scores(run, streets, "j.csv")
    ours, photo = found["shade"], found["the photo"]
    assert ours["whdr"] < 0.7 * photo["whdr"]
    assert ours["si_rmse"] < 0.7 * photo["si_rmse"]
    assert ours["ssim"] > photo["ssim"]

    run("scene", "decompose", streets, "--out", "saved")
    saved = scores(run, streets, "j.csv", "--albedos", "saved")["saved"]
    assert saved["si_rmse"] == pytest.approx(ours["si_rmse"], abs=0.002)


def test_the_shipped_model_beats_a_constant_on_new_streets(run, streets):
    run("scene", "sample", streets, "--out", "j.csv")
    found = scores(run, streets, "j.csv", "--method", "iid-li")
    assert found["iid-li"]["whdr"] < 0.7 * found["constant"]["whdr"]


@needs_data
@pytest.mark.parametrize(("method", "most"), [("shade", 0.16), ("iid-li", 0.24)])
def test_each_method_gets_real_pairs_right_and_keeps_the_grain(run, method, most):
    found = scores(run, KITTI, KITTI / "judgements.csv", "--method", method)[method]
    assert found["whdr"] <= most
    assert found["grain"] >= 0.6
