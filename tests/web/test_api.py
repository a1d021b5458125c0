"""The HTTP API, against a real server."""

import io
import json
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from casework import picture, words
from conftest import DECOYS, MARK, SAMPLES
from serving import running

from treadbase import Library
from treadbase.cases.audit import problems
from treadbase.formats.images import read_image
from treadbase.intelligence import casework as work
from treadbase.marks import completion
from treadbase.marks.recipe import Outline, Recipe
from treadbase.web import limits

SECRET = "a long enough secret"


@pytest.fixture
def server(library):
    with running(library, SECRET) as server:
        server.call("POST", "cases", json={"number": "1"}).raise_for_status()
        yield server
    assert problems(library.store.path) == []


@pytest.fixture
def call(server):
    return server.call


def add_mark(call, case=1, name="m.jpg"):
    mark = call("POST", f"cases/{case}/marks?name={name}", data=MARK.read_bytes()).json()["id"]
    recipe = Recipe.read(SAMPLES / "recipe.json").given(upright=True).model_dump(mode="json")
    call("PUT", f"marks/{mark}/recipe", json=recipe).raise_for_status()
    return mark


def ended(call, job):
    while (job := call("GET", f"jobs/{job['id']}").json())["state"] in ("queued", "running"):
        time.sleep(0.05)
    return job


def test_a_script_with_the_secret_does_a_whole_case_with_no_revisions(call):
    def ok(method, path, examiner="Ann%20L%C3%A9e", **options):
        answer = call(method, path, {"X-Examiner": examiner}, **options)
        assert answer.status_code == 200, answer.text
        return answer

    assert add_mark(call) == 1
    assert ok("GET", "marks/1").json()["px_per_cm"] == pytest.approx(40)
    assert read_image(ok("GET", "marks/1/view?width=60&height=40&scale=0.1").content).size == 7200
    found = ok("POST", "cases/1/searches", json={"marks": [1], "top": 3}).json()
    assert found["candidates"][0]["model"] == "Ridgeway"
    assert ok("GET", f"searches/1/pictures/{found['candidates'][0]['pictures']['print']}").content
    judged = {"decision": "shortlisted", "note": "Bars", "nudges": [[1, 0, 0, 1]]}
    ok("PUT", "searches/1/candidates/1", json=judged)
    ok("PUT", "cases/1/notes", json={"note": "Hall"})
    ok("POST", "cases/1/review", "Ben", json={"note": "Agreed"})
    assert "Draft" in words(ok("GET", "cases/1/draft?paper=letter").content)
    assert ok("POST", "cases/1/reports", "Ben").json() == {"id": 1}
    assert "Examiners Ann, Ann Lée Review Ben," in words(ok("GET", "reports/1").content)

    case = ok("GET", "cases/1").json()
    assert judged.items() <= case["searches"][0]["candidates"][0].items()
    assert (case["notes"], case["review"]["examiner"], case["log_intact"]) == ("Hall", "Ben", True)
    assert json.loads(case["log"][0]["details"])["number"] == "1"
    assert [(c["marks"], c["searches"], c["reports"]) for c in ok("GET", "cases").json()] == [
        (1, 1, 1)
    ]
    with zipfile.ZipFile(io.BytesIO(ok("POST", "cases/1/bundle").content)) as bundle:
        assert bundle.read("marks/1-m.jpg") == MARK.read_bytes()
    ok("POST", "cases/1/purge", json={"note": "Retention ended"})
    assert call("GET", "marks/1/view?width=9&height=9&scale=1").status_code == 404
    assert ok("GET", "jobs").json() == []


def test_a_conflict_answers_with_what_is_stored(call):
    add_mark(call)
    stored = call("GET", "marks/1").json()
    turned = {"steps": [{"step": "rotate", "degrees": 5}]}
    stale = call("PUT", f"marks/1/recipe?revision={stored['revision'] - 1}", json=turned)
    assert (stale.status_code, stale.json()["current"]) == (409, stored)
    saved = call("PUT", f"marks/1/recipe?revision={stored['revision']}&undo=true", json=turned)
    assert saved.json()["revision"] == stored["revision"] + 1
    assert call("GET", "cases/1").json()["log"][-1]["action"] == "undid a step"


