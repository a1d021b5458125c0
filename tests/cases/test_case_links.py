"""The rules of known shoes, links, series and alerts. Nothing here is searched."""

import datetime
import os

import pytest
from casework import NEXT_YEAR, add_mark, add_shoe, bundled, link, search, stored_bytes

from treadbase.cases.actions import Action
from treadbase.cases.audit import problems
from treadbase.cases.book.index import StandingOut
from treadbase.cases.casebook import Casebook
from treadbase.cases.details import CaseDetails, ShoeDetails
from treadbase.errors import ConflictError, NotFoundError, UsageError
from treadbase.library.records import Reference

PARTS = {"summary": b"a summary", "whole": b"its features", "portrait": b"its portrait"}


@pytest.fixture
def book(tmp_path):
    yield Casebook(tmp_path)
    assert problems(tmp_path) == []


@pytest.fixture
def marks(book):
    """One in each of four cases, whose offences were in the reverse order."""
    details = [CaseDetails(place=f"{n} Elm Road", date=f"2030-04-0{5 - n}") for n in range(1, 5)]
    cases = [book.open_case(f"2030/{n}", "", "Ann", d) for n, d in enumerate(details, 1)]
    return [add_mark(book, case, f"scene{case}.png") for case in cases]


def waiting(book):
    return [link.id for link in book.inbox().links]


def test_a_decision_is_logged_in_both_cases_and_lapses_both_reviews(book, marks):
    book.review(1, "", "Cy"), book.review(2, "", "Cy")
    proposed = link(book, marks[0], marks[1])
    assert book.case(1).review and book.case(1).examiners == ["Ann"]
    book.judge_link(proposed.id, "Ben", decision="confirmed", revision=0)
    for case in book.case(1), book.case(2):
        assert (case.log[-2].examiner, case.log[-2].summary) == ("Ben", "link 1, confirmed")
        assert (case.review, case.examiners) == (None, ["Ann", "Ben"])
        assert [(end.decision, end.series) for end in case.links] == [("confirmed", 1)]
    with pytest.raises(ConflictError):
        book.judge_link(proposed.id, "Di", decision="rejected", revision=0)
    noted = book.judge_link(proposed.id, "Di", note="Same bars", revision=1)
    assert [(r.decision, r.note) for r in noted.rulings] == [
        ("confirmed", ""),
        ("confirmed", "Same bars"),
    ]
    assert (noted.examiner, book.case(2).links[0].examiner) == ("Ben", "Ben")


def test_a_known_shoe_is_compared_again_when_one_of_its_pictures_is_withdrawn(book):
    first = add_shoe(book)
    second = add_mark(book, first.case_id, "better.png", role="test impression")
    for picture in book.pending():
        book.keep_comparison(picture, PARTS, [])
    assert book.pending() == []
    book.withdraw("photo", first.photo_id, "Blurred", "Ann")
    assert [picture.mark for picture in book.pending()] == [second.id]


def test_a_rejected_link_is_not_proposed_again_from_either_end(book, marks):
    rejected = link(book, marks[0], marks[1], "rejected")
    assert link(book, marks[1], marks[0]) == rejected
    assert waiting(book) == []


def test_a_link_joins_different_cases_and_never_two_known_shoes(book, marks):
    own_impression = add_mark(book, 2, "inked.png", role="test impression")
    for pair in (
        (marks[0], add_mark(book, 1, "toe.png")),
        (marks[0], own_impression),
        (add_shoe(book), add_shoe(book)),
    ):
        with pytest.raises(UsageError):
            link(book, *pair)


def test_series_merge_and_split_as_their_links_are_decided(book, marks):
    def numbers(series):
        return [member.number for member in series.members]

    link(book, marks[0], marks[1], "confirmed"), link(book, marks[2], marks[3], "confirmed")
    bridge, spare = link(book, marks[1], marks[2]), link(book, marks[0], marks[3], score=9)
    assert (len(book.all_series()), waiting(book)) == (2, [spare.id, bridge.id])

    book.judge_link(bridge.id, "Ann", decision="confirmed")
    [series] = book.all_series()
    assert (series.id, numbers(series)) == (1, ["2030/4", "2030/3", "2030/2", "2030/1"])
    assert (book.series(2), waiting(book)) == (series, [])

    book.withdraw("photo", marks[1].photo_id, "Another case's", "Ann")
    assert [numbers(series) for series in book.all_series()] == [["2030/4", "2030/3"]]
    assert (waiting(book), book.case(1).links[0].link) == ([spare.id], spare.id)


