"""What reports and bulletins say, and what they measure on paper."""

import base64
import hashlib
import re
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pytest
from casework import SCALED, add_mark, add_shoe, link, picture, search, words
from conftest import MARK, ROOT, SAMPLES
from pypdfium2 import PdfDocument

from treadbase.cases.casebook import Casebook
from treadbase.cases.conclusions import WORDINGS
from treadbase.cases.details import CaseDetails
from treadbase.cases.events import STILL
from treadbase.cases.kept_search import FrozenPlacement
from treadbase.cases.snapshot import snapshot_of
from treadbase.errors import UsageError
from treadbase.formats.images import encode_image, read_image
from treadbase.library.records import Name
from treadbase.marks.recipe import Measure, Outline, Recipe
from treadbase.reports import pictures, report
from treadbase.reports.bulletin import BulletinSeries, BulletinShoe, Scene, bulletin
from treadbase.reports.search_report import search_report

MARKUP = '<script>#panic() #read("content.json") *a* _b_ $c$ @d [e] `f` // g -- \\u{41}'
LONG_PATH = "\\\\server\\" + "evidence_store_" * 12
PAPERS_CM = {"a4": (21.0, 29.7), "letter": (21.59, 27.94)}
POINTS_PER_CM = 72 / 2.54


@pytest.fixture(scope="module")
def snapshot(built, mark):
    return snapshot_of(built.store, built.search(mark, top=3))


@pytest.fixture
def searched(tmp_path, snapshot, recipe):
    """A real search of the sample mark, in a case that has no library to draw on."""
    book = Casebook(tmp_path)
    case = book.open_case("C-1", "", "Clerk")
    book.add_photo(case, "mark.jpg", MARK.read_bytes(), "mark", "Ann", [recipe])
    book.keep_search(case, [1], snapshot, "Ann")
    book.judge(1, 1, "Ann", decision="shortlisted", nudges=[(2, 0, 1, 1)])
    return book


@pytest.fixture
def book(tmp_path):
    """A case whose search found Alder Ridge, which stands out, and Alder Vale."""
    book = Casebook(tmp_path)
    search(book, [add_mark(book, book.open_case("C-1", "", "Clerk"), "a.png")])
    return book


def pages(pdf, px_per_cm):
    with closing(PdfDocument(pdf)) as document:
        renders = (p.render(px_per_cm / POINTS_PER_CM, grayscale=True) for p in document)
        return [np.array(render.to_pil()) for render in renders]


def keeps_to_the_margins(pdf):
    return all((page[:, -10:] > 250).all() and (page[-6:] > 250).all() for page in pages(pdf, 10))


def body_and_appendix(pdf):
    return words(pdf).split("Appendix", 1)


def decoded(picture):
    return read_image(base64.b64decode(picture.uri.partition(",")[2]))


def test_a_report_opens_with_the_examiners_conclusion_and_not_the_softwares(book):
    book.describe(1, CaseDetails(offence="Burglary", date="2026-03-04", exhibits="AL/1"), "Clerk")
    book.judge(1, 2, "Ann", decision="shortlisted")
    book.conclude(1, "possible design", "Only the heel shows.", "Ann")
    body, appendix = body_and_appendix(report.draft(book, 1))
    assert "Offence Burglary Date 2026-03-04 Exhibits AL/1" in body
    assert (
        f"Conclusion a.png {WORDINGS['possible design']} • Design 1: Alder Vale Concluded" in body
    )
    assert not re.search("Ridge|stands out|[Ss]core", body)
    assert "Alder Ridge 9.0, stands out Not examined" in appendix


def test_no_conclusion_is_never_filled_in(book):
    body, _ = body_and_appendix(report.draft(book, 1))
    assert "has recorded no conclusion" in body
    assert "Alder" not in body


def test_a_conclusion_that_suggests_no_footwear_names_none(book):
    book.judge(1, 1, "Ann", decision="shortlisted")
    book.conclude(1, "pattern only", "", "Ann")
    body, appendix = body_and_appendix(report.draft(book, 1))
    assert ("Alder" in body, "Candidate 1: Alder Ridge" in appendix) == (False, True)


