"""The shipped decomposer on the soles that shops sell. These need the research data."""

from statistics import fmean

import numpy as np
import pytest
from conftest import DATA, needs_data
from scipy import ndimage

from treadbase import Predictor
from treadbase.research.evaluation import guessers, levels

HEEL = np.s_[-160:]
pytestmark = needs_data


@pytest.mark.parametrize("number", [1221, 1380, 1386])
def test_pale_foam_between_pads_does_not_print(number):
    sole = Predictor()(DATA / f"soles/sole_{number}.jpg")
    foam = sole.mask & (sole.photo.min(2) > 0.7)
    assert np.mean(sole.print[foam] == 0) < 0.2


def test_holes_in_a_pad_as_pale_as_its_foam_do_not_print():
    printed = Predictor()(DATA / "soles/sole_1090.jpg").print == 0
    holes, _ = ndimage.label(ndimage.binary_fill_holes(printed) & ~printed)
    assert np.sum(np.bincount(holes.ravel())[1:] > 100) >= 10


@pytest.mark.parametrize("number", [1090, 1246, 1248, 1344, 1380])
def test_the_heels_pads_print(number):
    sole = Predictor()(DATA / f"soles/sole_{number}.jpg")
    assert np.mean(sole.print[HEEL][sole.mask[HEEL]] == 0) > 0.15


def test_the_relief_of_scanned_soles_is_found():
    guesser = guessers.predicted(Predictor(any_view=True))
    scans = levels.find_scans(DATA / "scans/test")
    assert fmean(levels.relief_correlation(guesser, scan) for scan in scans) > 0.55
