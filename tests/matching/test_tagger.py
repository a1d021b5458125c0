"""Tags for toe, middle and heel."""

import numpy as np
import pytest
import torch

from treadbase import Library
from treadbase.formats.images import write_image
from treadbase.library import upkeep
from treadbase.library.records import Drawn
from treadbase.matching import tagger
from treadbase.matching.tags import TAGS, WORDS
from treadbase.networks.weights import load_network
from treadbase.research.synthesis import motifs
from treadbase.research.synthesis.fields import LENGTH_MM, X, Y
from treadbase.research.synthesis.patterns import stripes
from treadbase.research.training.tagger import fit, train_tagger

# Drawn here, and not by the generator that the tagger learned from.
ZIGZAG = stripes(Y + np.abs(X % 24 - 12), 7, 0.5) > 0
BARS = Y % 7 < 4
RINGS = np.hypot(X, Y - 50) % 7 < 4
BLOCKS = (X % 18 < 14) & (Y % 18 < 14)
SOLE = (X / 52) ** 4 + (2 * Y / LENGTH_MM - 1) ** 4 < 1


def printed(toe, middle, heel):
    ink = np.select([Y < LENGTH_MM / 3, Y < 2 * LENGTH_MM / 3], [toe, middle], heel)
    return 1 - np.float32(ink & SOLE)


def test_each_zone_gets_its_own_word_and_designs_are_found_by_them(run, tmp_path):
    write_image(tmp_path / "a.png", printed(ZIGZAG, BLOCKS, BARS))
    write_image(tmp_path / "b.png", printed(RINGS, BARS, ZIGZAG))
    run("add", "lib", "a.png", "b.png", "--prints")
    for id in 1, 2:  # No real print is so regular, so the finder is not asked to find them.
        upkeep.redraw(Library("lib").store, id, Drawn([(0, 0), (351, 0), (351, 735), (0, 735)]))
    first, second = (line["patterns"] for line in run("list", "lib", "--json").lines)
    assert first == {"toe": ["zigzag"], "middle": ["block"], "heel": ["bar"]}
    assert ("rings" in second["toe"], second["heel"]) == (True, ["zigzag"])
    [found] = run("list", "lib", "--pattern", "heel:zigzag bar", "--json").lines
    assert found["file"] == "b.png"

    (tmp_path / "labels.csv").write_text("file,toe,middle,heel\na.png,zigzag star,block,wave\n")
    total = run("evaluate", "tags", "lib", "labels.csv", "--json").lines[-1]
    assert (total["precision"], total["recall"]) == (pytest.approx(2 / 3, abs=0.01), 0.5)


def test_the_generator_knows_every_word():
    assert {*motifs.MOTIFS, "text"} == set(WORDS)


def test_training_writes_a_tagger_that_runs(tmp_path):
    trained = load_network(train_tagger(tmp_path, treads=2, steps=5), tagger.Tagger)
    cells = tagger.cells_of(tagger.backbone_maps(printed(BARS, BARS, BARS)))
    chances = tagger.tag_chances(cells, trained)
    assert (chances.shape, ((chances >= 0) & (chances < 1)).all()) == ((len(TAGS),), True)


def test_fitting_learns_words_that_the_features_hold():
    cells = torch.randn(5000, tagger.CHANNELS, generator=torch.Generator().manual_seed(0)) * 3 + 7
    shown = cells[:, : len(WORDS)] > 7
    fitted = fit(cells[:4000], shown[:4000].float(), steps=60, seed=0)
    assert ((fitted(cells[4000:]) > 0) == shown[4000:]).float().mean() > 0.7
