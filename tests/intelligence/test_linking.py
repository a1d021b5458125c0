import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import SOLES as PHOTOS
from generated import PX_PER_CM, SOLES, floor, laid, marked, studs, tread
from hypothesis import given
from hypothesis import strategies as st

import treadbase
from treadbase import geometry, predict
from treadbase.errors import InputError, NotFoundError
from treadbase.formats.images import read_image, write_image
from treadbase.intelligence.linking import odds, unscaled
from treadbase.intelligence.linking.impressions import compare_marks
from treadbase.intelligence.linking.index import ProfileIndex
from treadbase.intelligence.linking.linker import Commonness, Linker
from treadbase.intelligence.linking.pooling import PRIOR, pooled
from treadbase.intelligence.linking.profile import Profile
from treadbase.intelligence.linking.profiling import profile_of
from treadbase.intelligence.linking.series import common_frame
from treadbase.intelligence.linking.sole_search import predicted_print
from treadbase.marks.recipe import Outline, Recipe
from treadbase.research.evaluation import links as evaluation
from treadbase.research.evaluation.fid300 import Question

GROUND = (700, 700)
TOE, HEEL = slice(None, 290), slice(310, None)


def step(sole, degrees=0, part=slice(None), seed=0):
    """A mark of part of a print, and the matrix from the print's pixels to the mark's."""
    clean = np.ones_like(sole)
    clean[part] = sole[part]
    picture, outline = marked(floor(GROUND, seed), clean, (350, 350), degrees)
    recipe = Recipe().given(PX_PER_CM, polygon=outline.ravel().tolist())
    placed = geometry.centred(geometry.rotation(degrees), clean.shape, (701, 701))
    return treadbase.Mark(np.float32(picture), recipe), placed


def misplacement_cm(matrix, source, target):
    """How far a link puts points of the sole from where they truly are in the other picture."""
    points = np.array([[130, 150], [130, 450], [80, 200]])
    moved = geometry.transform(matrix @ source, points)
    return np.linalg.norm(moved - geometry.transform(target, points), axis=1).max() / PX_PER_CM


@pytest.fixture(scope="module")
def linker(tmp_path_factory):
    """With an empty library."""
    return Linker(treadbase.Library(tmp_path_factory.mktemp("empty") / "lib"))


@pytest.fixture(scope="module")
def prints(tmp_path_factory):
    """A library of the generated soles' prints, whose ids are 1 to 4."""
    folder = tmp_path_factory.mktemp("prints")
    for number, sole in enumerate(SOLES):
        write_image(folder / "references" / f"{number:05d}.png", sole)
    library = treadbase.Library(folder / "lib")
    library.add(folder / "references", prints=True)
    return library


@pytest.fixture(scope="module")
def scenes(linker):
    return {10 + n: linker.profile_mark(step(sole, 40 * n)[0]) for n, sole in enumerate(SOLES)}


def test_a_mark_links_only_to_its_own_design_and_lies_on_it_in_either_tone(linker, scenes):
    mark, placed = step(SOLES[1], 200, seed=1)
    light = replace(mark, original=1 - mark.original)
    [link] = linker.links(linker.profile_mark(light), ProfileIndex.of(scenes))
    assert (link.key, link.route, link.reference, link.inverted) == (11, "direct", None, True)
    assert misplacement_cm(link.matrix, placed, step(SOLES[1], 40)[1]) < 0.5
    assert link.commonness.describe().endswith("in 1 of the 4 other open marks.")


def test_a_mark_with_no_ruler_is_linked_whichever_of_the_two_comes_first(linker, scenes):
    matcher, (scaled, _) = linker.library.matcher, step(SOLES[1], 0, seed=1)
    outlined = Recipe(steps=scaled.recipe.every(Outline))
    mark = replace(scaled, recipe=outlined, likely_px_per_cm=PX_PER_CM / 1.7)
    guessed, index = profile_of(matcher, "mark", mark, None), ProfileIndex.of(scenes)
    assert linker.links(guessed, index) == []
    fitted = linker.at_its_best_scale(guessed, mark, None, [index.held()])
    assert [link.key for link in linker.links(fitted, index)] == [11]
    assert unscaled.suspects(matcher, scenes[11], ProfileIndex.of({1: guessed}).held()) == [1]