def test_a_conclusion_cannot_be_issued_once_its_design_has_left_the_shortlist(book):
    book.judge(1, 1, "Ann", decision="shortlisted")
    book.conclude(1, "similar design", "", "Ann")
    book.judge(1, 1, "Ann", decision="excluded")
    assert "This cannot be issued" in words(report.draft(book, 1))
    with pytest.raises(UsageError, match="no longer shortlisted"):
        report.issue(book, 1, "Ann")


def test_a_design_is_named_once_and_only_for_its_own_marks(book):
    search(book, [book.mark(1)])
    search(book, [add_mark(book, 1, "b.png")])
    for kept, rank in (1, 1), (2, 1), (3, 2):
        book.judge(kept, rank, "Ann", decision="shortlisted")
    conclusions = words(report.draft(book, 1)).split("The shoes")[0]
    named = re.findall(r"\w\.png|Design \d: Alder \w+", conclusions)
    assert named == ["a.png", "Design 1: Alder Ridge", "b.png", "Design 2: Alder Vale"]


def test_an_unsuitable_mark_is_reported_without_a_search(tmp_path):
    book = Casebook(tmp_path)
    case = book.open_case("1", "", "Ann")
    smudge, _ = add_mark(book, case, "smudge.png"), add_mark(book, case, "later.png")
    with pytest.raises(UsageError, match="nothing to report"):
        report.draft(book, case)
    book.conclude(smudge.id, "unsuitable", "", "Ann")
    text = words(book.report(report.issue(book, case, "Ann")))
    for expected in WORDINGS["unsuitable"], smudge.sha256, "does not cover 1 other mark":
        assert expected in text


def test_confirmed_links_are_reported_with_nothing_of_their_other_ends(book):
    other = book.open_case("OTHER-7", "Robbery", "Cy")
    book.describe(other, CaseDetails(place="Quayside"), "Cy")
    own, theirs = book.mark(1), [add_mark(book, other, f"theirs{n}.png", "Cy") for n in range(4)]
    shoe = add_shoe(book, "Dan Quill", "custody.png")
    link(book, own, theirs[0], "confirmed", "As at OTHER-7")
    link(book, own, shoe, "confirmed", "Worn by Quill")
    link(book, own, theirs[1], "rejected")
    link(book, own, theirs[2])
    link(book, own, theirs[3], "confirmed")
    book.withdraw("photo", theirs[3].photo_id, "A wrong file", "Cy")

    text = words(book.report(report.issue(book, 1, "Ann")))
    assert "It has 2 confirmed links" in text
    assert "A mark in another case link 1, series 1 Ann" in text
    assert f"Known shoe {shoe.case_id} link 2" in text
    assert not re.search("OTHER|Robbery|Quayside|theirs|Cy|Quill|custody", text)


def test_a_report_is_careful_and_complete(searched, snapshot, recipe):
    for pdf in report.draft(searched, 1), search_report([snapshot]):
        text = words(pdf)
        assert hashlib.sha256(MARK.read_bytes()).hexdigest() in text
        assert "predicted from the photo" in text
        assert "two points on a ruler" in text
        assert not re.search("match|identif|confiden", text, re.IGNORECASE)
        with closing(PdfDocument(pdf)) as document:
            attached = bytes(document.get_attachment(0).get_data())
        assert Recipe.model_validate_json(attached) == recipe
    text = words(report.draft(searched, 1))
    assert "adjusted by hand" in text
    assert searched.case(1).log[-1].hash in text


def test_examiner_reviewer_and_issuer_are_each_named_rightly(book):
    review = book.review(1, "Agreed", "Ben")
    text = words(book.report(report.issue(book, 1, "Cy")))
    assert re.search(r"Examiner Ann Review Ben, .* UTC Issued .* UTC, by Cy", text)
    assert ("comment Agreed" in text, review.state in text, "Draft" in text) == (True, True, False)
    book.set_notes(1, "More", "Ann")
    text = words(report.draft(book, 1))
    assert ("Review Not reviewed as it stands" in text, "Agreed" in text) == (True, False)


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        (MARKUP, MARKUP),
        ("Zoë Łukasz Привет Ωμέγα Nguyễn", "Zoë Łukasz Привет Ωμέγα Nguyễn"),
        ("a\x07b\tc\r\nd \u202ee", "a[U+0007]b c d e"),
        ("no font has \U000ffff1", "no font has [U+FFFF1]"),
    ],
)
def test_what_was_typed_stays_text(book, typed, printed):
    book.set_notes(1, typed, "Ann")
    assert f"notes {printed}" in words(report.draft(book, 1))


