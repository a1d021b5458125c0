"""Floors on how well degraded, generated marks find their treads among 140 generated ones.

They guard the matcher where the research data is absent. Each floor is a little under what the
matcher reaches: of 24, 14 first and 15 within five, and a mean score of 4.1.
"""

from dataclasses import replace

import numpy as np
import pytest
from generated import floor

from treadbase import Mark, Recipe, geometry
from treadbase.matching import cascade
from treadbase.matching.gallery import Gallery
from treadbase.matching.matcher import Matcher
from treadbase.matching.ranking import Ranking
from treadbase.research.synthesis.marks import simulate_mark
from treadbase.research.synthesis.moulded import moulded_sole

REFERENCES, MARKS = 140, 24
PX_PER_CM = 720 / 29.3
MATCHER = Matcher()


@pytest.fixture(scope="module")
def prints():
    soles = (moulded_sole(np.random.default_rng([11, n])) for n in range(REFERENCES))
    return [np.float32(~sole.contact) for sole in soles]


@pytest.fixture(scope="module")
def gallery(prints):
    return Gallery.of([MATCHER.describe(clean)[0] for clean in prints])


def degraded(prints, number):
    """A faint piece of a print, a little off in size. Odd ones lie at any angle."""
    rng = np.random.default_rng([12, number])
    whole = simulate_mark(rng, prints[number], rng.uniform(0.1, 0.5))
    top, upright = rng.integers(30, 480), number % 2 == 0
    piece = whole[top : top + 220, 70:-70]
    piece = 1 - piece if rng.random() < 0.5 else piece
    zoom, foot = rng.uniform(0.92, 1.08), rng.choice([-1, 1])
    degrees = rng.uniform(-12, 12) if upright else rng.uniform(0, 360)
    move = geometry.rotation(degrees) @ geometry.scaling(foot * zoom, zoom)
    matrix = geometry.centred(move, piece.shape, (330, 330))
    pixels = geometry.warp(piece, matrix, (330, 330), None) + 2 * (floor((330, 330), number) - 0.6)
    mask = geometry.warp(np.ones_like(piece), matrix, pixels.shape) > 0.5
    return Mark(np.float32(pixels), Recipe().given(PX_PER_CM, upright=upright), mask=mask)


def rank_of(number, scores):
    return 1 + int((scores > scores[number]).sum())


@pytest.fixture(scope="module")
def scores(prints, gallery):
    return [Ranking(MATCHER, gallery, [degraded(prints, n)]).scores for n in range(MARKS)]


def test_degraded_marks_find_their_treads(scores):
    ranks = np.array([rank_of(number, found) for number, found in enumerate(scores)])
    own = np.mean([found[number] for number, found in enumerate(scores)])
    assert (ranks == 1).sum() >= 12
    assert (ranks <= 5).sum() >= 13
    assert own > 3.8


def test_unrelated_treads_score_like_a_standard_normal(scores):
    unrelated = np.concatenate([found[MARKS:] for found in scores])
    assert np.median(unrelated) == pytest.approx(0, abs=0.15)
    assert unrelated.std() == pytest.approx(1, abs=0.2)


def test_pruning_a_large_library_keeps_the_clear_winners(prints, gallery, scores, monkeypatch):
    for name, fewest in ("AFTER_TEXTURE", 60), ("AFTER_SKETCH", 15), ("AFTER_USUAL_SIZE", 5):
        monkeypatch.setattr(cascade, name, cascade.Sieve(fewest, 0))
    monkeypatch.setattr("treadbase.matching.ranking.SHORTEST_LIST", 8)
    scanned = []

    def spy(scan, slots):
        scanned.append(len(slots))
        return scan(gallery.index, slots)

    # The true treads come last here, and so are not in the sample that every pass keeps.
    reversed_gallery = replace(gallery, slots=gallery.slots[::-1], remote=spy)
    at_any_angle = range(1, MARKS, 2)
    clear = [n for n in at_any_angle if rank_of(n, scores[n]) == 1 and scores[n][n] > 5]
    assert len(clear) >= 3
    for number in clear:
        pruned = Ranking(MATCHER, reversed_gallery, [degraded(prints, number)]).scores[::-1]
        assert rank_of(number, pruned) == 1
    for_texture, sketched, coarsely, zoomed = scanned[:4]
    assert REFERENCES == for_texture > sketched > coarsely > zoomed
