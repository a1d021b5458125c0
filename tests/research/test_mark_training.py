"""Training the networks that read a scene photo: the finder and the ruler."""

import cv2
import numpy as np
import pytest
import torch
from conftest import DECOYS, SOLES

from treadbase.marks.ruler_net import RulerNet
from treadbase.networks.runtime import fast_precision
from treadbase.networks.weights import load_network
from treadbase.research.synthesis.scene_photos import lab_scan
from treadbase.research.training import finder
from treadbase.research.training.mark_sources import MarkSources
from treadbase.research.training.ruler import RulerTask, train_ruler
from treadbase.shipped import RULER


@pytest.fixture(scope="module")
def sources():
    return MarkSources(DECOYS[:2], sorted(SOLES.glob("*.jpg"))[:1])


def first_loss(task, network):
    task.network = network
    with torch.no_grad():
        [(_, losses)] = task.losses(np.random.default_rng(0), 0)
    return float(sum(losses.values()))


def test_the_shipped_ruler_network_knows_its_lessons_and_a_new_one_does_not(sources, tmp_path):
    fresh = load_network(train_ruler(tmp_path, sources, steps=1), RulerNet)
    task = RulerTask(sources, seed=9)
    assert first_loss(task, load_network(RULER, RulerNet)) < first_loss(task, fresh) / 2


def test_a_finder_learns_nothing_from_the_fold_that_it_leaves_out(sources, monkeypatch):
    box = np.array([[50, 10], [300, 10], [300, 700], [50, 700]], float)
    monkeypatch.setattr(finder, "SHARES", {"real": 1})
    task = finder.FinderTask(sources, [finder.BoxedPhoto(DECOYS[0], box, fold=1)], 2, seed=0)
    with fast_precision():
        learners = [name for name, _ in task.losses(np.random.default_rng(0), 0)]
    assert learners == ["finder", "finder-without-0"]


def test_a_generated_scenes_truth_lies_on_its_marks(sources):
    for seed in range(4):
        scan = lab_scan(np.random.default_rng(seed), (288, 384), sources.print)
        length_px = max(cv2.minAreaRect(cv2.findNonZero(np.uint8(scan.marked > 0.5)))[1])
        assert length_px / scan.px_per_cm == pytest.approx(29, rel=0.2)
