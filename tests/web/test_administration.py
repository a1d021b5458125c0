"""What an administrator does with no terminal: the demo, backups, checks and users."""

import socket
from pathlib import Path

import pytest
from conftest import DECOYS
from serving import running
from shelf import filled

from treadbase import Library
from treadbase.cases import accounts
from treadbase.cases.accounts import Role
from treadbase.cases.caretaker import BackupRequest, Underway
from treadbase.cases.casebook import Casebook
from treadbase.cli import serve
from treadbase.intelligence import demo
from treadbase.library.store import layout
from treadbase.system.jobs import Jobs

PASSWORD = "correct horse: bättery"


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(accounts, "SCRYPT_COST", (16, 8, 1))
    with running(filled(tmp_path / "Bibliothèque 1", "0a", "1a")) as server:
        yield server


def done(server, path, **options):
    started = server.call("POST", path, **options)
    assert started.ok, started.text
    return server.bench.jobs.wait(started.json()["id"])


def state(server, **options):
    return server.call("GET", "administration", **options).json()


def add_user(server, name, role, **options):
    user = {"name": name, "role": role, "password": PASSWORD}
    return server.call("POST", "users", json=user, **options)


def as_user(name, password=PASSWORD):
    return {"auth": (name.encode(), password.encode())}


def test_a_backup_opens_as_the_library_and_its_folder_is_remembered(server, tmp_path):
    server.call("POST", "cases", json={"number": "24/117", "title": ""})
    assert state(server)["backup_folder"] == str(tmp_path / "Bibliothèque 1 backups")
    job = done(server, "backups", json={"folder": f'"{tmp_path / "clé USB"}" '})
    [copy] = (tmp_path / "clé USB").iterdir()
    assert (job.state, job.result["problems"], job.result["place"]) == ("finished", 0, str(copy))
    assert (len(Library(copy)), Casebook(copy).cases()[0].number) == (2, "24/117")
    assert Jobs(copy).get(job.id).has_ended  # or serving the copy would make another
    with running(Library(server.bench.store.path)) as again:
        assert state(again)["backup_folder"] == str(copy.parent)
        assert [(c["kind"], c["who"]) for c in state(again)["chores"]] == [("backup", "Ann")]


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        ("backups", "whole path"),
        ("{}/a\0b", "whole path"),
        ("{}/Bibliothèque 1/backups", "outside the library"),
        ("{}/unplugged/backups", "disk connected"),
    ],
)
def test_a_backup_to_a_doubtful_place_is_refused_at_once(server, tmp_path, folder, cause):
    refused = server.call("POST", "backups", json={"folder": folder.format(tmp_path)})
    assert (refused.status_code, cause in refused.text) == (400, True)
    assert server.bench.jobs.recent("backup") == []


def test_a_backup_that_a_crash_cut_short_leaves_nothing_unfinished(tmp_path):
    library, folder = filled(tmp_path / "lib", "0a"), tmp_path / "backups"
    (folder / "earlier.partial").mkdir(parents=True)
    jobs = Jobs(library.store.path)
    jobs.register("backup", BackupRequest, print, lane="upkeep")
    id = jobs.submit("backup", BackupRequest(folder=str(folder)), examiner="Ann", title="").id
    underway = Underway(place=str(folder / "earlier"))
    jobs.update(id, state="running", result=underway.model_dump_json())
    with running(library) as server:
        place = server.bench.jobs.wait(id).result["place"]
    assert [*folder.iterdir()] == [Path(place)]


def test_a_check_and_a_backup_name_damage_to_references_and_to_cases(server, tmp_path):
    book, store = server.bench.book, server.bench.store
    case = book.open_case("24/117", "", "Ann")
    photo = book.add_photo(case, "door.png", DECOYS[0].read_bytes(), "mark", "Ann")
    assert done(server, "checks").result["problems"] == 0
    (store.path / layout.original(store.references()[0].sha256)).write_bytes(b"decayed")
    next(store.path.rglob(photo.sha256)).write_bytes(b"decayed")
    for job in done(server, "checks"), done(server, "backups", json={"folder": str(tmp_path)}):
        assert job.result["problems"] == len(state(server)["problems"]) == 2
    assert "case 24/117" in state(server)["problems"][1]
    for kept in ("upkeep.json", Jobs.FILE):  # A purge would not reach them there.
        assert b"24/117" not in (store.path / kept).read_bytes()


