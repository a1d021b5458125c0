"""A whole library as the release of format 3 left it, with its index, profiles and uploads."""

import sqlite3
import zipfile
from contextlib import closing

import pytest
from conftest import ROOT
from serving import running

from treadbase import Library
from treadbase.cases.casebook import Casebook
from treadbase.intelligence.casework import Casework, NewSearch


@pytest.fixture
def library(tmp_path):
    with zipfile.ZipFile(ROOT / "tests/fixtures/library-3.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def stored(library, query):
    with closing(sqlite3.connect(library / Casebook.FILE)) as db:
        return db.execute(query).fetchall()


def test_what_people_stored_opens_whole_and_the_rest_is_derived_again(library):
    old_log, [[report]] = (
        stored(library, "SELECT * FROM log"),
        stored(library, "SELECT file FROM reports"),
    )
    pdf = (library / "casework" / report[:2] / report).read_bytes()
    casework = Casework(Library(library))
    book, references = casework.book, casework.library.references()
    assert [(r.model, r.design == references[1].design) for r in references] == [
        ("Ridge", False),
        ("Vale", True),
        ("Fell", True),
    ]

    with casework.working():
        while job := casework.intelligence.refresh():
            assert casework.jobs.wait(job.id).state == "finished"
        searched = casework.jobs.wait(casework.start_search(2, NewSearch(marks=[2]), "Ann").id)
    assert book.search(searched.result["search"]).candidates[0].label == "Alder Ridge"

    case, series = book.case(1), book.series(1)
    assert (book.report(1), case.review.examiner) == (pdf, "Cy")
    assert [entry.signature for entry in case.note_entries] == ["Ann", "Ben"]
    assert (case.marks[0].named, case.marks[0].corrected_since) == (["Alder Ridge"], False)
    assert (case.searches[0].outdated, case.account.faults) == (False, [])
    assert [(link.note, link.needs_look) for link in series.links] == [
        ("As at the pharmacy", False)
    ]
    assert casework.intelligence.aligned_picture(series.links, 2)
    assert (book.shoe(3).details.person, bool(book.case(4).purged)) == ("Dan Quill", True)
    assert stored(library, "SELECT * FROM log")[: len(old_log)] == old_log
    assert casework.library.check()[1] == []


def test_uploads_that_were_waiting_are_taken_over(library):
    sent = {file.name: file.read_bytes() for file in library.glob("incoming/*/*/*")}
    with running(Library(library)) as server:
        book = server.bench.book
        waiting = {one["state"]: one for one in server.call("GET", "imports").json()}
        uploads = [book.upload(id).files for id in book.uploads_of_references()]
        [folder] = server.call("GET", "intakes").json()
    assert (waiting["uploading"]["done"], waiting["uploading"]["total"]) == (3, 4)
    assert (len(waiting), folder["cases"][0]["number"]) == (2, "2026/9")
    assert {path: file.read_bytes() for files in uploads for path, file in files.items()} == {
        ("more/03.png" if name == "03.png" else name): content for name, content in sent.items()
    }
    assert not (library / "incoming").exists()
