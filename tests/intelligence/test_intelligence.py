"""Folders, known shoes and standing searches through the API, with real searches."""

import datetime
import hashlib
import re
import shutil

import numpy as np
import pytest
from casework import NEXT_YEAR, SCALED, stored_bytes, words
from conftest import MARK, SOLES
from serving import running

from treadbase import Library
from treadbase.cases.audit import problems
from treadbase.formats.images import encode_image, read_image
from treadbase.intelligence.casework import Casework
from treadbase.system.jobs import Stopped

TABLE = (
    b"Case No;File;Offence;Date\n30/1;hall.jpg;Burglary;13/04/2030\n30/2;yard.png;Theft;2/4/2030"
)


class Api:
    """Every call must succeed."""

    def __init__(self, server):
        self.server = server

    def raw(self, method, path, **options):
        answer = self.server.call(method, path, **options)
        assert answer.status_code == 200, answer.text
        return answer.content

    def __call__(self, method, path, **options):
        answer = self.server.call(method, path, **options)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def inbox(self):
        """Once nothing is left to compare."""
        while job := self("POST", "inbox/refresh"):
            assert self.server.bench.jobs.wait(job["id"]).state == "finished"
        return self("GET", "inbox")


@pytest.fixture(scope="module")
def sole(built, mark):
    """The reference that left the sample mark."""
    return built.search(mark, top=1).candidates[0]


@pytest.fixture(scope="module")
def week(built, sole, tmp_path_factory):
    """A library that lacks the sample mark's design, after a folder with that mark twice."""
    library = Library(shutil.copytree(built.store.path, tmp_path_factory.mktemp("week") / "lib"))
    library.remove(*sole.files)
    files = {
        "hall.jpg": MARK.read_bytes(),
        "yard.png": encode_image(np.rot90(read_image(MARK))),
        "broken.jpg": b"no picture",
        "cases.csv": TABLE,
    }
    with running(library) as server:
        api = Api(server)
        id = api("POST", "intakes")["id"]
        for name, content in files.items():
            api("PUT", f"intakes/{id}/files?path=week/{name}", data=content)
        server.bench.jobs.wait(api("POST", f"intakes/{id}/start")["job"]["id"])
    return library.store.path


@pytest.fixture(scope="module")
def stocked(week, sole, tmp_path_factory):
    """The same with the design added, how much was pending at the next start, and the alerts."""
    library = Library(shutil.copytree(week, tmp_path_factory.mktemp("stocked") / "lib"))
    library.add(SOLES / sole.files[0], catalog=SOLES / "catalog.csv")
    with running(library) as server:
        api = Api(server)
        return library.store.path, api("GET", "inbox?limit=0")["pending"], api.inbox()["alerts"]


@pytest.fixture
def library(request, week, tmp_path):
    folder = request.getfixturevalue("stocked")[0] if hasattr(request, "param") else week
    yield Library(shutil.copytree(folder, tmp_path / "lib"))
    assert problems(tmp_path / "lib") == []


@pytest.fixture
def api(library):
    with running(library) as server:
        yield Api(server)


def correlation(first, second):
    pictures = [read_image(content, grey=True) for content in (first, second)]
    both = (pictures[0] < 0.8) & (pictures[1] < 0.8)
    return np.corrcoef(pictures[0][both], pictures[1][both])[0, 1]


def test_a_folder_becomes_a_queue_of_searched_cases_and_a_series_with_its_bulletin(api):
    [intake] = api("GET", "intakes")
    states = {case["number"]: case["files"][0]["state"] for case in intake["cases"]}
    assert states == {"broken": "refused", "30/1": "searched", "30/2": "searched"}
    queue = api("GET", "cases?status=new")
    assert [(c["details"]["offence"], c["searches"]) for c in queue] == [
        ("Theft", 1),
        ("Burglary", 1),
    ]

    [link] = api.inbox()["links"]
    pictures = [api.raw("GET", f"links/{link['id']}/pictures/{e['mark']}") for e in link["ends"]]
    assert correlation(*pictures) > 0.6
    api("PUT", f"links/{link['id']}?revision=0", json={"decision": "confirmed"})
    [series] = api("GET", "series")
    assert [member["number"] for member in series["members"]] == ["30/2", "30/1"]
    bulletin = words(
        api.raw("POST", f"series/{series['id']}/bulletin", json={"note": "Keep watch"})
    )
    assert all(text in bulletin for text in ("30/1", "30/2", "Burglary", "Keep watch"))
    assert api("GET", "cases/1")["log"][-1]["action"] == "made a bulletin"


