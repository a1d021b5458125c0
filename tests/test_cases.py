import hashlib
import io
import re
import zipfile

import numpy as np
import pytest
from conftest import MARK, SAMPLES

from treadbase.cases import custody
from treadbase.cases.casebook import Casebook
from treadbase.cases.comparison import compare
from treadbase.cases.snapshot import snapshot_of
from treadbase.errors import UsageError
from treadbase.images import encode_image, read_image
from treadbase.reports.report import case_report, search_report

HOSTILE = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def snapshot(built, mark):
    return snapshot_of(built.store, built.search(mark, top=3))


@pytest.fixture
def book(library, snapshot, recipe):
    book = Casebook(library.store.path)
    case = book.open_case("C-1", HOSTILE, "Ann")
    book.set_recipe(
        book.add_mark(case, "../secret mark.jpg", MARK.read_bytes(), "mark", "Ann"), recipe, "Ann"
    )
    book.decide(
        book.keep_search(case, [1], snapshot, "Ann"), 1, "shortlisted", HOSTILE, [2, 0, 1, 1], "Ann"
    )
    return book


def words(page):
    return re.sub(r"data:image[^\"]*|\d\d:\d\d", "", page)


def test_a_search_reads_the_same_once_its_reference_is_removed(book, library):
    before = case_report(book, 1, "Ann")
    library.remove(*book.search(1)["candidates"][0]["files"])
    assert re.sub(r"\d\d:\d\d", "", case_report(book, 1, "Ann")) == re.sub(r"\d\d:\d\d", "", before)


def test_a_report_is_self_contained_careful_and_complete(book, snapshot):
    for page in (case_report(book, 1, "Ann", true_size=True), search_report([snapshot])):
        assert hashlib.sha256(MARK.read_bytes()).hexdigest() in page
        assert "predicted from the photo" in page
        assert "two points on a ruler" in page
        assert not re.search(r"match|identif|confiden|<script|https?:", words(page), re.IGNORECASE)
        assert set(re.findall(r'src="(.{5})', page)) == {"data:"}


def test_true_size_sheets_add_up_to_the_marks_size(book):
    heights = re.findall(r"height: ([\d.]+)cm", case_report(book, 1, "Ann", true_size=True))
    [mark] = book.search(1)["marks"]
    columns = np.ceil(mark["size"][0] / mark["px_per_cm"] / 18)
    assert sum(map(float, heights)) / columns == pytest.approx(
        mark["size"][1] / mark["px_per_cm"], abs=0.05
    )
    assert mark["px_per_cm"] == pytest.approx(40)


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE log SET examiner = 'Eve' WHERE id = 2",
        "UPDATE log SET details = '{}' WHERE id = 3",
        "DELETE FROM log WHERE id = 2",
        "UPDATE originals SET content = x'00'",
    ],
)
def test_tampering_shows(book, tampering):
    assert custody.problems(book) == []
    with book.db.writing() as db:
        db.execute(tampering)
    assert len(custody.problems(book)) == 1


def test_a_review_needs_a_colleague_and_lapses_with_a_change(book):
    with pytest.raises(UsageError, match="colleague"):
        book.review(1, "", " ann ")
    book.review(1, "Agreed", "Ben")
    assert "Agreed" in case_report(book, 1, "Ann")
    book.set_notes(1, "More", "Ann")
    assert book.case(1)["review"] is None


def test_a_change_with_no_examiner_is_not_made(book):
    with pytest.raises(UsageError, match="name"):
        book.set_notes(1, "Anonymous", " ")
    assert book.case(1)["notes"] == ""


def test_a_bundle_holds_the_original_and_its_hashes(book):
    custody.write_bundle(book, 1, file := io.BytesIO(), "Ann")
    with zipfile.ZipFile(file) as bundle:
        sums = dict(
            line.split("  ")[::-1] for line in bundle.read("SHA256SUMS").decode().splitlines()
        )
        assert sums == {
            name: hashlib.sha256(bundle.read(name)).hexdigest() for name in bundle.namelist()[:-1]
        }
        assert bundle.read("marks/1-.._secret_mark.jpg") == MARK.read_bytes()


def test_a_bundle_holds_nothing_of_other_cases(book, mark):
    other = book.open_case("C-2", "", "Ben")
    book.keep_search(other, [], compare(book, other, [mark], "cases", 5), "Ben")
    custody.write_bundle(book, other, file := io.BytesIO(), "Ben")
    with zipfile.ZipFile(file) as bundle:
        assert bundle.namelist() == ["case.json", "searches/2/mark0.jpg", "SHA256SUMS"]
        assert not re.search(rb"C-1|secret mark", bundle.read("case.json"))


def test_scenes_link_and_a_purge_leaves_no_trace_but_the_log(book, mark):
    other = book.open_case("C-2", "", "Ben")
    link = book.keep_search(other, [], compare(book, other, [mark], "cases", 5), "Ben")
    [found] = book.search(link)["candidates"]
    assert (found["brand"], found["stands_out"]) == ("Case C-1", True)

    custody.purge(book, 1, "Retention ended", "Ann")
    stored = book.db.path.read_bytes()
    assert not any(
        trace in stored
        for trace in (b"secret mark", HOSTILE.encode(), MARK.read_bytes()[9000:9100])
    )
    assert book.case(1)["log"][-1]["action"] == "purged the case"
    assert custody.problems(book) == []
    with pytest.raises(UsageError, match="purged"):
        book.set_notes(1, "x", "Ann")


def test_a_mark_is_compared_with_a_test_impression(book, mark, snapshot):
    for name, rank in ("other.png", 3), ("seized.png", 1):
        printed = read_image(snapshot.pictures[f"candidate{rank}-print.png"], grey=True)
        book.add_mark(1, name, encode_image(printed), "test impression", "Ann")
    assert compare(book, 1, [mark], "impressions", 5).record["candidates"][0]["files"] == [
        "seized.png"
    ]


def test_replay_writes_the_prepared_mark(run, mark, tmp_path):
    assert run("replay", MARK, SAMPLES / "recipe.json", "--out", "p.png").code == 0
    view = mark.window(10_000, outlined=True)
    assert (
        np.abs(read_image(tmp_path / "p.png", grey=True) - mark.picture(*view))[
            mark.usable(*view)
        ].max()
        < 1e-4
    )
