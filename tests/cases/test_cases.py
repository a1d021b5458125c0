"""The rules of casework."""

import errno
import hashlib
import io
import os
import re

import pytest
from casework import (
    SCALED,
    add_mark,
    bundled,
    picture,
    printed,
    search,
    snapshot,
    stored_bytes,
    words,
)

from treadbase.cases.actions import Action
from treadbase.cases.audit import problems
from treadbase.cases.bundle import write_bundle
from treadbase.cases.casebook import Casebook
from treadbase.cases.details import CaseDetails
from treadbase.cases.events import STILL
from treadbase.cases.records import CaseFilter
from treadbase.errors import ConflictError, UsageError
from treadbase.marks.recipe import Measure, Recipe, Rotate
from treadbase.reports import report

TURNED = SCALED.then(Rotate(degrees=5))


@pytest.fixture
def book(tmp_path):
    """Ann Lee has searched one mark of case 1."""
    book = Casebook(tmp_path)
    case = book.open_case("C-1", "Zürich Road", "Ann Lee")
    search(book, [add_mark(book, case, "../secret mark.png", "Ann Lee")], "Ann Lee")
    yield book
    assert problems(tmp_path) == []


def linked_case(book):
    """Case 2, with a search that found case 1's mark."""
    mark = add_mark(book, book.open_case("C-2", "", "Ben"), "yard.png", "Ben")
    return search(book, [mark], "Ben", "cases", [book.mark(1)])