def test_of_simultaneous_changes_on_one_revision_exactly_one_holds(call):
    def write(note):
        return call("PUT", "cases/1/notes?revision=0", json={"note": note}).status_code

    with ThreadPoolExecutor(8) as pool:
        codes = dict(zip("abcdefgh", pool.map(write, "abcdefgh"), strict=True))
    assert sorted(codes.values()) == [200] + [409] * 7
    assert codes[call("GET", "cases/1").json()["notes"]] == 200


def test_broken_and_oversized_uploads_are_refused_and_store_nothing(call, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 1000)
    for route in ("marks", "photos"):
        bodies = b"not a picture", b"x" * 2000, iter([b"x" * 2000])
        answers = [call("POST", f"cases/1/{route}?name=m", data=body) for body in bodies]
        assert [answer.status_code for answer in answers] == [400, 413, 413]
    assert call("GET", "cases/1").json()["marks"] == []


def test_uploads_that_must_take_turns_all_arrive(library, monkeypatch):
    monkeypatch.setattr(limits, "UPLOADING_MB", 2)
    with running(library) as server, ThreadPoolExecutor(6) as pool:
        server.call("POST", "cases", json={"number": "1"})

        def upload(seed):
            content = picture(seed, (400 * seed, 1000))
            return server.call("POST", "cases/1/marks?name=m", data=content).json()["id"]

        assert sorted(pool.map(upload, range(1, 7))) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "step",
    [
        {"step": "rectify", "points": [[0, 0], [90, 90], [90, 0], [0, 90]], "size_cm": [1, 1]},
        {"step": "resolution", "px_per_cm": 1e-300},
        {"step": "rotate", "degrees": 400},
        {"step": "levels", "black": 0.9, "white": 0.1},
        {"step": "outline", "points": [[-90, -90], [-50, -90], [-50, -50]]},
    ],
)
def test_a_recipe_that_cannot_apply_is_not_stored(call, step):
    call("POST", "cases/1/marks?name=m", data=picture(0, (100, 100)))
    for method, path in ("PUT", "marks/1/recipe"), ("POST", "photos/1/marks"):
        assert call(method, path, json={"steps": [step]}).status_code in (400, 422)
    assert [m["recipe"]["steps"] for m in call("GET", "cases/1").json()["marks"]] == [[]]


def test_an_absurd_scale_that_is_already_stored_is_refused_clearly_and_can_be_undone(server, call):
    add_mark(call)
    stored = server.bench.book.mark(1).recipe
    server.bench.book.set_recipe(1, stored.given(1e-300).given(1e-200), "Ann")
    refused = call("POST", "cases/1/searches", json={"marks": [1]})
    assert (refused.status_code, "scale" in refused.text) == (400, True)
    assert call("PUT", "marks/1/recipe", json=stored.given(1e-300).model_dump(mode="json")).ok


def test_odd_requests_are_refused_and_never_crash(call):
    add_mark(call)
    call("POST", "cases", json={"number": "2"})
    half_an_emoji = {
        "data": rb'{"note": "\ud83d"}',
        "headers": {"Content-Type": "application/json"},
    }
    answers = [
        call("PUT", "cases/1/notes", **half_an_emoji),
        call("GET", f"cases/{10**30}"),
        call("GET", f"cases?offset={10**30}"),
        call("POST", "cases/2/searches", json={"marks": [1]}),
        call("POST", "cases/1/searches", json={"marks": [1], "scope": "impressions"}),
        call("POST", "cases/1/searches", {"X-Examiner": ""}, json={"marks": [1]}),
        call("POST", "cases/9/marks?name=m", data=picture(0)),
        call("POST", "searches/9/withdraw", json={"note": "Why"}),
        call("POST", "jobs/none/cancel"),
    ]
    assert [answer.status_code for answer in answers] == [
        422,
        404,
        404,
        400,
        400,
        400,
        404,
        404,
        404,
    ]


def test_a_dropped_photo_opens_with_its_marks_proposed(call, monkeypatch):
    corners = [((x, 0), (x + 20, 0), (x + 20, 60)) for x in (0, 24)]
    recipes = [Recipe(steps=(Outline(points=points, automatic=True),)) for points in corners]
    found = SimpleNamespace(recipes=recipes, notes=[])
    monkeypatch.setattr(completion, "complete", lambda photo, finder: found)
    assert call("POST", "cases/1/photos?name=s.png", data=picture(0)).json()["marks"] == [1, 2]
    assert call("GET", "marks/2").json()["steps"] == ["Outlined with 3 points (automatic)"]
    assert "automatically" in call("GET", "cases/1").json()["log"][-1]["action"]
    assert call("POST", "cases/1/marks?name=s.png", data=picture(0)).json() == {"id": 3}
    assert call("GET", "marks/3").json()["steps"] == []


