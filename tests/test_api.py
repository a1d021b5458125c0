import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from conftest import DECOYS, MARK, SAMPLES, serving

from treadbase import Library
from treadbase.web import guard
from treadbase.web.server import workbench


@pytest.fixture
def call(library):
    with serving(library) as address:

        def request(method, path, headers=(), **options):
            return requests.request(
                method,
                f"{address}api/{path}",
                headers={"X-Examiner": "Ann", **dict(headers)},
                **options,
            )

        request("POST", "cases", json={"number": "1"})
        yield request


def add_mark(call):
    call("POST", "cases/1/marks?name=m.jpg", data=MARK.read_bytes()).raise_for_status()
    saved = (SAMPLES / "recipe.json").read_text().replace('"upright":false', '"upright":true')
    call(
        "PUT", "marks/1/recipe", {"Content-Type": "application/json"}, data=saved
    ).raise_for_status()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_sites_are_refused(call, headers):
    assert call("GET", "cases", headers).status_code == 403
    assert call("GET", "cases").status_code == 200


def test_a_secret_is_required_once_set(built):
    with serving(built, "a long enough secret") as address:
        codes = [
            requests.get(address, auth=auth).status_code
            for auth in (None, ("", "wrong"), ("any", "a long enough secret"))
        ]
    assert codes == [401, 401, 200]


def test_an_open_address_needs_a_secret(run, built, monkeypatch):
    monkeypatch.delenv("TREADBASE_SECRET", raising=False)
    ran = run("serve", built.store.path, "--host", "0.0.0.0")
    assert ran.code == 2
    assert "TREADBASE_SECRET" in ran.err


def test_broken_and_oversized_uploads_are_refused_and_store_nothing(call, monkeypatch):
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 1000)
    bodies = b"not a picture", b"x" * 2000, iter([b"x" * 2000])
    assert [call("POST", "cases/1/marks?name=m", data=body).status_code for body in bodies] == [
        400,
        413,
        413,
    ]
    assert call("GET", "cases/1").json()["marks"] == []


def test_a_recipe_that_cannot_apply_is_not_stored(call):
    add_mark(call)
    crossed = {"step": "rectify", "points": [[0, 0], [90, 90], [90, 0], [0, 90]], "size_cm": [1, 1]}
    assert "in order" in call("PUT", "marks/1/recipe", json={"steps": [crossed]}).json()["detail"]
    assert len(call("GET", "marks/1/recipe").json()["steps"]) == 3


def test_five_searches_during_an_add_return_what_they_do_alone(call, library):
    add_mark(call)

    def search(_=None):
        found = call(
            "POST", "cases/1/searches", json={"marks": [1], "where": {"kind": "photo"}, "top": 5}
        ).json()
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
    assert alone[0][0] == library.search(MARK, px_per_cm=40, upright=True).candidates[0].files


def test_a_backup_taken_while_serving_restores_whole(call, run, library):
    add_mark(call)
    assert run("backup", library.store.path, "copy").code == 0
    assert run("check", "copy").code == 0
    with serving(Library("copy")) as address:
        assert requests.get(f"{address}api/marks/1").json()["px_per_cm"] == pytest.approx(40)


def test_only_old_uploads_are_cleared_at_the_start(library):
    old, new = (library.store.path / "incoming" / name for name in ("old", "new"))
    for folder in (old, new):
        folder.mkdir(parents=True)
    os.utime(old, (0, 0))
    workbench(library)
    assert (old.exists(), new.exists()) == (False, True)


def test_filter_text_is_only_text(call):
    totals = [
        call("GET", "references", params={"text": text}).json()["total"]
        for text in ("ALDER ridge", "%", "' OR 1 --")
    ]
    assert totals == [3, 0, 0]