def test_the_first_user_is_an_administrator_and_stays_logged_in(server):
    assert "must be an administrator" in add_user(server, "Ben", "examiner").text
    cookies = add_user(server, " Ann  Lee", "administrator").cookies
    assert server.call("GET", "administration").status_code == 401
    users = state(server, auth=None, cookies=cookies)["users"]
    assert [(user["name"], user["role"]) for user in users] == [("Ann Lee", "administrator")]

    new = {"params": {"name": "ann lee"}, "json": {"password": "another long password"}}
    renewed = server.call("PUT", "users/password", auth=None, cookies=cookies, **new).cookies
    assert "users" not in state(server, auth=None, cookies=cookies)
    assert "users" in state(server, auth=None, cookies=renewed)


def test_there_is_always_an_administrator(server):
    ann, other = as_user("Ann"), {"name": "B/C ?"}
    add_user(server, "Ann", "administrator")
    add_user(server, other["name"], "reviewer", **ann)
    demotion = {"params": {"name": "Ann"}, "json": {"role": "examiner"}, **ann}
    assert "no administrator" in server.call("PUT", "users/role", **demotion).text
    assert "no administrator" in server.call("DELETE", "users", params={"name": "Ann"}, **ann).text
    assert server.call("PUT", "users/role", params=other, json={"role": "administrator"}, **ann).ok
    assert server.call("DELETE", "users", params={"name": "Ann"}, **ann).ok
    assert [user.name for user in server.bench.access.accounts.users()] == [other["name"]]


def test_only_an_administrator_may(server):
    server.bench.access.accounts.add("Ben", Role.REVIEWER, PASSWORD)
    paths = server.call("GET", "openapi.json", **as_user("Ben")).json()["paths"]
    guarded = ("administration", "backups", "checks", "users", "demo")
    calls = [(m, path[5:]) for path in paths for m in paths[path] if path[5:].startswith(guarded)]
    assert len(calls) == 9
    for method, path in calls:
        assert server.call(method, path, json={}, **as_user("Ben")).status_code == 403, path
    assert server.call("PUT", "weights", json={"set": "free"}, **as_user("Ben")).status_code == 403


def test_the_demo_leaves_the_library_as_it_found_it_but_spares_real_photos(library):
    weights = "The research set, for non-commercial research only"
    with running(library) as server:
        book = server.bench.book
        start = {"references": 12, "demo_soles": 12, "weights": weights}
        assert server.call("GET", "start").json() == start
        first = done(server, "demo").result["id"]
        assert done(server, "demo").result["id"] == first
        assert len(book.case(first).marks) == 1
        assert server.call("DELETE", "demo").ok
        assert server.call("GET", "start").json() == start | {"references": 0, "demo_soles": 0}
        assert book.case(first).purged

        second = demo.open_case(book, "Ann")
        book.add_photo(second, "real.png", DECOYS[0].read_bytes(), "mark", "Ann")
        assert server.call("DELETE", "demo").ok
        assert (book.case(second).number, book.case(second).purged) == ("DEMO-2", None)


def test_the_launcher_opens_the_library_at_home_though_its_port_is_taken(
    run, monkeypatch, tmp_path
):
    opened = []
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    monkeypatch.delenv("TREADBASE_LIBRARY", raising=False)
    monkeypatch.setattr(serve, "run_workbench", lambda *place, browse: opened.append(place))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(serve, "USUAL_PORT", taken.getsockname()[1])
        assert run("open").code == 0
    assert opened == [(tmp_path / "Treadbase library", "127.0.0.1", 0)]
