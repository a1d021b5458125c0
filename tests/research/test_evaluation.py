import json
import shutil
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

import generated
import numpy as np
import pytest
from conftest import DATA, DECOYS, SOLES, needs_data

from treadbase import Library, geometry
from treadbase.formats.images import read_image, write_image
from treadbase.research.evaluation.fid300 import Question, folds_of
from treadbase.research.evaluation.pairs import align_print
from treadbase.research.evaluation.prints import score_print
from treadbase.research.evaluation.retrieval import Answer, summary
from treadbase.research.synthesis.marks import simulate_mark
from treadbase.research.synthesis.moulded import moulded_sole
from treadbase.shipped import FINDER, SAMPLES


def test_true_depth_scores_in_full():
    sole = moulded_sole(np.random.default_rng(1))
    best, _, printed, correlation = astuple(
        score_print(sole.depth, sole.contact, sole.contact, sole.mask)
    )
    assert best > 90
    assert (printed, correlation) == pytest.approx((100, 1))


@needs_data
def test_scores_agree_with_the_independent_scorer(run):
    scorer = [sys.executable, DATA.parent / "yardsticks/score_prints.py", DATA / "pairs"]
    theirs = json.loads(subprocess.run(scorer, capture_output=True, check=True).stdout)
    ours = run("evaluate", "prints", DATA / "pairs", "--darkness", "--json").lines[-1]
    for name in ("best_threshold_iou", "print_iou"):
        assert ours[name] == pytest.approx(theirs[name], abs=0.5)


def test_a_spline_through_point_pairs_undoes_a_warp():
    printed = read_image(DECOYS[0], grey=True)
    matrix = geometry.centred(
        geometry.rotation(20) @ geometry.scaling(-1, 1.1), printed.shape, (900, 700)
    )
    points = np.random.default_rng(0).uniform(50, 300, (6, 2))
    aligned = align_print(
        geometry.warp(printed, matrix, (900, 700), 1),
        np.c_[points, geometry.transform(matrix, points)],
        printed.shape,
    )
    assert ((aligned > 0.5) == (printed > 0.5)).mean() > 0.99


def test_a_made_pair_is_scored_by_shoe_and_category(run, tmp_path):
    run("predict", SOLES / "sole_01.jpg", "--out", ".")
    rows = [
        f"sole_01_print.png,{x},{y},{x},{y}" for x, y in ((0, 0), (300, 0), (0, 600), (300, 600))
    ]
    (tmp_path / "points.csv").write_text(
        "\n".join(["print,photo x,photo y,print x,print y", *rows])
    )
    (tmp_path / "kinds.csv").write_text("shoe,category\nsole,formal\n")
    assert run("evaluate", "pair", SOLES / "sole_01.jpg", "points.csv", "--out", "pairs").code == 0
    lines = run("evaluate", "prints", "pairs", "--categories", "kinds.csv", "--json").lines
    assert [line["shoe"] for line in lines] == ["sole", "category formal", "all shoes"]
    assert lines[-1]["print_iou"] > 99


def test_ranks_are_summed_up_with_wilson_intervals():
    rows = summary([Answer(rank, False, False) for rank in (1, 12, 13, 200)], 1175)
    assert [(row["measure"], row["per_cent"]) for row in rows[:3]] == [
        ("rank 1", 25),
        ("top 1% (rank 12)", 50),
        ("top 5% (rank 59)", 75),
    ]
    assert (rows[1]["low"], rows[1]["high"]) == (15.0, 85.0)


@pytest.fixture
def fid300(tmp_path):
    (tmp_path / "fid/references").mkdir(parents=True)
    for number in range(1, 5):
        write_image(
            tmp_path / f"fid/references/{number:05d}.png",
            np.float32(~moulded_sole(np.random.default_rng([5, number])).contact)[8:-8, 16:-16],
        )
    clean = geometry.warp(
        read_image(tmp_path / "fid/references/00001.png", grey=True),
        geometry.scaling(586 / 720),
        (586, 260),
    )
    write_image(
        tmp_path / "fid/tracks_cropped/00007.jpg",
        simulate_mark(np.random.default_rng(0), clean, 0.9),
    )
    (tmp_path / "fid/label_table.csv").write_text("7,1\n")
    return tmp_path / "fid"


def test_retrieval_is_measured_and_plotted(run, fid300, tmp_path):
    assert run("evaluate", "retrieval", fid300, "--scramble", "--json").lines[0]["per_cent"] == 100
    assert read_image(tmp_path / "cmc.png").std() > 0