def test_a_known_shoe_is_one_member_whichever_picture_was_linked(book, marks):
    left = add_shoe(book)
    right = add_mark(book, left.case_id, "right.png", role="test impression")
    between_marks = link(book, marks[2], marks[3], score=20)
    first = link(book, marks[0], left)
    assert link(book, marks[0], right).id == first.id
    assert waiting(book) == [first.id, between_marks.id]
    link(book, marks[0], left, "confirmed"), link(book, marks[1], right, "confirmed")
    members = [member.number for member in book.series(first.id).members]
    assert members == ["2030/2", "2030/1", "Known shoe 5"]
    assert [case.id for case in book.cases()] == [4, 3, 2, 1]


def test_a_known_shoe_is_not_kept_past_its_date_nor_given_one_that_has_passed(book):
    shoe, day = add_shoe(book).case_id, datetime.timedelta(days=1)
    assert (book.expired_shoes(NEXT_YEAR), book.expired_shoes(NEXT_YEAR + day)) == ([], [shoe])
    with pytest.raises(UsageError, match="has passed"):
        book.correct_shoe(shoe, ShoeDetails(retain_until="2001-01-01"), "Ann")
    assert [found.id for found in book.shoes("QUILL dan")] == [shoe]
    with pytest.raises(UsageError, match="known shoes are numbered"):
        book.open_case("known  shoe 2", "", "Ann")


def test_disclosing_a_case_exposes_nothing_of_what_it_is_linked_to(book, marks):
    link(book, marks[0], marks[1], "confirmed", "As at the pharmacy")
    link(book, marks[0], add_shoe(book), "confirmed", "Worn by Quill")
    disclosed = b"".join(bundled(book, 1).values())
    assert b"link 1, confirmed" in disclosed and b"1 Elm Road" in disclosed
    secrets = [b"2030/2", b"2 Elm", b"scene2", b"pharmacy", b"Quill", b"custody.png"]
    assert [secret for secret in secrets if secret in disclosed] == []


@pytest.mark.parametrize("kind", ["case", "known shoe"])
def test_a_purge_leaves_nothing_in_links_the_inbox_or_the_index(book, marks, tmp_path, kind):
    gone = marks[3] if kind == "case" else add_shoe(book, "4 Elm Road", "scene4b.png")
    name, pixels = gone.name.encode(), book.original(gone.photo_id)[99:139]
    book.keep_comparison(book.watched(gone.case_id)[0], PARTS, [])
    link(book, marks[0], gone, "confirmed", "As at the pharmacy"), link(book, marks[1], gone)
    review = book.review(1, "", "Cy")
    os.link(tmp_path / "cases.sqlite-journal", tmp_path / "journal's blocks")
    book.purge(gone.case_id, "Retention ended", "Ben")
    if kind == "known shoe":
        assert book.shoe(gone.case_id).details is None
        book.purge(4, "", "Ben")

    stored = stored_bytes(tmp_path)
    traces = [name, pixels, b"4 Elm", b"pharmacy", *PARTS.values()]
    assert [trace for trace in traces if trace in stored] == []
    assert (waiting(book), book.all_series(), book.case(1).links) == ([], [], [])
    assert (book.case(1).review, book.case(1).log[-1].action) == (review, Action.REMOVED_LINK)
    with pytest.raises(NotFoundError):
        book.link(1)


def test_what_was_closed_or_changed_is_compared_again(book, marks):
    for item in book.pending():
        book.keep_comparison(item, PARTS, [])
    assert book.pending() == []
    book.describe(1, CaseDetails(status="closed"), "Ann")
    book.set_recipe(2, marks[1].recipe.given(9), "Ann")
    [changed] = book.pending()
    book.keep_comparison(changed, PARTS, [])
    book.describe(1, CaseDetails(status="open"), "Ann")
    assert (changed.mark, [item.mark for item in book.pending()]) == (2, [1])


def test_only_a_design_that_is_news_for_an_unsolved_mark_raises_an_alert(book, marks):
    def raised(label, sha256="new", added="2001", clear=True):
        reference = Reference(len(label), sha256, "a.png", "print", added=added)
        for item in book.watched():
            book.keep_comparison(item, PARTS, [], [StandingOut(label, 9, [reference], clear)])
        return [alert.mark.mark for alert in book.inbox().alerts if alert.design == label]

    search(book, marks[:1])
    book.judge(search(book, marks[1:2]), 1, "Ann", decision="shortlisted")
    book.conclude(2, "similar design", "", "Ann")
    book.describe(4, CaseDetails(status="closed"), "Ann")
    assert raised("Shown by its search", sha256="") == []
    assert raised("Only a family", clear=False) == []
    assert raised("Added later", added="3000", clear=False) == [3, 1]
    book.close_alert(1, "dismissed", "Ann")
    assert raised("Added later", added="3000") == [3]
    assert raised("Alder Vale") == [1]
    search(book, marks[:1])
    assert raised("Alder Vale") == []
