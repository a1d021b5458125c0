"""What a search says of raw photos, bare floors and look-alikes; and how lab prints go in."""

import cv2
import numpy as np
import pytest
from casework import words
from conftest import MARK
from generated import PX_PER_CM, SOLES, floor, laid, marked, ruler_on, studs, tread

from treadbase import Library, Mark, Recipe, geometry
from treadbase.conventions import SOLE_LENGTH_PX
from treadbase.formats.images import blur, write_image
from treadbase.intelligence.linking.impressions import compare_marks
from treadbase.intelligence.linking.index import ProfileIndex
from treadbase.intelligence.linking.linker import Linker
from treadbase.research.synthesis.lettering import lettered, stamp
from treadbase.research.synthesis.randomness import smooth_noise
from treadbase.soles.lab_print import standard_print

PATTERNS = ["bars", "dots", "zigzag", "rings", "lattice"]


def scanned(clean, degrees=0, centre=(200, 340)):
    return 0.95 - 0.85 * laid(1 - clean, (800, 380), centre, degrees)[0]


def with_blocks(scan):
    """Beside an L of centimetre blocks."""
    y, x = np.indices(scan.shape)
    blocks = ((x > 12) & (x < 36) & (y % 40 < 20)) | ((y > 750) & (y < 774) & (x % 40 < 20))
    return np.where(blocks, 0.05, scan).astype(np.float32)


def with_caption(scan):
    ink = np.zeros_like(scan)
    stamp(ink, lettered("Exhibit 4", 45, 2), 190, 700)
    return scan * (1 - ink)


def with_bar(scan):
    return cv2.rectangle(scan.copy(), (15, 680), (365, 704), 0.05, -1)


def with_border(scan):
    for centre, degrees in ((25, 400), 90), ((355, 400), 90), ((190, 770), 0):
        scan = ruler_on(scan, centre, degrees, PX_PER_CM, "metric", seed=1, length_cm=40)
    return scan


def with_lifter(scan):
    return cv2.rectangle(scan.copy(), (60, 15), (345, 690), 0.1, 9)


@pytest.fixture(scope="module")
def prints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prints")
    for number, clean in enumerate(SOLES[:3]):
        write_image(folder / f"{number}.png", clean[6:-6, 13:-13])
    for pattern in PATTERNS:
        write_image(folder / f"{pattern}.png", with_blocks(scanned(tread(pattern))))
    library = Library(folder / "lib")
    library.add(folder, prints=True)
    return library


def standing_out(result):
    return [candidate.files[0] for candidate in result.candidates if candidate.stands_out]


def test_a_raw_photo_needs_no_options_and_the_search_says_what_it_assumed(run, built, tmp_path):
    ran = run("search", built.store.path, MARK, "--json", "--report", "report.pdf")
    [line] = ran.lines
    best = line["candidates"][0]
    assert (best["model"], best["stands_out"], best["lead"]) == ("Ridgeway", True, "design")
    assert best["pose"]["px_per_cm"] == pytest.approx(40, rel=0.01)
    assert "read as 40 px/cm" in ran.err
    assert [(s["step"], s["automatic"]) for s in line["recipes"][0]["steps"]] == [
        ("ruler", True),
        ("outline", True),
    ]
    assert "(automatic)" in words((tmp_path / "report.pdf").read_bytes())


def carpet(shape):
    pile = smooth_noise(np.random.default_rng(0), 5, shape)
    return np.clip(0.5 + 0.2 * (pile - np.roll(pile, 2, 1)), 0, 1)


@pytest.mark.parametrize(
    "bare",
    [
        carpet((600, 260)),
        studs((560, 240), 22),
        studs((800, 700), 22),
        ruler_on(floor((200, 700)), (350, 100), 0, PX_PER_CM, "metric", seed=1),
    ],
    ids=["carpet", "a strip of studs", "studs", "ruler"],
)
@pytest.mark.parametrize("px_per_cm", [PX_PER_CM, None])
def test_nothing_stands_out_on_a_bare_floor(prints, bare, px_per_cm):
    assert standing_out(prints.search(Mark(bare), px_per_cm=px_per_cm, upright=True)) == []


def test_a_mark_on_a_studded_floor_finds_its_design_and_not_the_studded_one(prints):
    scene = marked(studs((800, 500), 22), SOLES[1], (250, 400))[0]
    assert standing_out(prints.search(Mark(scene), px_per_cm=PX_PER_CM)) == ["1.png"]


