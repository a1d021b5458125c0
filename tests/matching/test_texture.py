"""The texture finds a kind of pattern wherever it lies, and steering stands in for a turn."""

import numpy as np
import pytest
import torch
from conftest import DECOYS
from generated import PX_PER_CM, SOLES, tread

from treadbase import Mark, Recipe, geometry
from treadbase.formats.images import blur, write_image
from treadbase.matching.cascade import Cascade
from treadbase.matching.gallery import Gallery
from treadbase.matching.matcher import Matcher
from treadbase.matching.poses import Frame
from treadbase.matching.query import renditions
from treadbase.matching.texture import Texture
from treadbase.networks.weights import load_network
from treadbase.research.synthesis.marks import simulate_mark
from treadbase.research.training.lab_prints import LabPrints
from treadbase.research.training.texture import fit_texture
from treadbase.soles.outline import FRAME

MATCHER = Matcher()


def scattered_rings(seed):
    """One kind of pattern, laid out anew for each seed."""
    y, x = np.indices((600, 280))
    places = np.random.default_rng(seed).uniform(0, (600, 280), (260, 2))
    nearest = np.min([np.hypot(y - row, x - column) for row, column in places], 0)
    sole = blur(tread("bars", 6), 4) < 0.75
    return blur(~((abs(nearest - 7) < 2) & sole), 0.6)


@pytest.fixture(scope="module")
def gallery():
    def standard(clean):
        enlarging = geometry.centred(geometry.scaling(720 / 586), clean.shape, FRAME)
        return geometry.warp(clean, enlarging, FRAME, 1)

    prints = [scattered_rings(0), *map(tread, ("bars", "zigzag", "lattice")), *SOLES]
    return Gallery.of([MATCHER.describe(standard(clean))[0] for clean in prints]).padded(MATCHER)


@pytest.mark.parametrize(("quarters", "light"), [(0, False), (1, True)])
def test_texture_finds_a_pattern_that_is_laid_out_anew(gallery, quarters, light):
    piece = simulate_mark(np.random.default_rng(0), scattered_rings(1), 0.8)[80:280, 50:230]
    pixels = np.float32(np.rot90(1 - piece if light else piece, quarters))
    mark = Mark(np.ascontiguousarray(pixels), Recipe().given(PX_PER_CM))
    with torch.inference_mode():
        found = Cascade(MATCHER, gallery, *renditions(mark), mark.recipe.facts, np.arange(8))
    assert found.texture.argmax() == 0
    assert found.texture[0] > 3


@pytest.mark.parametrize("degrees", [-30, 20])
@torch.inference_mode()
def test_steered_cells_are_like_those_of_the_turned_picture(degrees):
    [rendition] = renditions(Mark(SOLES[1][60:300].copy(), Recipe().given(PX_PER_CM)))
    plain, turned = Frame.around(rendition, 0), Frame.around(rendition, degrees)
    place = plain.from_rendition @ np.linalg.inv(turned.from_rendition), turned.covered.shape
    cells, projection = plain.seen(rendition).cells, MATCHER.projections.fine[0]
    truth = (turned.seen(rendition).cells.fine @ projection).flatten()

    def likeness(steered_by):
        steered = MATCHER.steering.turned(cells, steered_by, *place).fine @ projection
        return torch.cosine_similarity(steered.flatten(), truth, 0)

    assert likeness(degrees) > max(0.55, likeness(0) + 0.05, likeness(-degrees) + 0.15)


def test_every_fold_of_the_texture_can_search_one_index(tmp_path):
    for number, clean in enumerate(SOLES[:2], 1):
        write_image(tmp_path / f"references/{number}.png", clean)
        write_image(tmp_path / f"tracks_cropped/{number}.png", clean[60:240, 60:240])
    (tmp_path / "label_table.csv").write_text("1,1\n2,2\n")
    fit_texture(tmp_path / "out", LabPrints(DECOYS[:4]), tmp_path, folds=2)
    whole, fold = (
        load_network(tmp_path / f"out/{name}.safetensors", Texture)
        for name in ("texture", "texture-without-0")
    )
    assert torch.equal(whole.projection, fold.projection)
    assert torch.equal(whole.reference_mean, fold.reference_mean)
    assert not torch.equal(whole.mark_mean, fold.mark_mean)
