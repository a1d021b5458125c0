"""The library's routes, and folders and shops as jobs."""

import threading

import pytest
from casework import picture, stored_bytes
from conftest import DECOYS, SOLES
from serving import running
from shelf import filled, offered
from shops import Goods, serving_site, stock

from treadbase import Library
from treadbase.library import derived_files


@pytest.fixture
def server(tmp_path):
    with running(Library(tmp_path / "lib")) as server:
        yield server


def upload(server, files, expected=None):
    id = server.call("POST", "imports", params={"files": expected or len(files)}).json()["id"]
    for path, content in files.items():
        assert server.call("PUT", f"imports/{id}/files", params={"path": path}, data=content).ok
    return id


def finish(server, id, options=""):
    assert server.call("POST", f"imports/{id}/start?prints=true{options}").ok
    server.bench.jobs.wait(id)
    return server.call("GET", f"imports/{id}").json()


def prints(count):
    return {f"lab/{path.name}": path.read_bytes() for path in DECOYS[:count]}


def test_an_untidy_folder_goes_in_and_each_table_is_used_or_named(server):
    files = prints(3) | {
        "lab/first.csv": b"file,brand\n00.png,Alder\nhttp://[bad,Nobody\n",
        "lab/feed.txt": b"image_link\tbrand\n01.png\tBirch\n",
        "lab/prices.csv": b"size,price\n9,10\n",
        "lab/~$first.xlsx": b"lock",
        "lab/broken.png": b"no",
        f"../../{'ソ' * 200}.png": DECOYS[3].read_bytes(),
    }
    result = finish(server, upload(server, files))
    assert result["counts"] == {"refused": 1, "added": 4, "left out": 3}
    assert not result["complete"]
    notes = "\n".join(result["notes"])
    assert all(word in notes for word in ("prices.csv", "http://[bad"))
    assert notes.startswith("lab/broken.png: refused")
    assert "casework" not in notes
    store = server.bench.store
    assert [reference.brand for reference in store.references()] == ["Alder", "Birch", "", ""]
    assert {"lab", "uploaded files"} <= {source.name for source in store.sources()}
    assert {change.who for change in store.history()} == {"Ann"}
    assert (server.call("GET", "imports").json(), server.bench.book.vault.paths()) == ([], [])


def test_two_loose_tables_of_one_name_are_two_sources_and_an_empty_one_is_named(server):
    for name, brand in ("00.png", "Alder"), ("01.png", "Birch"), ("00.png", "Alder"):
        table = f"file,brand\n{name},{brand}".encode()
        sent = {name: (DECOYS[0].parent / name).read_bytes(), "catalog.csv": table}
        result = finish(server, upload(server, sent | {"more.csv": b"file,brand\n"}))
        assert "more.csv: left out" in result["notes"][0] and "no rows" in result["notes"][0]
    sources = {source.name: source.references for source in server.bench.store.sources()}
    assert sources == {"catalog.csv": 1, "catalog.csv (2)": 1}


def test_a_purge_and_a_backup_reach_an_upload_of_references(server, tmp_path):
    book, scene = server.bench.book, picture(0)
    book.add_photo(book.open_case("24/1", "", "Ann"), "hall.png", scene, "mark", "Ann")
    mistaken = {"week/hall.png": scene, "week/t.csv": b"case,file,place\n24/1,hall.png,Mill Lane"}
    id, other = upload(server, mistaken | prints(1)), upload(server, {"t.csv": b"file\n00.png"})
    assert book.inbox().folders == book.intakes() == []

    server.bench.casework.purge(1, "", "Ann")
    stored = stored_bytes(server.bench.store.path)
    assert not any(trace in stored for trace in (scene, b"hall.png", b"Mill Lane"))
    assert Library(server.bench.store.path).back_up(tmp_path / "copy") == []
    with running(Library(tmp_path / "copy")) as copy:
        assert finish(copy, id)["counts"] == {"added": 1}
        assert [(u["id"], u["done"]) for u in copy.call("GET", "imports").json()] == [(other, 1)]


def test_an_import_resumes_after_a_restart(tmp_path, monkeypatch):
    library, at_the_second = Library(tmp_path / "lib"), threading.Event()

    def holding_the_second_until_stopped(results):
        for result in results:
            if len(library) == 1:
                at_the_second.set()
                first.bench.jobs.stopping.wait(60)
            yield [result]

    monkeypatch.setattr(derived_files, "in_batches", holding_the_second_until_stopped)
    with running(library) as first:
        id = upload(first, prints(4))
        first.call("POST", f"imports/{id}/start?prints=true")
        assert at_the_second.wait(60)
    assert len(library) == 2
    with running(library) as second:
        result = finish(second, id)
    assert (result["counts"], result["complete"], len(library)) == ({"added": 4}, True, 4)
    assert "resumed" in result["notes"][0]