def test_a_heel_links_to_a_toe_only_through_the_library(linker, prints):
    (toe, toe_placed), (heel, heel_placed) = step(SOLES[2], 30, TOE), step(SOLES[2], 110, HEEL, 1)
    profiles = [Linker(prints).profile_mark(mark) for mark in (toe, heel)]
    [link] = Linker(prints).links(profiles[0], ProfileIndex.of({7: profiles[1]}))
    assert (link.key, link.route, link.reference) == (7, "library", prints.find("00002.png").id)
    assert misplacement_cm(link.matrix, toe_placed, heel_placed) < 1.5
    # The empty library stands for one from which that design has since been removed.
    assert linker.link(*profiles).score < 0


def test_a_new_reference_raises_only_its_own_marks(prints, scenes):
    reference = Linker(prints).profile_reference(prints.find("00003.png").id)
    assert Linker(prints).suspects(reference, ProfileIndex.of(scenes)) == [13]
    with pytest.raises(NotFoundError):
        Linker(prints).profile_reference(99)


def test_a_photo_of_a_sole_names_its_design_and_raises_its_mark(built, mark, scenes):
    linker = Linker(built)
    predicted = predicted_print(built, (PHOTOS / "sole_03.jpg").read_bytes(), "sole")
    shoe = linker.profile_impression(predicted, result := built.search(predicted))
    assert "sole_03.jpg" in result.candidates[0].files
    index = ProfileIndex.of({**scenes, 1: linker.profile_mark(mark)})
    assert [link.key for link in linker.links(shoe, index)] == [1]


def test_a_search_with_a_doubtful_photo_of_a_sole_says_so(built, run):
    photo = read_image(PHOTOS / "sole_03.jpg")
    rows, columns = np.nonzero(predict(photo).mask)
    cut = np.s_[: int(np.quantile(rows, 0.85))]
    cut = np.s_[:, : int(np.quantile(columns, 0.85))] if np.ptp(columns) > np.ptp(rows) else cut
    write_image(Path("cut.png"), photo[cut])
    whole, doubtful = run(
        "search", built.store.path, PHOTOS / "sole_03.jpg", "cut.png", "--sole", "--json"
    ).lines
    assert "sole_03.jpg" in whole["candidates"][0]["files"]
    assert not any("Check the print" in note for note in whole["notes"])
    assert "Check the print of cut.png: the sole runs off the picture." in doubtful["notes"]


def test_what_is_excluded_removed_or_erased_meanwhile_is_never_linked(linker, scenes):
    stored = {key: profile.to_bytes() for key, profile in scenes.items()}
    index = ProfileIndex(stored.get)
    for key in (1, 2, 3, 4, 5):
        stored[key] = stored[10]
        index.add(key, scenes[10].summary_bytes())
    index.remove(2)
    del stored[3]
    assert [link.key for link in linker.links(scenes[10], index, exclude=[1], most=1)] == [4]
    assert linker.links(scenes[10], index, exclude=index.keys()) == []


def test_a_profile_holds_nothing_of_the_scene_around_its_mark(scenes):
    profile = Profile.from_bytes(scenes[10].to_bytes())
    assert np.array_equal(profile.picture, scenes[10].picture)
    assert len(np.unique(profile.picture[~profile.usable])) == 1


def test_a_bare_floor_has_no_profile(linker):
    with pytest.raises(InputError, match="no mark was found"):
        linker.profile_mark(
            treadbase.Mark(np.float32(studs(GROUND, 30)), Recipe().given(PX_PER_CM))
        )


def test_another_cases_mark_stands_out_only_if_it_is_of_the_design(linker, scenes):
    mark, others = step(SOLES[1], 70, TOE, seed=2)[0], ProfileIndex.of(scenes).held()
    found = compare_marks(linker.library.matcher, [mark], others, 4).resemblances
    assert [alike.key for alike in found if alike.lead == "design"] == [11]


def test_clean_marks_of_two_designs_are_not_linked_by_their_outline(linker):
    def clean(pattern):
        picture = 0.9 - 0.8 * laid(1 - tread(pattern), (640, 300), (150, 320))[0]
        return linker.profile_mark(treadbase.Mark(picture, Recipe().given(PX_PER_CM)))

    dots, *others = map(clean, ("dots", "zigzag", "rings", "lattice"))
    index = ProfileIndex.of({0: dots} | dict(enumerate(others, 1)))
    assert [link.key for link in linker.links(dots, index)] == [0]
    assert [link.key for link in linker.links(others[0], index)] == [1]


