"""Cleaning a lab print keeps its tread, and a print is told from a photo."""

import cv2
import numpy as np
import pytest
from generated import SOLES, laid, ruler_on

from treadbase.formats.images import blur
from treadbase.library.adding.kinds import apparent_kind
from treadbase.marks.sighting import Sighting
from treadbase.soles.lab_ink import hull, ink_found

MISSED = {
    "the waist": np.s_[330:450],
    "the heel": np.s_[480:],
    "the toe's tip": np.s_[:90],
    "one side": np.s_[:, 250:],
}


@pytest.mark.parametrize("shape", [(700, 330), (700, 520)], ids=["cut close", "on a page"])
@pytest.mark.parametrize("missed", MISSED)
def test_tread_that_the_finder_misses_is_kept_and_a_ruler_is_not(shape, missed):
    ink = laid(1 - SOLES[0], shape, (195, 350))[0]
    scan = ruler_on(0.95 - 0.85 * ink, (22, 470), 90, 20, "metric", seed=1, length_cm=12)
    chance = np.float32(hull(ink > 0.5))
    chance[MISSED[missed]] = 0
    sighting = Sighting(blur(chance, 4), np.full(shape, np.log(20)), np.eye(3))
    kept = ink_found(np.float32(scan), sighting).sole
    assert kept[ink > 0.3].all()
    assert not kept[360:580, :35].any()


def cleaned(ink, extra, chance_on_extra):
    """What is kept of a print with `extra` ink, which the finder all but misses, and a ruler."""
    scan = ruler_on(0.95 - 0.85 * np.maximum(ink, extra), (30, 470), 90, 20, "metric", 1, 12)
    chance = np.maximum(hull(ink > 0.5), chance_on_extra * blur(extra, 3) / blur(extra, 3).max())
    sighting = Sighting(np.float32(chance), np.full(ink.shape, np.log(20)), np.eye(3))
    return ink_found(np.float32(scan), sighting).sole


@pytest.mark.parametrize("lost", ["a straight rim", "a broken hairline", "a fringe by the ruler"])
def test_a_rim_that_printed_apart_is_kept(lost):
    ink = laid(1 - SOLES[0], (700, 520), (195, 350))[0]
    columns, extra = np.flatnonzero((ink > 0.5).any(0)), np.zeros_like(ink)
    if lost == "a straight rim":
        extra[150:290, columns[-1] + 14 : columns[-1] + 26] = 1
    elif lost == "a broken hairline":
        extra[200:235, columns[-1] + 32 : columns[-1] + 34] = 1
    else:
        edge = np.flatnonzero((ink[520:540] > 0.5).any(0))[0]
        for left in range(edge - 4, 72, -4):
            extra[520:540, left : left + 2] = 1
    kept = cleaned(ink, extra, 0.12)
    assert kept[extra > 0].all()
    assert not kept[360:580, :35].any()


@pytest.mark.parametrize("ink", [(0.1, 0.2, 0.7), (0.5, 0.1, 0.6), (0.8, 0.1, 0.1)])
def test_a_print_in_coloured_ink_is_a_print(ink):
    paper = np.pad(SOLES[1], 40, constant_values=1)[..., None]
    assert apparent_kind(np.float32(ink + (1 - np.array(ink)) * paper)) == "print"


def test_a_scan_within_a_coloured_border_is_a_print():
    scan = np.dstack([np.pad(SOLES[1], 40, constant_values=1)] * 3)
    framed = cv2.copyMakeBorder(scan, *[35] * 4, cv2.BORDER_CONSTANT, value=(1, 1, 0))
    assert apparent_kind(framed) == "print"
