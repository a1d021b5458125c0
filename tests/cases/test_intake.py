"""Which case each photo of a folder goes to, whatever the table. Nothing here is searched."""

import datetime
import gzip
import io

import openpyxl
import pytest
from casework import picture, stored_bytes

from treadbase.cases.audit import problems
from treadbase.cases.casebook import Casebook
from treadbase.cases.details import CaseDetails
from treadbase.cases.intake.dates import order_of, read_date
from treadbase.cases.intake.plan import plan
from treadbase.errors import InputError, UsageError

PHOTOS = ["week/2030-17/IMG_1.JPG", "week/2030-17-B/IMG_1.JPG", "week/loose.jpg", "week/x/y/2.png"]


def numbers(photos, table=None):
    planned = plan(photos, {"cases.csv": table.encode()} if table else {}, None)
    return planned.problem or [planned.destinations[photo].cover.number for photo in photos]


def workbook(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def test_with_no_table_each_subfolder_and_each_loose_photo_is_a_case():
    assert numbers(PHOTOS) == ["2030-17", "2030-17-B", "loose", "x"]
    assert numbers(["a/1.jpg", "a/2.jpg", "b/1.jpg", "c.jpg"]) == ["a", "a", "b", "c"]
    assert numbers(["1.jpg", "1.nef", "10.jpg"]) == ["1", "1", "10"]


@pytest.mark.parametrize(
    "table",
    [
        "case\n2030/17\n2030/17 b",
        "Case No.;Photo\n2030/17;2030-17\\img_1.jpg\n2030/17 b;D:\\Scenes\\week\\2030-17-B\\IMG_1",
        "case,folder\n2030/17,2030-17\n2030/17 b,2030-17-b",
        "case,file\n2030/17,IMG_1.JPG\n2030/17 b,IMG_1.JPG",
    ],
)
def test_a_row_finds_its_photos_by_name_by_folder_or_by_case_number(table):
    assert numbers(PHOTOS, table) == ["2030/17", "2030/17 b", "loose", "x"]


def test_a_case_number_claims_no_other_cases_photos():
    assert numbers(PHOTOS, "case\n2030/17") == ["2030/17", "2030-17-B", "loose", "x"]
    photos = ["17 May/17.jpg", "17 May/17_2.jpg", "17 May/17-B_1.jpg", "17 May/170.jpg"]
    assert numbers(photos, "case\n17\n17-B") == ["17", "17", "17-B", "170"]


def test_a_file_that_did_not_arrive_is_not_taken_from_another_cases_folder():
    table = {"t.csv": b"case,file\n2030/18,2030-18/IMG_1.JPG\n2030/17,\n9,D:/camera/loose.jpg"}
    planned = plan([PHOTOS[0], PHOTOS[2]], table, None)
    assert [place.cover.number for place in planned.destinations.values()] == ["2030/17", "9"]
    assert "2030-18/IMG_1.JPG did not arrive" in planned.notes[0]


def test_a_folder_is_one_case_though_the_table_names_only_some_of_its_photos():
    photos = ["week/A17/gate.jpg", "week/A17/hall.jpg"]
    planned = plan(photos, {"t.csv": b"case,file\nA17,hall.jpg"}, None)
    [cover] = {place.cover for place in planned.destinations.values()}
    assert (cover.number, cover.stated) == ("A17", True)


def test_a_photo_that_could_belong_to_two_cases_is_filed_in_neither():
    assert "several files are named IMG_1.JPG" in numbers(PHOTOS, "case,file\nQ,IMG_1.JPG")
    assert "several files are named IMG_1" in numbers(PHOTOS, "case,file\nQ,IMG_1")
    assert "several cases: P, Q" in numbers(PHOTOS, "case,file\nP,loose.jpg\nQ,loose")


@pytest.mark.parametrize(
    "table",
    [
        b"case,file,offence,date,place,exhibit,ppi\n7,a.jpg,Theft,2030-04-13,Z\xc3\xbcrich,A/1,254\n"
        b"7,b.jpg,,,,A/2,",
        "Week 15\n\nCRIME REF\tFile Name\tOffense Type\tDate\tLocation\tExhibit No\tpx/cm\n"
        "7\tA.JPG\tTheft\t13/04/30\tZürich\tA/1\t100,0\n\n7\tb\t\t\t\tA/2\t".encode("utf-16"),
        gzip.compress(
            "case,file,offence,date,place,exhibit,px per cm\n"
            '7,a.jpg,Theft,"Saturday, 13 April 2030",Zürich,A/1,254 ppi\n,b.jpg,,,,A/2,'.encode()
        ),
        workbook(
            ["Case number", "Photo", "Offence", "Offence date", "Address", "Exhibits", "DPI"],
            [7, "a.jpg", "Theft", datetime.datetime(2030, 4, 13), "Zürich", "A/1", 254],
            [None, "b.jpg", None, None, None, "A/2"],
        ),
    ],
    ids=[
        "clean",
        "saved from Excel",
        "packed, with a blank number",
        "workbook, with a merged cell",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_tables_cases(table):
    planned = plan(["w/a.jpg", "w/b.jpg"], {"w/cases": table}, None)
    first, second = planned.destinations.values()
    assert (planned.notes, first.cover.number, first.cover) == ([], "7", second.cover)
    assert (first.px_per_cm, second.px_per_cm) == (pytest.approx(100), None)
    assert first.cover.details == CaseDetails(
        offence="Theft", date="2030-04-13", place="Zürich", exhibits="A/1, A/2", status="new"
    )


def test_whatever_a_table_leaves_unused_is_named():
    table = b"case,file,date,ppi,weather\n1,a.jpg,Tuesday,high,wet\n2,gone.jpg,,,\n3,,,,"
    notes = " ".join(plan(["a.jpg", "b.jpg"], {"t.csv": table, "readme.txt": b"Hi"}, None).notes)
    for named in "weather", "Tuesday", "high", "gone.jpg", "row 4", "b.jpg", "readme.txt":
        assert named in notes


@pytest.mark.parametrize(
    "text", ["2030-04-03T23:10:00Z", "3rd April 2030", "Apr 3, 2030", "3.4.2030", "4/3/30 9:15 PM"]
)
def test_dates_are_read_in_their_usual_forms(text):
    assert read_date(text, "month-first") == datetime.date(2030, 4, 3)


@pytest.mark.parametrize(
    "text", ["Tuesday, 3 September 2024", "3 Sept 2024", "20240903", "3-Sep-24"]
)
def test_dates_are_read_with_weekdays_and_short_months(text):
    assert read_date(text, "day-first") == datetime.date(2024, 9, 3)


@pytest.mark.parametrize("text", ["300413", "13/04/2162", "13/04/0024"])
def test_an_unlikely_date_is_not_taken(text):
    assert read_date(text, "day-first") is None


@pytest.mark.parametrize(
    ("column", "cell", "px_per_cm"),
    [
        ("px per cm", "101.6 ppi", 40),
        ("px per cm", "12 px/mm", 120),
        ("ppi", "40 pixels per cm", 40),
        ("px/mm", "4", 40),
        ("px per cm", "59.055", 59.055),
        ("ppi", "2.400", None),
        ("ppi", "300 lpi", None),
    ],
)
def test_a_scales_unit_is_converted_or_the_scale_is_refused(column, cell, px_per_cm):
    planned = plan(["a.jpg"], {"t.csv": f"case,file,{column}\n1,a.jpg,{cell}".encode()}, None)
    assert planned.destinations["a.jpg"].px_per_cm == pytest.approx(px_per_cm)
    assert (cell in " ".join(planned.notes)) == (px_per_cm is None)


def test_a_blank_number_is_not_guessed_and_two_spellings_of_one_are_one():
    table = "case,file,offence\n1,a.jpg,Theft\n,b.jpg,Arson"
    assert "row 3: it has no case number" in numbers(["a.jpg", "b.jpg"], table)
    assert len({*numbers(["a.jpg", "b.jpg"], "case,file\nK\u00f6ln/1,a\nKo\u0308ln/1,b")}) == 1


def test_the_order_of_day_and_month_is_told_from_the_column_or_else_asked_for():
    assert order_of(["3/4/2030", "13/4/2030"]) == order_of(["4/4/2030", "?"]) == "day-first"
    assert order_of(["3/4/2030", "4/13/2030"]) == "month-first"
    assert order_of(["3/4/2030"]) is order_of(["13/4/2030", "4/13/2030"]) is None
    tables = {"t.csv": b"case,date\na,3/4/2030"}
    assert plan(["a.jpg"], tables, None).ambiguous_dates
    chosen = plan(["a.jpg"], tables, "month-first")
    assert (chosen.problem, chosen.destinations["a.jpg"].cover.details.date.month) == (None, 3)


@pytest.fixture
def book(tmp_path):
    yield Casebook(tmp_path)
    assert problems(tmp_path) == []


def started(book, files):
    id = book.begin_intake("Ann")
    for path, content in files.items():
        book.receive(id, path, content)
    book.start_intake(id, None, "job")
    return id


def filed(book, files):
    id = started(book, files)
    for arrival in book.unfinished_arrivals(id):
        try:
            book.arrival_content(arrival)
            book.file_arrival(arrival, [], "", "Ann")
        except InputError as error:
            book.settle_arrival(arrival, "refused", str(error))
    return [(case.number, [file.state for file in case.files]) for case in book.intake(id).cases]


def test_next_weeks_photo_of_the_same_name_is_another_case_and_a_repeat_adds_nothing(book):
    litter = {"._IMG_1.png": b"", "Thumbs.db": b"", "~$cases.xlsx": b""}
    assert filed(book, {"IMG_1.png": picture(1)} | litter) == [("IMG_1", ["filed"])]
    assert filed(book, {"IMG_1.png": picture(2)}) == [("IMG_1 (2)", ["filed"])]
    assert filed(book, {"IMG_1.png": picture(2)}) == [("IMG_1 (2)", ["refused"])]
    book.correct(2, "2030/17", "", "Ann")
    assert filed(book, {"IMG_1.png": picture(2)}) == [("IMG_1 (2)", ["refused"])]
    assert [case.marks for case in book.cases()] == [1, 1]


def test_a_number_in_a_table_adds_to_its_case_and_overwrites_nothing(book):
    book.open_case("7", "", "Ben", CaseDetails(place="Elm Road", exhibits="A/1", status="closed"))
    table = b"case,file,place,offence,exhibit\n7,a.png,Oak Road,Theft,A/2"
    assert filed(book, {"a.png": picture(1), "t.csv": table}) == [("7", ["filed"])]
    assert book.case(1).details == CaseDetails(
        offence="Theft", place="Elm Road", exhibits="A/1, A/2", status="new"
    )
    [shown] = book.intake(*book.intakes()).cases
    assert shown.details == book.case(1).details
    assert shown.warnings == [
        "the table's place is Oak Road, but the case has Elm Road, which stays"
    ]


def test_a_purge_reaches_the_photos_of_its_case_that_still_wait(book, tmp_path):
    table = b"case,file,place\n7,hall.png,Elm Road\n7,yard.png,Oak Road"
    id = started(book, {"hall.png": picture(1), "yard.png": picture(2), "t.csv": table})
    first, second = book.unfinished_arrivals(id)
    book.file_arrival(first, [], "", "Ann")
    book.purge(1, "", "Ben")
    with pytest.raises(UsageError, match="purged"):
        book.file_arrival(second, [], "", "Ann")
    stored = stored_bytes(tmp_path)
    assert [t for t in (b"hall", b"yard", b"Road", picture(2)[99:139]) if t in stored] == []


WEEK = {"hall.png": picture(1), "t.csv": b"case,file,place\n7,hall.png,Elm Road"}


def test_a_folder_dropped_again_after_its_case_was_renumbered_adds_nothing(book):
    filed(book, WEEK)
    book.correct(1, "2030/7", "", "Ann")
    assert filed(book, WEEK) == [("2030/7", ["refused"])]
    assert [case.marks for case in book.cases()] == [1]
    [waiting] = book.intake(started(book, WEEK)).cases
    assert "will not be added" in waiting.files[0].note


@pytest.mark.parametrize("again", [WEEK, {"yard.png": picture(2), "t.csv": b"case,file\n7,yard"}])
def test_a_purge_reaches_a_folder_that_stopped_at_its_preview(book, tmp_path, again):
    filed(book, WEEK)
    id = book.begin_intake("Ann")
    for path, content in (again | {"other.png": picture(3)}).items():
        book.receive(id, path, content)
    book.purge(1, "", "Ben")
    traces = b"hall", b"yard", b"Elm", picture(1)[99:139], picture(2)[99:139]
    assert [trace for trace in traces if trace in stored_bytes(tmp_path)] == []
    assert [case.number for case in book.intake(id).cases] == ["other"]


def test_only_a_folder_that_is_wholly_settled_is_forgotten_with_age(book):
    unstarted, stopped = book.begin_intake("Ann"), started(book, WEEK)
    settled = started(book, {"broken.png": b"x"})
    book.settle_arrival(*book.unfinished_arrivals(settled), "refused")
    book.drop_filed_intakes(older_than_days=-1)
    assert book.intakes() == [folder.id for folder in book.inbox().folders] == [stopped, unstarted]
    assert book.arrival_content(*book.unfinished_arrivals(stopped)) == picture(1)


def test_a_wrong_table_can_be_taken_back(book):
    id = book.begin_intake("Ann")
    for path, content in (WEEK | {"right.csv": b"case,file\n8,hall.png"}).items():
        book.receive(id, path, content)
    assert "several cases" in book.intake(id).problem
    book.take_back(id, "t.csv")
    assert (book.intake(id).tables, book.intake(id).cases[0].number) == (["right.csv"], "8")