def test_finding_and_the_verdict_are_fitted_and_cross_validated(run, fid300, tmp_path):
    labels, boxes = [], ["mark,x1,y1,x2,y2,x3,y3,x4,y4"]
    for number in range(4):
        clean, name = generated.SOLES[number], f"{number:05d}.jpg"
        scene = generated.marked(generated.floor((640, 440), number), clean, (150, 320))[0]
        scene = generated.ruler_on(scene, (380, 320), 90, 20, "metric", seed=1)
        write_image(fid300 / "tracks_original" / name, scene)
        write_image(fid300 / "tracks_cropped" / name, scene[20:620, 30:270])
        write_image(fid300 / f"references/{number + 1:05d}.png", clean[6:-6, 13:-13])
        labels.append(f"{number},{number + 1}")
        boxes.append(f"{name},40,25,260,25,260,615,40,615")
    (fid300 / "label_table.csv").write_text("\n".join(labels))
    (fid300 / "mark_boxes.csv").write_text("\n".join(boxes))

    assert "train finder" in run("evaluate", "finding", fid300, "--folds", "run").err
    assert (
        run("train", "verdict", fid300, "--folds", 2, "--library", "lib", "--out", "run").code == 0
    )
    for fold in range(2):
        shutil.copy(FINDER, tmp_path / f"run/finder-without-{fold}.safetensors")
    options = "--folds", "run", "--limit", 2, "--json"
    finding = run("evaluate", "finding", fid300, *options).lines
    assert [line["per_cent"] for line in finding] == [100, 0, 0, 100]
    ranks = run("evaluate", "retrieval", fid300, "--raw", "--library", "lib", *options).lines
    assert (ranks[0]["per_cent"], ranks[-1]["per_cent"]) == (100, 0)


def test_folds_keep_a_design_and_its_twins_together():
    a, b, c, d = map(Path, "abcd")
    twins = [Question(a, a, frozenset([b])), Question(b, b, frozenset([a]))]
    assert folds_of([*twins, Question(c, c), Question(d, d)], 2) == [0, 0, 1, 1]


def test_the_benchmark_hides_the_references_among_fillers(run, fid300):
    [row] = run(
        "benchmark", "search", fid300, "--size", 100, "--generated", 2, "--ranked", 1, "--json"
    ).lines
    assert (row["references"], row["within_12_per_cent"]) == (100, 100)
    assert all(row[f"{kind}_ratio"] > 0 for kind in ("upright", "any_angle", "batch"))


@pytest.mark.slow
def test_each_task_is_timed_through_each_of_its_interfaces(run, tmp_path):
    Library(tmp_path / "lib").add(sorted(SAMPLES.glob("decoys/*.png"))[:2], prints=True)
    (tmp_path / "marks").mkdir()
    shutil.copy(SAMPLES / "mark.jpg", tmp_path / "marks")
    ran = run("benchmark", "interfaces", "lib", "marks", SAMPLES / "soles", "--count", 1, "--json")
    assert [row["task"] for row in ran.lines] == ["find", "search", "add", "predict"]
    assert all(row["command_ratio"] > 0 for row in ran.lines)
    assert [bool(row["http_ratio"]) for row in ran.lines] == [True, True, True, False]


def test_a_table_that_names_a_missing_picture_is_refused(run, fid300):
    shutil.rmtree(fid300 / "tracks_cropped")
    assert "mark 7" in run("evaluate", "retrieval", fid300).err


def test_a_list_of_exclusions_that_would_exclude_nothing_is_refused(run, fid300, tmp_path):
    (tmp_path / "held-out.txt").write_text("elsewhere/00001.png\n")
    ran = run("benchmark", "search", fid300, "--exclude", "held-out.txt")
    assert (ran.code, "none of its files" in ran.err) == (2, True)


@pytest.fixture
def ribbed(tmp_path):
    """A folder of one sole whose dark stripes are its ribs, so that darkness gets it all wrong."""
    sole = moulded_sole(np.random.default_rng(1))
    ribs = sole.mask & (np.indices(sole.mask.shape)[0] // 10 % 2 == 0)
    pictures = {"image": np.where(sole.mask, 0.6 - 0.4 * ribs, 1), "mask": sole.mask}
    for name, picture in (pictures | {"print": ~ribs, "depth": 0.003 * ~ribs}).items():
        write_image(tmp_path / "ribbed" / name / "one.png", picture, bits=16)
    return tmp_path / "ribbed"


def test_depth_maps_alone_are_scored_and_a_missing_one_is_named(run, ribbed):
    [_, mean] = run("evaluate", "prints", ribbed, "--predictions", ribbed / "depth", "--json").lines
    assert mean["best_threshold_iou"] > 95
    assert "one_depth.png" in run("evaluate", "prints", ribbed, "--predictions", "nowhere").err


def test_darkness_fails_all_three_tests_where_the_pads_are_dark(run, ribbed, tmp_path):
    rows = "photo,x,y,px_per_mm,label\none.png,176,205,0.5,pad\none.png,176,215,0.5,hollow\n"
    (tmp_path / "points.csv").write_text(rows)
    tests = "--pairs", ribbed, "--scans", ribbed, "--points", "points.csv"
    dark, shipped = run(
        "evaluate", "decomposers", *tests, "--photos", ribbed / "image", "--json"
    ).lines
    assert (dark["pads_right"], dark["hollows_right"]) == (0, 0)
    assert max(dark["print_correlation"], dark["relief_correlation"]) < -0.8
    assert shipped.keys() == dark.keys()


def test_the_papers_tables_have_a_row_for_each_model(run, ribbed, tmp_path):
    (tmp_path / "kinds.csv").write_text("shoe,category\none,formal\n")
    rows = run(
        "evaluate", "shoerinsics", ribbed, ribbed, "--categories", "kinds.csv", "--json"
    ).lines
    assert [(row["table"][:7], row["method"], "formal" in row) for row in rows] == [
        ("Table 2", "darkness", True),
        ("Table 2", "Treadbase", True),
        ("Table 3", "darkness", False),
        ("Table 3", "Treadbase", False),
    ]