CHANGES = {
    "heading": lambda book, n, revision: book.correct(1, f"D-{n}", "", "Ben", revision),
    "notes": lambda book, n, revision: book.set_notes(1, f"Note {n}", "Ben", revision),
    "recipe": lambda book, n, revision: book.set_recipe(
        1, SCALED.then(Rotate(degrees=n)), "Ann Lee", revision
    ),
    "decision": lambda book, n, revision: book.judge(1, 1, "Ben", note=f"{n}", revision=revision),
    "details": lambda book, n, revision: book.describe(
        1, CaseDetails(place=f"{n} High St"), "Ben", revision
    ),
    "conclusion": lambda book, n, revision: book.conclude(
        1, "pattern only", f"{n}", "Ben", revision
    ),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_on_a_stale_revision_is_refused_and_a_repeat_is_harmless(book, change):
    seen = change(book, 1, None).revision
    first = change(book, 2, seen)
    entries = len(book.case(1).log)
    with pytest.raises(ConflictError) as conflict:
        change(book, 3, seen)
    assert conflict.value.current == first == change(book, 2, seen)
    assert len(book.case(1).log) == entries


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_with_no_revision_is_refused_after_someone_elses(book, name):
    class AsCy:
        def __getattr__(self, method):
            def call(*given, **named):
                given = ["Cy" if value in ("Ben", "Ann Lee") else value for value in given]
                return getattr(book, method)(*given, **named)

            return call

    CHANGES[name](book, 1, None)
    second = CHANGES[name](book, 2, None)
    with pytest.raises(ConflictError, match="last changed this"):
        CHANGES[name](AsCy(), 3, None)
    assert CHANGES[name](AsCy(), 3, second.revision).revision > second.revision


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_any_change_lapses_a_review_and_stales_a_sign_off(book, change):
    seen = book.case(1).state
    review = book.review(1, "Agreed", "Cy", seen)
    assert book.case(1).review == review
    change(book, 1, None)
    assert (book.case(1).review, book.case(1).lapsed_review) == (None, review)
    with pytest.raises(ConflictError):
        book.review(1, "", "Cy", seen)
    with pytest.raises(ConflictError):
        report.issue(book, 1, "Ann Lee", state=seen)


@pytest.mark.parametrize(
    "name", ["Ann  Lee", " ann lee", "Lee, Ann", "Ann\u00a0Lee", "An\u200bn Lée", "AnnLee."]
)
def test_nobody_reviews_their_own_work_under_another_spelling(book, name):
    with pytest.raises(UsageError, match="colleague"):
        book.review(1, "", name)


def test_what_changes_no_finding_leaves_a_review_and_its_reviewer_alone(book):
    link = linked_case(book)
    review = book.review(2, "", "Cy")
    book.judge(link, 1, "Cy", decision="open", note="", nudges=[STILL])
    book.set_recipe(2, SCALED, "Cy")
    book.set_notes(2, "", "Cy")
    book.describe(2, CaseDetails(owner="Cy", status="closed"), "Cy")
    bundled(book, 2)
    book.purge(1, "Retention ended", "Cy")
    assert book.case(2).review == review
    assert book.review(2, "Again", "Cy").state == review.state


def test_a_change_with_no_examiner_is_not_made(book):
    with pytest.raises(UsageError, match="name"):
        book.set_notes(1, "Anonymous", " \u200b")
    assert book.case(1).notes == ""


def test_part_of_a_judgement_leaves_the_rest_and_each_mark_has_its_nudge(book):
    both = search(book, [book.mark(1), add_mark(book, 1, "toe.png")])
    book.judge(both, 1, "Ann", note="Same bars", nudges=[STILL, (3, 0, 0, 1)])
    judged = book.judge(both, 1, "Ben", decision="excluded", nudges=[(1, 0, 0, 1)], revision=2)
    assert (judged.note, judged.nudges) == ("Same bars", [(1, 0, 0, 1), (3, 0, 0, 1)])


def test_the_log_tells_what_happened_to_which_mark(book):
    short, long = (Measure(points=((0, 0), (length, 0))) for length in (8, 16))
    second = book.add_mark(1, SCALED.then(short, Rotate(degrees=5)), "Ann").id
    book.set_recipe(second, SCALED.then(long, Rotate(degrees=5)), "Ann")
    book.set_recipe(second, SCALED.then(long), "Ann")
    moved, undone = book.case(1).log[-2:]
    assert moved.action is Action.PREPARED
    assert "Measured" in moved.summary and "Turned" not in moved.summary
    assert undone.action is Action.UNDID
    assert undone.summary == "../secret mark.png, mark 2: Turned to 5 degrees clockwise"


def test_a_photo_is_stored_once_however_many_marks_it_has(book):
    content = picture(1, (400, 400))
    photo = book.add_photo(1, "scene.png", content, "mark", "Ann", [SCALED, TURNED, Recipe()])
    again = book.add_photo(1, "copy.png", content, "mark", "Ann")
    assert [book.mark(mark).recipe for mark in photo.marks] == [SCALED, TURNED, Recipe()]
    assert book.original(again.id) == content
    assert stored_bytes(book.vault.library).count(content[50_000:50_020]) == 1
    assert [entry.action for entry in book.case(1).log].count(Action.PROPOSED) == 2


def test_a_number_can_be_corrected_but_not_to_another_cases(book):
    book.open_case("C 2", "", "Ann")
    with pytest.raises(UsageError, match="exists"):
        book.correct(1, "c  2", "", "Ann")
    book.correct(1, "C-7", "Right", "Ann")
    assert "C-7 · Right" in words(report.draft(book, 1))
    assert [e.summary for e in book.case(1).log if "C-" in e.summary] == [
        "C-1 · Zürich Road",
        "C-7 · Right",
    ]


@pytest.mark.parametrize("what", ["photo", "mark", "search"])
def test_nothing_withdrawn_reaches_a_report_until_it_is_restored(book, what):
    search(book, [add_mark(book, 1, "wrong.png")])
    search(book, [book.mark(1)])
    with pytest.raises(UsageError, match="reason"):
        book.withdraw(what, 2, " ", "Ann")
    book.withdraw(what, 2, "Another case's", "Ann")
    page = words(report.draft(book, 1, true_size=True))
    assert "wrong.png" not in page
    assert set(re.findall(r"Search (\d)", page)) == {"1", "3"}
    assert [s.number for s in book.case(1).searches if not s.withdrawn] == [1, 3]
    assert book.case(1).log[-1].summary.endswith(": Another case's")
    with pytest.raises(UsageError, match="withdrawn"):
        book.judge(2, 1, "Ann", decision="shortlisted")
    book.restore(what, 2, "Ann")
    assert "wrong.png" in words(report.draft(book, 1))


def test_a_withdrawn_test_impression_leaves_the_comparisons_that_it_was_in(book):
    shoes = [add_mark(book, 1, name, role="test impression") for name in ("wrong.png", "left.png")]
    compared = search(book, [book.mark(1)], "Ann", "impressions", shoes)
    book.judge(compared, 1, "Ann", decision="shortlisted")
    book.withdraw("photo", shoes[0].photo_id, "Another suspect's", "Ann")
    page, members = words(report.draft(book, 1)), bundled(book, 1).values()
    assert ("wrong.png" in page, "left.png" in page) == (False, True)
    assert (printed("wrong.png") in members, printed("left.png") in members) == (False, True)
    assert book.original(shoes[0].photo_id) not in members


def test_cases_are_found_by_any_words_in_any_order(book):
    book.set_notes(1, "Muddy hallway", "Ann")
    book.open_case("C-2", "", "Ann")
    for text, found in {"": [2, 1], "SECRET hall zurich": [1], "c-2": [2], "%": []}.items():
        assert [case.id for case in book.cases(text)] == found
    assert [case.id for case in book.cases(offset=1, limit=1)] == [1]


def test_cases_are_filtered_and_counted_by_their_details(book):
    for number, offence, date in (
        ("A", "Burglary", "2030-03-31"),
        ("B", " burglary", "2030-04-01"),
        ("C", "Theft", "2030-04-30"),
    ):
        book.open_case(number, "", "Ann", CaseDetails(offence=offence, date=date, exhibits="AL/1"))
    book.describe(3, CaseDetails(status="closed"), "Ann")

    def found(**wanted):
        return "".join(case.number for case in book.cases(CaseFilter(**wanted)))

    assert (found(offence="BURGLARY"), found(offence=""), found(text="al/1")) == (
        "BA",
        "C-1",
        "CBA",
    )
    assert found(since="2030-04-01", until="2030-04-30") == "CB"
    assert book.case(3).details.offence == "burglary"
    counts = book.counts(CaseFilter(offence="burglary", status="open"))
    assert (counts.total, counts.status) == (1, {"open": 1, "closed": 1})
    assert counts.offence == {"": 1, "Burglary": 1, "Theft": 1}
    assert book.counts(CaseFilter()).offence["Burglary"] == 2
    assert book.counts(CaseFilter()).month == {"2030-04": 2, "2030-03": 1, "": 1}


def test_a_conclusion_needs_the_grounds_that_its_wording_speaks_of(book):
    unsearched = add_mark(book, 1, "toe.png")
    with pytest.raises(UsageError, match="search the library"):
        book.conclude(unsearched.id, "none found", "", "Ann")
    with pytest.raises(UsageError, match="shortlist"):
        book.conclude(1, "similar design", "", "Ann")
    book.judge(1, 2, "Ann", decision="shortlisted")
    book.conclude(1, ..., "Same bars", "Ann")
    concluded = book.conclude(1, "similar design", None, "Ben", revision=1)
    assert (concluded.note, concluded.examiner) == ("Same bars", "Ben")
    assert [mark.named for mark in book.case(1).marks] == [["Alder Vale"], []]
    assert book.case(1).log[-1].summary == "../secret mark.png: similar design"


def test_a_bundle_holds_the_original_and_its_hashes(book):
    members = bundled(book, 1)
    sums = dict(line.split("  ")[::-1] for line in members.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    assert members["marks/1-.._secret_mark.png"] == book.original(1)
    assert book.case(1).log[-1].action is Action.EXPORTED


def test_a_bundle_that_fails_is_not_logged(book):
    class FullDisk(io.BytesIO):
        def flush(self):
            if self.tell() and not self.getvalue().endswith(b"full"):
                self.write(b"full")
                raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="space"):
        write_bundle(book, 1, FullDisk(), "Ann")
    assert book.case(1).log[-1].action is Action.SEARCHED


def test_a_bundle_holds_nothing_of_other_cases(book):
    linked_case(book)
    members = bundled(book, 2)
    assert printed("../secret mark.png") not in members.values()
    assert not re.search(rb"Case 1|secret mark", members["case.json"])


def traces(book):
    name = "../secret mark.png"
    original, copy = book.original(1), printed(name)
    return [b"secret mark", b"Case 1", "Zürich".encode(), original[99:139], copy[99:139]]


def test_a_purge_leaves_nothing_in_any_file_not_even_the_journal(book, tmp_path):
    link, secrets = linked_case(book), traces(book)
    # A second name keeps the journal's blocks in sight, as the disk does after a deletion.
    os.link(tmp_path / "cases.sqlite-journal", tmp_path / "journal's blocks")
    book.purge(1, "Retention ended", "Ann")
    stored = stored_bytes(tmp_path)
    assert [trace for trace in secrets if trace in stored] == []
    assert book.search(link).candidates[0].label == "Another case purged"
    assert [(e.action, e.summary) for e in book.case(1).log if e.details] == [
        (Action.PURGED, "Retention ended")
    ]
    with pytest.raises(UsageError, match="purged"):
        book.set_notes(1, "x", "Ann")


def test_a_search_that_ran_during_a_purge_keeps_nothing_of_that_case(book):
    mark = add_mark(book, book.open_case("C-2", "", "Ben"), "yard.png")
    found, secrets = snapshot([mark], "cases", [book.mark(1)]), traces(book)
    book.purge(1, "Retention ended", "Ann")
    book.keep_search(2, [mark.id], found, "Ben")
    book.keep_rendering(1, "key", printed("../secret mark.png"))
    assert [trace for trace in secrets if trace in stored_bytes(book.vault.library)] == []