def test_a_design_added_while_the_server_was_down_raises_its_unsolved_marks(stocked, sole):
    _, pending, alerts = stocked
    assert pending == 1
    assert {alert["mark"]["number"] for alert in alerts} == {"30/1", "30/2"}
    assert {alert["design"] for alert in alerts} == {f"{sole.brand} {sole.model}"}


@pytest.mark.parametrize("library", ["stocked"], indirect=True)
def test_a_photo_of_a_known_shoe_raises_its_marks_until_its_retention_ends(api, library, sole):
    details = {"person": "Dan Quill", "retain_until": str(NEXT_YEAR)}
    shoe, photo = api("POST", "shoes", json=details)["id"], (SOLES / sole.files[0]).read_bytes()
    assert api("POST", f"shoes/{shoe}/pictures?name=q.jpg", data=photo)["role"] == "sole photo"
    ends = [[end["number"] for end in link["ends"]] for link in api.inbox()["links"]]
    assert sorted(ends[:2]) == [["30/1", "Known shoe 3"], ["30/2", "Known shoe 3"]]
    assert api("GET", f"shoes/{shoe}")["suggested"]["label"]

    casework = api.server.bench.casework
    casework.purge_expired(NEXT_YEAR)
    assert api("GET", "shoes?text=quill")
    casework.purge_expired(NEXT_YEAR + datetime.timedelta(days=1))
    assert (api("GET", "shoes"), api.inbox()["total_links"]) == ([], 1)
    stored = stored_bytes(library.store.path)
    assert b"Quill" not in stored and b"q.jpg" not in stored
    assert casework.book.vault.get(hashlib.sha256(photo).hexdigest()) is None


def test_an_intake_that_is_cut_short_files_and_searches_each_photo_once(library, monkeypatch):
    casework = Casework(library)
    book, id = casework.book, casework.book.begin_intake("Ann")
    book.receive(id, "porch.png", encode_image(read_image(MARK)))
    keep, stops = book.keep_comparison, [Stopped]

    def stopped_once(*arguments):
        if stops:
            raise stops.pop()
        keep(*arguments)

    monkeypatch.setattr(book, "keep_comparison", stopped_once)
    with casework.working():
        casework.jobs.wait(casework.filer.start(id, None, "Ann").job.id)
    case = book.case(3)
    assert (stops, len(case.photos), len(case.searches), len(case.links)) == ([], 1, 1, 2)


def test_an_intake_that_is_cancelled_is_not_called_filed_and_can_be_resumed(library):
    casework = Casework(library)
    filer, id = casework.filer, casework.book.begin_intake("Ann")
    casework.book.receive(id, "broken.png", b"no picture")
    casework.jobs.cancel(filer.start(id, None, "Ann").job.id)
    assert (filer.intake(id).state, filer.intake(id).job.state) == ("filing", "cancelled")
    with casework.working():
        casework.jobs.wait(filer.start(id, None, "Ann").job.id)
    assert filer.intake(id).state == "finished"


def test_a_picture_too_small_to_search_is_filed_and_not_called_searched(library):
    casework = Casework(library)
    filer, id = casework.filer, casework.book.begin_intake("Ann")
    casework.book.receive(id, "speck.png", encode_image(np.eye(24)))
    with casework.working():
        casework.jobs.wait(filer.start(id, None, "Ann").job.id)
    [case] = filer.intake(id).cases
    assert (case.files[0].state, casework.book.case(case.id).searches) == ("unsearchable", [])
    assert re.fullmatch(r"Not searched: [^.]*px across[^.]*\.", case.files[0].note)
    assert [one.mark.label for one in casework.book.inbox().left_out] == ["speck.png"]


def test_the_rounds_wait_for_a_mark_to_hold_still_and_name_what_cannot_be_compared(library):
    casework = Casework(library)
    book, intelligence = casework.book, casework.intelligence

    def queued_by_a_round():
        intelligence.refresh_when_quiet()
        return casework.jobs.recent("standing", most_ended=0)

    assert queued_by_a_round() == []
    [mark] = book.add_photo(1, "blank.png", encode_image(np.ones((99, 99))), "mark", "Ann").marks
    assert queued_by_a_round() == []
    book.set_recipe(mark, SCALED, "Ann")
    assert queued_by_a_round() == []
    [job] = queued_by_a_round()
    with casework.working():
        assert casework.jobs.wait(job.id).state == "finished"
    inbox = intelligence.inbox(0, 9)
    assert ([one.mark.label for one in inbox.left_out], inbox.pending) == (["blank.png"], 0)
    assert intelligence.refresh() is None and intelligence.refresh(retry=True)