def test_both_of_two_crossing_marks_are_found_in_one_line(prints, run):
    scene = marked(floor((800, 800)), SOLES[0], (350, 380), 20)[0]
    write_image(prints.store.path.parent / "two.jpg", marked(scene, SOLES[1], (420, 450), -50)[0])
    arguments = prints.store.path, prints.store.path.parent / "two.jpg", "--px-per-cm", PX_PER_CM
    [line] = run("search", *arguments, "--top", 2, "--json").lines
    assert {c["files"][0] for c in line["candidates"]} == {"0.png", "1.png"}
    assert all(c["lead"] != "none" for c in line["candidates"])
    assert len(line["recipes"]) > 1


def test_a_look_alike_is_only_of_the_family_and_its_map_shows_where_it_differs(prints):
    other = np.vstack([tread("rings", 25)[:330], tread("ribs")[330:]])
    mark = Mark(marked(floor((640, 280)), other, (140, 320))[0])
    result = prints.search(mark, px_per_cm=PX_PER_CM, upright=True)
    rings = result.candidates[0]
    assert (rings.files, rings.lead) == (["rings.png"], "family")
    assert "family" in result.verdict

    own = Mark(marked(floor((640, 280)), tread("rings"), (140, 320))[0])
    true = prints.search(own, px_per_cm=PX_PER_CM, upright=True).candidates[0]
    heels = [c.pose.alignment.contradiction[14:20, 3:7].mean() for c in (rings, true)]
    assert true.stands_out
    assert heels[0] > heels[1] + 0.2


@pytest.mark.parametrize("times", [2.5, 0.4])
def test_a_scale_that_is_far_off_gets_a_hint(prints, times):
    mark = Mark(marked(floor((640, 280)), SOLES[1], (140, 320))[0])
    wrong, right = (prints.search(mark, px_per_cm=PX_PER_CM * t, upright=True) for t in (times, 1))
    assert any("looks wrong" in note for note in wrong.notes)
    assert not any("looks wrong" in note for note in right.notes)


def test_a_ruler_that_prints_share_neither_joins_them_nor_stands_out(prints):
    assert len({reference.design for reference in prints.references()}) == len(prints)
    stranger = Mark(with_blocks(scanned(tread("ribs"))))
    assert standing_out(prints.search(stranger, px_per_cm=PX_PER_CM)) == []


@pytest.mark.parametrize("clean", [SOLES[0], tread("bars")], ids=["moulded", "bars"])
@pytest.mark.parametrize("clutter", [with_blocks, with_caption, with_bar, with_border, with_lifter])
def test_clutter_on_a_scan_is_neither_tread_nor_length(clean, clutter):
    plain, cluttered = standard_print(scanned(clean)), standard_print(clutter(scanned(clean)))
    length_px = SOLE_LENGTH_PX / geometry.scale_of(cluttered.from_scan)
    assert length_px == pytest.approx(np.ptp(np.flatnonzero((clean < 0.5).any(1))), rel=0.02)
    assert np.abs(blur(cluttered.picture - plain.picture, 8)).max() < 0.15
    has_ruler = clutter in (with_blocks, with_border)
    assert cluttered.px_per_cm == (pytest.approx(PX_PER_CM, rel=0.02) if has_ruler else None)


@pytest.mark.parametrize("degrees", [0, 180, 75, -130])
def test_a_print_is_found_off_centre_and_stood_toe_up(degrees):
    ink, matrix = laid(1 - SOLES[0], (1000, 1100), (380, 600), degrees)
    toe, heel = geometry.transform(
        standard_print(0.9 - 0.8 * ink).from_scan @ matrix, np.array([[143, 7], [143, 592]])
    )
    assert (toe[1], heel[1]) == pytest.approx((8, 728), abs=25)


def test_a_close_cut_print_that_is_upside_down_is_turned():
    upright = SOLES[0][6:-6, 20:-20]
    stood = [
        standard_print(np.ascontiguousarray(scan)).picture
        for scan in (upright, upright[::-1, ::-1])
    ]
    assert np.abs(stood[0] - stood[1]).mean() < 0.02


def test_an_off_centre_impression_scores_as_a_centred_one_does(built):
    mark = Mark(marked(floor((640, 280)), SOLES[1], (140, 320))[0], Recipe().given(PX_PER_CM))
    pages = [laid(1 - SOLES[1], (900, 800), centre)[0] for centre in ((400, 450), (160, 330))]
    scans = [Mark(0.9 - 0.8 * page, Recipe().given(PX_PER_CM)) for page in pages]
    held = ProfileIndex.of(dict(enumerate(map(Linker(built).profile_impression, scans)))).held()
    scores = [alike.score for alike in compare_marks(built.matcher, [mark], held, 2).resemblances]
    assert min(scores) > max(6, 0.85 * max(scores))
