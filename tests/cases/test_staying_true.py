"""Words stay their author's, and what rests on a mark follows it. Nothing here is searched."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from casework import SCALED, add_mark, add_shoe, bundled, link, picture, search, snapshot, words

from treadbase.cases.actions import Action
from treadbase.cases.audit import problems
from treadbase.cases.basis import basis
from treadbase.cases.book.index import StandingOut
from treadbase.cases.casebook import Casebook
from treadbase.cases.details import CaseDetails, ShoeDetails
from treadbase.cases.events import STILL
from treadbase.cases.link_records import Proposal
from treadbase.errors import UsageError
from treadbase.formats.images import read_image
from treadbase.geometry import rotation
from treadbase.intelligence import popularity
from treadbase.intelligence.portraits import Mosaic, Portrait
from treadbase.marks.recipe import Levels, Measure, Outline, Recipe, Resolution, Rotate
from treadbase.reports import report
from treadbase.reports.series import require_fit_to_circulate

PARTS = dict.fromkeys(("summary", "whole", "portrait"), b"derived")
CORRECTED = SCALED.then(Outline(points=((0, 0), (40, 0), (40, 60))))
READ = Resolution(px_per_cm=8, automatic=True)


@pytest.fixture
def book(tmp_path):
    """Each of four cases has a mark of the same id, and the first has been searched."""
    book = Casebook(tmp_path)
    for number in range(1, 5):
        add_mark(book, book.open_case(f"C-{number}", "", "Ann"), f"{number}.png")
    search(book, [book.mark(1)])
    yield book
    assert problems(tmp_path) == []


def linked(book, first, second, decision="confirmed"):
    return link(book, book.mark(first), book.mark(second), decision)


def proposal(*marks, score):
    return Proposal(marks=marks, score=score, route="direct", matrix=np.diag([2, 2, 1]).tolist())


def drafted(book, **options):
    return words(report.draft(book, 1, **options)).split("Appendix", 1)


NOTES = {
    "case": lambda book, who, text, r: book.set_notes(1, text, who, r),
    "reasons": lambda book, who, text, r: book.conclude(1, ..., text, who, r),
    "candidate": lambda book, who, text, r: book.judge(1, 1, who, note=text, revision=r),
    "link": lambda book, who, text, r: book.judge_link(1, who, note=text, revision=r),
}


@pytest.mark.parametrize("subject", NOTES)
def test_nobodys_typing_removes_anothers_and_earlier_wordings_can_be_read(book, subject):
    write, revision = NOTES[subject], 0
    linked(book, 1, 2, None)
    for who, text in ("Ann", "First"), ("Ben", "Mine"), ("Ann", "Second"), ("Cy", "x"), ("Cy", ""):
        revision = (written := write(book, who, text, revision)).revision
    assert [(e.signature, e.text) for e in written.entries] == [("Ann", "Second"), ("Ben", "Mine")]
    assert write(book, "Ben", written.note, revision) == written
    if subject == "link":
        assert written.rulings[0].note == "First"
    else:
        assert [e.words for e in book.case(1).log if e.words][:2] == ["First", "Mine"]
        assert "Second Written by Ann Mine Written by Ben" in " ".join(drafted(book))


@pytest.mark.parametrize("subject", NOTES)
def test_two_people_may_write_the_same_words(book, subject):
    linked(book, 1, 2, None)
    first = NOTES[subject](book, "Ann", "Agreed", 0)
    both = NOTES[subject](book, "Ben", "Agreed", first.revision)
    assert [entry.signature for entry in both.entries] == ["Ann", "Ben"]


def test_none_found_is_not_issued_without_its_search_or_in_silence_beside_a_shortlist(book):
    book.judge(1, 1, "Ann", decision="shortlisted")
    book.conclude(1, "none found", None, "Ann")
    assert "names no footwear: Alder Ridge." in book.case(1).account.remarks[0]
    book.withdraw("search", 1, "The wrong scale", "Ann")
    with pytest.raises(UsageError, match="each has been withdrawn"):
        report.issue(book, 1, "Ann")


def test_a_link_is_offered_exactly_where_it_is_not_refused(book):
    impression = add_mark(book, 1, "own.png", role="test impression")
    searched, others = [book.mark(1), impression, add_shoe(book)], [book.mark(2), book.mark(3)]
    searches = [search(book, [own], scope="cases", others=others) for own in searched]
    book.withdraw("mark", 3, "Not a mark", "Ann")
    offered = [[c.linkable for c in book.search(id).candidates] for id in [1, *searches]]
    assert offered == [[False, False], [True, False], [False, False], [True, False]]
    for own, its in zip(searched, offered[1:], strict=True):
        for other, is_offered in zip(others, its, strict=True):
            with nullcontext() if is_offered else pytest.raises(UsageError):
                book.linkable((own.id, other.id))


def test_a_shoes_shortlisted_design_is_suggested_though_another_stands_out(book):
    picture = add_shoe(book)
    book.judge(search(book, [picture]), 2, "Ann", decision="shortlisted")
    design = book.shoe(picture.case_id).suggested
    assert (design.label, design.shortlisted, design.stands_out) == ("Alder Vale", True, False)


def test_a_conclusion_and_its_designs_are_its_authors_until_someone_concludes_anew(book):
    book.judge(1, 1, "Ann", decision="shortlisted")
    book.conclude(1, "similar design", "Bars", "Ann")
    revision = book.conclude(1, "similar design", "And rings", "Ben", 2).revision
    book.judge(1, 2, "Ben", decision="shortlisted")
    body, appendix = drafted(book)
    assert "Design 1: Alder Ridge Concluded by Ann" in body
    assert ("Vale" in body, "Candidate 2: Alder Vale" in appendix) == (False, True)
    assert "only in the appendix: Alder Vale." in book.case(1).account.remarks[0]

    book.conclude(1, ..., None, "Ben", revision, anew=True)
    assert "Alder Ridge • Design 2: Alder Vale Concluded by Ben" in drafted(book)[0]


def test_a_design_that_one_search_shortlists_and_another_excludes_stops_the_issue(book):
    book.judge(1, 1, "Ann", decision="shortlisted")
    book.judge(search(book, [book.mark(1)]), 1, "Ann", decision="excluded")
    assert "Design 1" not in drafted(book)[0]
    with pytest.raises(UsageError, match=r"Alder Ridge is shortlisted .* and excluded in another"):
        report.issue(book, 1, "Ann")
    book.withdraw("search", 1, "At a wrong scale", "Ann")
    assert report.issue(book, 1, "Ann")


LOOKS = {
    "gamma, left": lambda book: book.set_recipe(1, SCALED.then(Levels(gamma=2)), "Cy", 1),
    "gamma, undone": lambda book: [LOOKS["gamma, left"](book), book.set_recipe(1, SCALED, "Cy")],
    "turned and back": lambda book: [
        book.set_recipe(1, SCALED.then(Rotate(degrees=5)), "Cy", 1),
        book.set_recipe(1, SCALED, "Cy"),
    ],
    "nudged and reset": lambda book: [
        book.judge(1, 1, "Cy", nudges=[nudge]) for nudge in ((1, 0, 0, 1), (2, 0, 0, 1), STILL)
    ],
}


@pytest.mark.parametrize("look", LOOKS.values(), ids=LOOKS)
def test_looking_is_not_working_on_a_case(book, look):
    review = book.review(1, "", "Cy")
    look(book)
    assert (book.case(1).review, book.case(1).examiners) == (review, ["Ann"])
    assert book.review(1, "Again", "Cy")


def test_only_what_changes_the_compared_picture_changes_a_marks_basis():
    read, length = Recipe(steps=(READ,)), Measure(points=((0, 0), (9, 9)))
    same = [
        read,
        read.then(READ.as_confirmed(), Levels(gamma=2), Rotate(degrees=9), length),
        SCALED,
    ]
    others = [Recipe(), CORRECTED, SCALED.given(9), SCALED.given(upright=True)]
    assert len({*map(basis, same)}) == 1
    assert len({*map(basis, same + others)}) == 1 + len(others)
    assert basis(CORRECTED) == "f6d4772245642b61"  # It is stored, so no release may change it.


def test_a_correction_flags_the_searches_conclusion_and_links_that_rested_on_the_mark(book):
    book.conclude(1, "pattern only", "", "Ann")
    linked(book, 1, 2), book.review(2, "", "Cy")
    book.set_recipe(1, CORRECTED, "Ann")
    case, other = book.case(1), book.case(2)
    assert case.searches[0].outdated and case.marks[0].corrected_since
    assert (other.review, other.log[-1].summary) == (
        None,
        "link 1, whose other end is now corrected",
    )
    body, appendix = drafted(book)
    assert body.count("corrected since") == 2 and "corrected after this search" in appendix
    with pytest.raises(UsageError, match="look at that link again"):
        require_fit_to_circulate(book.series(1))
    with pytest.raises(UsageError, match="aligned again"):
        book.judge_link(1, "Ann", anew=True)

    book.keep_comparison(book.watched(1)[0], PARTS, [proposal(1, 2, score=9)])
    [waiting] = book.inbox().links
    assert (waiting.score, waiting.decision, waiting.needs_look) == (9, "confirmed", True)
    assert book.proposal(1).matrix[0][0] == 2
    again = book.judge_link(1, "Ben", revision=waiting.revision, anew=True)
    assert (again.examiner, again.needs_look, book.inbox().links) == ("Ben", False, [])


def test_a_proposal_that_a_correction_undoes_goes_unless_someone_has_touched_it(book):
    linked(book, 1, 2, None), linked(book, 1, 3, "rejected")
    book.propose_link(proposal(1, 4, score=0), "Ann")
    book.set_recipe(1, CORRECTED, "Ann")
    book.keep_comparison(book.watched(1)[0], PARTS, [])
    assert [link.id for link in book.links()] == [3, 2]
    assert sorted(book.outdated_links()) == [2, 3]


def test_a_linked_case_logs_a_withdrawal_and_the_series_keeps_its_number(book):
    linked(book, 1, 4, "rejected"), linked(book, 1, 2), linked(book, 2, 3), book.review(2, "", "Cy")
    book.withdraw("photo", 1, "Another case's", "Ben")
    case = book.case(2)
    assert (case.log[-1].action, case.review, case.examiners) == (
        Action.CHANGED_LINK,
        None,
        ["Ann"],
    )
    assert [member.number for member in book.series(2).members] == ["C-2", "C-3"]
    assert [(row.marks, row.searches, row.links) for row in book.cases()][-2:] == [
        (1, 0, 1),
        (0, 0, 0),
    ]
    book.withdraw("photo", 3, "Another case's", "Ben")
    assert (book.series(2).name, book.series(2).members) == ("Series 2", [])


def test_a_merged_series_leads_to_its_successor_and_no_number_is_given_twice(book):
    def numbers():
        return {s.id: [member.mark for member in s.members] for s in book.all_series()}

    linked(book, 1, 2), linked(book, 3, 4), linked(book, 2, 3)
    assert (numbers(), book.series(2).id) == ({1: [1, 2, 3, 4]}, 1)
    book.judge_link(3, "Ann", decision="rejected")
    assert numbers() == {1: [1, 2], 2: [3, 4]}
    for id, decision in (3, "confirmed"), (1, "rejected"), (3, "rejected"), (1, "confirmed"):
        book.judge_link(id, "Ann", decision=decision)
    assert numbers() == {1: [3, 4], 4: [1, 2]}
    assert linked(book, 1, 4, None).id == 5


def test_a_series_names_a_known_shoes_make_and_never_its_file_or_its_own_members(book):
    shoe = add_shoe(book, name="Dan Quill.png")
    linked(book, 1, 2), linked(book, 2, 3, None), link(book, book.mark(1), shoe, "confirmed")
    book.keep_problem(shoe.id, shoe.basis, "Dan Quill.png: it is blank")
    assert book.series(1).design == ""
    details = ShoeDetails(brand="Adidas", model="Seeley", retain_until="2999-01-01")
    book.correct_shoe(shoe.case_id, details, "Ann")
    series = book.series(1)
    assert series.design == "Adidas Seeley"
    assert series.commonness == "Open marks outside the series: 2. With a proposed link to it: 1."
    assert "Quill" not in series.model_dump_json() + book.inbox().model_dump_json()


def test_a_photo_has_one_scale(book):
    first, second = book.add_photo(
        2, "two.png", picture(7), "mark", "Ann", [SCALED, CORRECTED]
    ).marks
    book.set_recipe(first, SCALED.given(9), "Ann")
    assert book.mark(second).recipe == CORRECTED.given(9)
    book.set_recipe(first, SCALED, "Ann")
    assert book.mark(second).recipe == CORRECTED
    book.set_recipe(first, Recipe(), "Ann")
    assert book.mark(second).recipe.scale_step is None


def test_nothing_is_printed_at_true_size_on_a_scale_that_nobody_confirmed(book):
    read = Recipe(steps=(READ, Measure(points=((0, 0), (0, 36)))))
    book.set_recipe(1, read, "Ann")
    text = " ".join(drafted(book, true_size=True))
    assert ("At true size" in text, "4.5 cm" in text, book.case(1).account.unscaled) == (
        False,
        False,
        [1],
    )
    book.set_recipe(1, read.then(READ.as_confirmed()), "Ann")
    text = " ".join(drafted(book, true_size=True))
    assert "At true size" in text and "4.5 cm" in text


def test_the_account_the_report_and_the_bundle_agree(book):
    add_mark(book, 1, "untouched.png")
    book.judge(1, 2, "Ann", note="Too narrow")
    assert book.case(1).account.remarks == [
        "It will say that no conclusion is recorded on 1.png.",
        "It will only count, and not show, what nobody has worked on: untouched.png.",
    ]
    body, appendix = drafted(book)
    assert body.count("no conclusion") == 1 and "does not cover 1 other mark" in body
    assert "Too narrow Written by Ann 4.5 Noted" in appendix

    search(book, [book.mark(2)])
    report.issue(book, 1, "Ann"), report.issue(book, 2, "Ann")
    assert {"reports/1.pdf", "searches/1/1.png"} <= bundled(book, 2).keys()


def test_a_picture_of_the_wrong_kind_is_withdrawn_and_added_again(book):
    shoe = add_shoe(book)
    link(book, book.mark(1), shoe)
    changed = book.change_kind(shoe.photo_id, "sole photo", "Ann")
    assert (changed.role, changed.sha256, book.inbox().links) == ("sole photo", shoe.sha256, [])
    assert [item.mark for item in book.watched(shoe.case_id)] == changed.marks


def test_a_repeated_search_stores_no_picture_twice_and_a_purge_gives_the_room_back(book):
    before = set(book.vault.paths())
    mark = add_mark(book, book.open_case("C-5", "", "Ann"), "5.png")
    book.keep_search(5, [mark.id], snapshot([mark]), "Ann")
    once = set(book.vault.paths())
    book.keep_search(5, [mark.id], snapshot([mark]), "Ann")
    assert set(book.vault.paths()) == once > before
    book.purge(5, "", "Ann")
    assert set(book.vault.paths()) == before


def test_alerts_follow_their_marks_and_their_references(library):
    book = Casebook(library.store.path, library.store)
    mark, reference = (
        add_mark(book, book.open_case("1", "", "Ann"), "a.png"),
        library.references()[0],
    )

    def raised():
        leading = StandingOut("Then", 9, [replace(reference, added="3000")])
        for item in book.pending():
            book.keep_comparison(item, PARTS, [], [leading])
        return [alert.design for alert in book.inbox().alerts]

    library.edit(reference.id, "Birch", "Fell", {})
    assert raised() == ["Birch Fell"]
    assert "not mention Birch Fell, which leads for a.png" in book.case(1).account.remarks[-1]
    book.set_recipe(mark.id, CORRECTED, "Ann")
    assert (book.inbox().alerts, raised()) == ([], ["Birch Fell"])
    library.remove(reference.file)
    assert (raised(), book.inbox().total_alerts) == ([], 0)
    assert "Birch" not in str(book.case(1).account.remarks)


def test_designs_are_counted_by_what_examiners_tied_to_them(library):
    book, store = Casebook(library.store.path, library.store), library.store
    first, second = list({r.design: r for r in library.references()}.values())[:2]

    def shortlisted(mark, rank):
        kept = search(book, [mark], hashes=(first.sha256, second.sha256))
        book.judge(kept, rank, "Ann", decision="shortlisted")

    for number, (date, rank) in enumerate([("2020-03-01", 1), ("2020-04-09", 1), (None, 2)]):
        case = book.open_case(str(number), "", "Ann", CaseDetails(date=date))
        for mark in (add_mark(book, case, name) for name in ("heel.png", "toe.png")):
            shortlisted(mark, rank)
            book.conclude(mark.id, "possible design", "", "Ann")
    shortlisted(add_mark(book, book.open_case("unconcluded", "", "Ann"), "a.png"), 1)
    shortlisted(add_shoe(book), 1)

    months = popularity.popularity(book, store, first.design).months
    assert [(m.cases, m.known_shoes) for m in months] == [(0, 1), (1, 0), (1, 0)]
    assert [month.month for month in months[1:]] == ["2020-04", "2020-03"]
    april = popularity.ranking(book, store, *[CaseDetails(date="2020-04-09").date] * 2)
    assert ([(d.design, d.cases) for d in april.designs], april.undated) == ([(first.design, 1)], 1)
    library.remove(second.file)
    ranked = popularity.ranking(book, store, None, None).designs
    assert [(row.design, row.cases) for row in ranked] == [(first.design, 2), (None, 1)]


def test_the_log_credits_no_decision_to_whoever_only_notes_or_nudges(book):
    book.judge_link(linked(book, 1, 2).id, "Ben", note="Agreed", revision=1)
    book.judge(1, 1, "Ann", decision="shortlisted")
    book.judge(1, 1, "Ben", nudges=[(2, 0, 0, 1)], revision=1)
    assert [entry.summary for entry in book.case(1).log if entry.examiner == "Ben"] == [
        "link 1, only a note; it stays confirmed",
        "search 1, candidate 1, only a nudge; it stays shortlisted",
    ]


def test_one_mark_that_stands_sideways_does_not_lay_its_series_on_its_side():
    outline, quarter = np.array([[0, 0], [47, 0], [47, 63], [0, 63]]), rotation(90).tolist()
    tall = Portrait(picture(0, suffix=".jpg"), np.eye(3), outline, toe_is_up=True)
    links = [
        Proposal(marks=(2, 1), score=5, route="direct", matrix=quarter),
        Proposal(marks=(2, 3), score=5, route="direct", matrix=np.eye(3).tolist()),
    ]
    shown = read_image(Mosaic(dict.fromkeys((1, 2, 3), tall), links).picture(2), grey=True)
    height, width = np.ptp(np.argwhere(shown < 0.7), axis=0)
    assert height > width


def test_a_report_shows_the_corrected_marks_overlay_first_and_flags_the_earlier(book):
    book.judge(1, 1, "Ann", decision="shortlisted")
    later = search(book, [book.set_recipe(1, CORRECTED, "Ann")])
    book.judge(later, 1, "Ann", decision="shortlisted")
    body = drafted(book)[0]
    assert body.index("Search 2.") < body.index(f"Search 1. {report.OUTDATED}")