def test_an_upload_that_was_cut_short_says_so(tmp_path):
    library = Library(tmp_path / "lib")
    with running(library) as server:
        id = upload(server, prints(1), expected=3)
        with server.bench.book.db.writing() as db:
            db.execute("UPDATE intakes SET created = '2020-01-01T00:00:00Z'")
        server.bench.casework.filer.drop_old()
    with running(library) as server:
        [waiting] = server.call("GET", "imports").json()
        assert (waiting["id"], waiting["done"], waiting["total"]) == (id, 1, 3)
        result = finish(server, id)
        assert server.call("PUT", f"imports/{id}/files?path=late.png", data=b"x").status_code == 400
        assert server.call("DELETE", "imports/%2E%2E").status_code in (404, 405)
    assert (result["complete"], result["notes"]) == (False, ["2 of its 3 files never arrived"])


def test_an_import_with_no_pictures_fails_and_says_why(server):
    result = finish(server, upload(server, {"lab/readme.md": b"hello"}))
    assert (result["state"], result["complete"]) == ("finished", False)
    assert "no pictures" in result["notes"][0]


def test_a_failed_import_is_kept_until_it_is_tried_again_or_discarded(server):
    with serving_site() as site:
        stock(
            site, "shopify", [Goods("ridge", "Alder", "Ridge", {"/a.png": DECOYS[0].read_bytes()})]
        )
        id = upload(server, {"feed.csv": f"image,brand\n{site.address}/a.png,Alder".encode()})
        assert "--" not in finish(server, id)["notes"][0]
        assert [waiting["id"] for waiting in server.call("GET", "imports").json()] == [id]
        again = server.call("POST", f"imports/{id}/again").json()["id"]
        result = finish(server, again, "&download=true")
    assert (result["counts"], server.call("GET", "imports").json()) == ({"added": 1}, [])

    server.call("DELETE", "references/1")
    result = finish(server, upload(server, prints(1) | {"lab/b.scan": b"b"}))
    entries = server.call("GET", f"runs/{result['run']}/entries?status=left out").json()
    assert [entry["where"] for entry in entries] == ["lab/b.scan", "lab/00.png"]
    assert "lab/00.png" in server.call("GET", f"runs/{result['run']}/entries.csv").text


def test_a_shop_is_collected_as_a_job(server):
    with serving_site() as site:
        sole = {"/sole.jpg": (SOLES / "sole_01.jpg").read_bytes()}
        stock(site, "shopify", [Goods("ridge", "Alder", "Ridge", sole)])
        job = server.call("POST", "shops", json={"addresses": [site.address]}).json()
        result = server.bench.jobs.wait(job["id"]).result
    assert (result["counts"], result["complete"]) == ({"added": 1}, True)
    [source] = server.call("GET", "sources").json()
    assert source["references"] == 1


def test_references_are_changed_on_a_revision_and_under_a_name(tmp_path):
    library = filled(tmp_path / "lib", offered("0a", "Alder", "Ridge", "p"), "1a", "2a")
    with running(library) as server:
        seen = server.call("GET", "references/1").json()

        def put(path, body):
            return server.call("PUT", path, params={"revision": seen["revision"]}, json=body)

        edit = {"brand": "Zürich", "model": "", "fields": {"Shoe_Size": "9 \ud83d"}}
        assert put("references/1", edit).json()["fields"] == {"shoe size": "9 ?"}
        stale = [
            put("references/1", edit | {"brand": "Other"}),
            put("references/1/patterns", {"patterns": {"toe": ["star"]}}),
            put("references/1/outline", {"turn": True}),
        ]
        assert [reply.status_code for reply in stale] == [409] * 3
        assert server.call("GET", "references?text=zurich").json()["total"] == 1

        merged = server.call("POST", "designs/merge", json={"references": [1, 2]}).json()
        assert server.call("POST", f"changes/{merged['change']}/undo").ok
        assert (
            server.call("POST", "references/remove", json={"references": [2, 9]}).status_code == 404
        )
        assert server.call("POST", "references/remove", json={"references": [2, 3]}).ok
        log = [(entry["who"], entry["action"]) for entry in server.call("GET", "changes").json()]
        assert log == [("Ann", action) for action in ("remove", "undo", "merge", "edit")]
        for path in ("references/99", f"references/{10**30}", "references/99/like", "originals/x"):
            assert server.call("GET", path).status_code == 404


def test_another_labs_export_is_merged_and_a_damaged_one_is_named(server):
    result = finish(server, upload(server, {"theirs.zip": b"no"}))
    assert result["notes"][0].startswith("theirs.zip: not a library's parcel")