def test_a_script_is_printed_or_else_given_by_number_and_never_lost(book):
    book.set_notes(1, "靴", "Ann")
    assert re.search(r"靴|no font for some.*\[U\+9774\]", words(report.draft(book, 1)))


def test_every_name_of_a_design_is_shown_with_its_upper(library, mark):
    result = library.search(mark, top=1)
    upper = library.references()[0].sha256
    result.candidates[0].names[:] = [
        Name("Alder", "Ridgeway"),
        Name("Birch", "Copy", uppers=(upper,)),
    ]
    text = words(search_report([snapshot_of(library.store, result)]))
    assert "Alder Ridgeway; Birch Copy. Birch Copy Photo of the sole" in text


def test_automatic_steps_are_marked_as_such(built, mark):
    outline = mark.recipe.last(Outline).model_copy(update={"automatic": True})
    pdf = search_report([snapshot_of(built.store, built.search(mark.then(outline), top=1))])
    assert re.findall(r"Outlined with \d+ points( \(automatic\))?", words(pdf)) == [
        "",
        " (automatic)",
    ]


def test_a_measure_made_after_the_search_is_reported(book):
    book.set_recipe(1, SCALED.then(Measure(points=((0, 0), (0, 36)))), "Ann")
    assert "Measured between two points: 4.5 cm" in body_and_appendix(report.draft(book, 1))[0]


def test_a_test_impression_can_be_measured_but_awaits_no_conclusion(book):
    seized = add_mark(book, 1, "seized.png", role="test impression")
    book.set_recipe(seized.id, SCALED.then(Measure(points=((0, 0), (0, 36)))), "Ann")
    conclusion, measurements = words(report.draft(book, 1)).split("Measurements")
    assert ("seized.png" in conclusion, "seized.png" in measurements) == (False, True)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_contradiction_is_drawn_in_red_where_it_lies_on_the_mark(mirrored):
    to_view = [[-1, 0, 351], [0, 1, 0], [0, 0, 1]] if mirrored else np.eye(3).tolist()
    top_left = np.kron([[1, 0], [0, 0]], np.ones((4, 4))).tolist()
    placement = FrozenPlacement(to_view=to_view, agreement=[[0]], contradiction=top_left)
    blank = np.ones(pictures.FRAME, np.float32)
    drawn = pictures.overlay(blank, encode_image(blank), placement, STILL, [0, 0, 352, 736], 1)
    maps = decoded(drawn.maps)
    quarters = (maps[..., 0] - maps[..., 1])[184::368, 88::176]
    assert (quarters > 0.2).tolist() == [[not mirrored, mirrored], [False, False]]


def test_a_print_on_a_grey_ground_tints_only_its_tread():
    printed, mark = np.full(pictures.FRAME, 0.5), np.ones(pictures.FRAME, np.float32)
    printed[300:400, 100:200] = 0.2
    placement = FrozenPlacement(to_view=np.eye(3).tolist(), agreement=None)
    both = decoded(pictures.overlay(mark, encode_image(printed), placement, STILL, [], 1).both)
    assert (both[50, 50].min() > 0.98, both[350, 150].min() < 0.6) == (True, True)


@pytest.mark.parametrize(("size_cm", "count"), [((30, 12), 2), ((34, 19), 2), ((40, 40), 6)])
def test_few_true_size_sheets_cover_the_whole_mark(size_cm, count):
    sheets = pictures.true_size_sheets(np.zeros(np.multiply(size_cm, 5), np.float32), 5)
    assert len(sheets) == count
    assert sum(s.width_cm * s.height_cm for s in sheets) == pytest.approx(np.prod(size_cm))
    assert all(s.width_cm <= 18 and s.height_cm <= 22 for s in sheets)


def test_a_mark_with_no_scale_is_said_to_have_no_sheet(book):
    book.set_recipe(1, Recipe(), "Ann")
    assert "a.png has no usable scale" in words(report.draft(book, 1, true_size=True))


def longest_run_px(mask):
    return max(len(run) for row in mask for run in re.findall(b"\1+", row.tobytes()))