def test_the_bar_rises_with_the_crowd_and_commonness_reads_well_for_few():
    assert odds.bar(1) == odds.bar(150) < odds.bar(10_000) - 4
    assert "none of the 212 other" in Commonness(0, 212).describe()
    assert "does not seem" in Commonness(0, 1).describe()


def test_pooling_keeps_a_lone_pairs_odds_and_joins_a_faint_mark_to_a_series():
    assert pooled(np.full((2, 2), 1.0))[0, 1] == pytest.approx(1, abs=0.4)
    log_odds = np.full((12, 12), PRIOR - 2)
    log_odds[:7, :7] = 6
    log_odds[0, 1:7] = log_odds[1:7, 0] = -0.5
    scores = pooled(log_odds)
    assert scores[0, 1:7].min() > 0 > scores[:7, 7:].max()


@given(st.permutations([(0, 1), (2, 1), (2, 3)]))
def test_a_series_lands_in_one_frame_by_its_strongest_links(pairs):
    placed = [geometry.translation(n, 9) @ geometry.rotation(50 * n) for n in range(4)]
    links = [(a, b, placed[b] @ np.linalg.inv(placed[a]), 5.0) for a, b in pairs]
    weak, apart = (0, 3, np.eye(3), 1.0), (8, 9, np.eye(3), 9.0)
    frame = common_frame(0, np.linalg.inv(placed[0]), [weak, apart, *links])
    assert frame.keys() == {0, 1, 2, 3}
    assert all(np.allclose(frame[key] @ placed[key], np.eye(3)) for key in frame)


def test_fitting_recovers_each_route_from_pairs_that_only_it_can_link():
    rng, count = np.random.default_rng(0), 40
    designs = np.arange(count) // 4
    direct, through = [], []
    for mark in range(count):
        true = np.delete(designs == designs[mark], mark)
        overlap = np.delete(np.arange(count) % 2 == mark % 2, mark)
        noise, yes = rng.normal(size=(6, count - 1)), np.ones(count - 1, bool)
        direct.append(
            odds.DirectMeasures(yes, noise[0], yes, noise[1] + 9 * true * overlap, noise[2], ~yes)
        )
        shared = noise[3] + 9 * true * ~overlap
        through.append(odds.LibraryMeasures(yes, ~yes, shared, noise[4], noise[5], 0.5 * yes, ~yes))
    questions = [Question(Path(str(n)), Path(str(design))) for n, design in enumerate(designs)]
    textures = rng.normal(size=(count, 8))
    for row in evaluation.figures(
        evaluation.Measured(questions, direct, {"any": through}, textures)
    ):
        assert min(row["found_by_default"], row["precision_by_default"]) > 95


def test_link_names_the_pairs_and_goes_on_past_a_bad_file(run, linker, tmp_path):
    for name, sole, seed in (
        ("a/x.png", SOLES[0], 0),
        ("b/x.png", SOLES[0], 1),
        ("b/y.png", tread("zigzag"), 2),
    ):
        write_image(tmp_path / name, step(sole, 90 * seed, seed=seed)[0].original)
    (tmp_path / "a/broken.jpg").write_text("no picture", "utf-8")
    ran = run("link", linker.library.store.path, "a", "b", "--px-per-cm", PX_PER_CM, "--json")
    [line] = ran.lines
    assert [Path(name) for name in line["marks"]] == [Path("a/x.png"), Path("b/x.png")]
    assert (ran.code, line["route"]) == (1, "direct")
    assert "broken.jpg" in ran.err
    assert run("link", linker.library.store.path, "a/x.png").code == 2


def test_the_evaluation_and_the_benchmark_run_on_a_folder_like_fid300(run, prints, tmp_path):
    shutil.copytree(prints.store.path.parent, tmp_path / "fid")
    (tmp_path / "fid/label_table.csv").write_text("1,0\n2,0\n3,1\n4,1\n", "utf-8")
    for number, sole in (1, 0), (2, 0), (3, 1), (4, 1):
        picture = marked(floor((320, 280), number), SOLES[sole][TOE], (140, 160))[0]
        write_image(tmp_path / f"fid/tracks_cropped/{number:05d}.png", picture)
    ran = run("evaluate", "links", "fid", "--library", "fid/lib", "--json")
    assert "2 pairs are true" in ran.err
    assert len(ran.lines) == 4
    ran = run(
        "benchmark", "links", "fid", "--library", "fid/lib", "--count", 9, "--timed", 1, "--json"
    )
    assert [line["item"] for line in ran.lines][1:] == ["reference", "known shoe", "mark"]