def test_a_search_of_other_cases_finds_their_marks(call):
    add_mark(call)
    call("POST", "cases", json={"number": "2"})
    linking = {"marks": [add_mark(call, 2)], "scope": "cases"}
    [linked] = call("POST", "cases/2/searches", json=linking).json()["candidates"]
    assert (linked["brand"], linked["stands_out"]) == ("Case 1", True)
    call("POST", "photos/1/withdraw", json={"note": "Wrong file"})
    assert "no other case" in call("POST", "cases/2/searches", json=linking).json()["detail"]


def test_a_search_in_the_background_uses_the_recipe_it_was_asked_with_or_is_cancelled(server, call):
    add_mark(call)
    let_go, search = threading.Event(), server.bench.library.search
    server.bench.library.search = lambda *a, **k: let_go.wait() and search(*a, **k)
    started = [call("POST", "cases/1/searches?background=true", json={"marks": [1]}) for _ in "abc"]
    jobs = [answer.json() for answer in started]
    call("PUT", "marks/1/recipe", json={})
    for job in jobs[:2]:
        call("POST", f"jobs/{job['id']}/cancel")
    let_go.set()
    assert [answer.status_code for answer in started] == [202] * 3
    assert (jobs[0]["subjects"], jobs[0]["result"]) == ([1], None)
    assert [ended(call, job)["state"] for job in jobs] == ["cancelled", "cancelled", "finished"]
    [kept] = call("GET", "cases/1?brief=true").json()["searches"]
    assert (kept["marks"][0]["px_per_cm"], kept["candidates"]) == (pytest.approx(40), [])


def test_a_search_survives_a_restart_and_is_kept_once(library):
    casework = work.Casework(library)
    case = casework.book.open_case("1", "", "Ann")
    casework.add_photo(case, "m.jpg", MARK.read_bytes(), "mark", "Ann", propose=False)
    casework.book.set_recipe(1, Recipe.read(SAMPLES / "recipe.json").given(upright=True), "Ann")
    job = casework.start_search(case, work.NewSearch(marks=[1], top=2), "Ann")
    for _ in range(2):
        with running(library) as server:
            assert ended(server.call, {"id": job.id})["result"] == {"search": 1}
        casework.jobs.update(job.id, state="running")  # as if killed just after keeping it
    assert len(casework.book.case(case).searches) == 1


def test_five_searches_during_an_add_return_what_they_do_alone(call):
    add_mark(call)

    def search(_=None):
        wanted = {"marks": [1], "where": {"kind": "photo"}, "top": 5}
        found = call("POST", "cases/1/searches", json=wanted).json()
        return [(c["files"], c["score"], c["pose"]) for c in found["candidates"]]

    alone, job = search(), call("POST", "imports").json()["id"]
    for path in DECOYS[:10]:
        call("PUT", f"imports/{job}/files?path=../../{path.name}", data=path.read_bytes())
    call("POST", f"imports/{job}/start?prints=true")
    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(search, range(5))) == [alone] * 5
    while (state := call("GET", f"imports/{job}").json())["state"] != "finished":
        time.sleep(0.1)
    assert state["counts"] == {"added": 10}


def test_a_backup_taken_while_serving_restores_whole(call, run, library):
    add_mark(call)
    assert run("backup", library.store.path, "copy").code == 0
    assert run("check", "copy").code == 0
    with running(Library("copy")) as copy:
        assert copy.call("GET", "marks/1").json()["px_per_cm"] == pytest.approx(40)


def test_every_casework_answer_has_a_schema(call):
    paths = call("GET", "openapi.json").json()["paths"]
    case = paths["/api/cases/{case}"]["get"]["responses"]["200"]["content"]["application/json"]
    assert case["schema"] == {"$ref": "#/components/schemas/Case"}
    ours = ("cases", "photos", "marks", "searches", "jobs", "session")
    answers = [
        operation["responses"]["200"]
        for path, operations in paths.items()
        for operation in operations.values()
        if path.split("/")[2] in ours
    ]
    assert "additionalProperties" not in json.dumps(answers)


def test_filter_text_is_only_text(call):
    totals = [
        call("GET", "references", params={"text": text}).json()["total"]
        for text in ("ALDER ridge", "%", "' OR 1 --")
    ]
    assert totals == [3, 0, 0]