@pytest.mark.parametrize("paper", PAPERS_CM)
def test_the_bars_and_the_mark_are_true_to_size_whatever_was_typed(tmp_path, paper):
    book = Casebook(tmp_path)
    case = book.open_case(LONG_PATH, LONG_PATH, "Ann")
    grey = encode_image(np.full((440, 360), 0.7))
    [mark] = book.add_photo(case, LONG_PATH, grey, "mark", "A" * 190).marks
    kept = search(book, [book.set_recipe(mark, SCALED, "Ann")])
    book.set_recipe(mark, Recipe().given(20), "Ann")  # A correction, which fills the sheet.
    note = f"{LONG_PATH}\n{' ' * 500}x\t" + "\u00a0" * 500 + "A long note. " * 300
    book.set_notes(case, note, "Ann")
    for rank, decision in (1, "shortlisted"), (2, "excluded"):
        book.judge(kept, rank, "Ann", decision=decision, note=note)
    book.conclude(mark, "similar design", note, "Ann")
    book.review(case, note, "Ben")

    pdf = book.report(report.issue(book, case, "Ann", true_size=True, paper=paper))
    assert keeps_to_the_margins(pdf)
    sheet = pages(pdf, 100)[-1]
    assert np.divide(sheet.shape[::-1], 100) == pytest.approx(PAPERS_CM[paper], abs=0.02)
    # Each bar's edge is the longest dark line in its direction.
    bars_px = [longest_run_px(sheet < 128), longest_run_px(sheet.T < 128)]
    assert bars_px == pytest.approx([1000, 1000], rel=0.005)
    is_mark = np.abs(sheet / 255 - 0.7) < 0.02
    mark_px = [longest_run_px(is_mark), longest_run_px(is_mark.T)]
    assert mark_px == pytest.approx([1800, 2200], rel=0.005)


def test_a_report_issued_by_the_released_version_is_unchanged_beside_a_new_one(tmp_path):
    with zipfile.ZipFile(ROOT / "tests/fixtures/casework-1.zip") as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / Casebook.FILE)) as db:
        [[page]] = db.execute("SELECT page FROM reports")
    book = Casebook(tmp_path)
    new = book.report(report.issue(book, 1, "Ann Lee", true_size=True))
    assert (book.report(1), book.case(1).problems) == (page.encode(), [])
    assert "Same bars" in body_and_appendix(new)[0]


def test_a_bulletin_lists_its_cases_by_date():
    scenes = [Scene(f"C-{n}", "Theft", f"2026-0{4 - n}-01", "Quay", picture(n)) for n in (1, 1, 2)]
    series = BulletinSeries(
        "Series 3", scenes, [BulletinShoe("Alder Ridge", picture(0))], None, ["Known shoe 7"]
    )
    text = words(bulletin(series, "Ann"))
    assert "Marks in 2 cases, from 2026-02-01 to 2026-03-01," in text
    assert "Footwear Alder Ridge Linked to Known shoe 7" in text
    assert "Place 1 2026-02-01 C-2 Theft Quay 2 2026-03-01 C-1 Theft Quay Footwear bulletin" in text


@pytest.mark.parametrize(("cases", "paper", "sheets"), [(5, "letter", 1), (30, "a4", 2)])
def test_a_bulletin_cuts_nothing_short(cases, paper, sheets):
    numbers, tall = [f"NORTH/2026/BURGLARY/{n:06d}" for n in range(cases)], picture(1, (90, 10))
    note = " ".join(f"word{n}" for n in range(80))
    scenes = [Scene(number, "Burglary", "2026-01-01", "Elm Road", tall) for number in numbers]
    series = BulletinSeries("Series 1", scenes, [BulletinShoe("Alder", tall)], tall, note=note)
    pdf = bulletin(series, "Ann", paper=paper)
    text = words(pdf)
    assert (len(pages(pdf, 10)), keeps_to_the_margins(pdf), note in text) == (sheets, True, True)
    assert all(number in text.replace(" ", "") for number in numbers)


def test_replay_writes_the_prepared_mark(run, mark, tmp_path):
    assert run("replay", MARK, SAMPLES / "recipe.json", "--out", "p.png").code == 0
    view = mark.window(10_000, outlined=True)
    error = np.abs(read_image(tmp_path / "p.png", grey=True) - mark.shown(*view))
    assert error[mark.usable(*view)].max() < 1e-4
