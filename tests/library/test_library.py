import csv
import hashlib
import json
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pytest
import torch
from conftest import DECOYS, ROOT, SOLES

from treadbase import Library, shipped
from treadbase.cases.audit import problems
from treadbase.cases.casebook import Casebook
from treadbase.cases.marks import MarkLoader
from treadbase.errors import InputError, StorageError
from treadbase.formats.images import read_image, write_image
from treadbase.library import derived_files, upkeep
from treadbase.library.records import Drawn
from treadbase.networks.weights import save_network
from treadbase.soles.authors_net import THEIR_NAMES, AuthorsDecomposer
from treadbase.soles.shoerinsics import Decomposer


def contents(folder):
    return {
        path: hashlib.sha256(path.read_bytes()).digest()
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_colourways_group_and_other_treads_do_not(built):
    models = {}
    for reference in built.references():
        models.setdefault(reference.design, set()).add(reference.model)
    assert all(len(names) == 1 for names in models.values())
    assert len(models) < len(built)


def test_adding_the_same_content_again_changes_nothing(library, tmp_path):
    def state():
        files = contents(library.store.path)
        del files[library.store.db.path]  # which gains the run's account
        return files, library.references(), library.store.history(), library.store.version

    before = state()
    shutil.copy(SOLES / "sole_01.jpg", tmp_path / "renamed.jpg")
    assert (
        library.add([SOLES, tmp_path / "renamed.jpg"], catalog=SOLES / "catalog.csv").count(
            "unchanged"
        )
        == 13
    )
    assert state() == before


def test_a_later_catalogue_fills_gaps_but_keeps_edits(library, tmp_path):
    library.edit(1, "Edited", "", {})
    (tmp_path / "c.csv").write_text("file,brand,model,size\nsole_01.jpg,Other,New,9\nlost.jpg,,,\n")
    result = library.add([SOLES / "sole_01.jpg", SOLES / "sole_02.jpg"], catalog=tmp_path / "c.csv")
    first = library.find("sole_01.jpg")
    assert (first.brand, first.model, first.fields) == ("Edited", "New", {"size": "9"})
    assert [note.split()[0] for note in result.notes] == ["sole_02.jpg", "row"]


def test_a_bad_file_is_named_and_the_rest_go_in(run, tmp_path):
    (tmp_path / "bad.png").write_text("no")
    ran = run("add", "new", "bad.png", "gone.png", DECOYS[0], "--prints")
    assert ran.code == 1
    assert "bad.png: not a picture" in ran.err
    assert "gone.png: " in ran.err
    [line] = run("list", "new", "--json").lines
    assert line["sha256"] == hashlib.sha256(DECOYS[0].read_bytes()).hexdigest()


def test_one_name_in_two_folders_is_two_references(run, tmp_path):
    for number in (0, 1):
        (tmp_path / f"in/{number}").mkdir(parents=True)
        shutil.copy(DECOYS[number], tmp_path / f"in/{number}/ソール 1.PNG")
    assert run("add", "new", "in", "--prints").code == 0
    assert "several references" in run("remove", "new", "ソール 1.PNG").err
    assert run("remove", "new", "2").code == 0
    assert [line["id"] for line in run("list", "new", "--json").lines] == [1]


def test_adding_appends_to_the_index(library):
    index = library.store.derived / "fine.i8"
    before = index.read_bytes()
    library.add(DECOYS[0], prints=True)
    assert index.read_bytes()[: len(before)] == before


def test_groups_can_be_merged_and_split(library):
    library.group("sole_04.jpg", "sole_07.jpg")
    assert library.find("sole_04.jpg").design == library.find("sole_07.jpg").design
    library.ungroup("sole_07.jpg")
    assert library.find("sole_04.jpg").design != library.find("sole_07.jpg").design


def test_check_rebuilds_derived_data_and_reports_a_damaged_original(library):
    library.store.pictures(library.find("sole_04.jpg"))["print"].write_bytes(b"")
    with (library.store.derived / "coarse.i8").open("r+b") as index:
        index.seek(100)
        index.write(b"\x7f" * 500)
    library.store.original_path(library.find("sole_07.jpg").sha256).write_bytes(b"rot")
    rebuilt, found = library.check()
    assert rebuilt == 2
    assert [problem.split(":")[0] for problem in found] == ["sole_07.jpg"]
    library.add(SOLES / "sole_07.jpg")
    assert library.check() == (0, [])


def test_other_weights_reindex_and_stay_with_the_library(tmp_path):
    library = Library(tmp_path / "lib")
    library.add(SOLES / "sole_01.jpg")
    save_network(Decomposer((8, 8)), weights := tmp_path / "own.safetensors")
    library.add(SOLES / "sole_04.jpg", weights=weights)
    digest = shipped.predictor_digest(weights, shipped.OUTLINER)
    weights.unlink()
    assert {row[0].split()[1] for row in library.store.db.rows("SELECT made_by FROM derived")} == {
        digest
    }
    assert library.check() == (0, [])


def test_the_authors_checkpoint_stays_with_a_library(tmp_path):
    network = AuthorsDecomposer()
    state = {
        f"{theirs}.{name}".replace("last", "steps.99"): tensor
        for ours, theirs in THEIR_NAMES.items()
        for name, tensor in network.get_submodule(ours).state_dict().items()
    }
    torch.save({"state": state}, checkpoint := tmp_path / "best.t7")
    library = Library(tmp_path / "lib")
    library.use_weights(checkpoint)
    checkpoint.unlink()
    assert isinstance(library.store.predictor().network, AuthorsDecomposer)


def test_a_drawn_outline_survives_a_rebuild(library):
    reference = library.find("sole_01.jpg")
    upkeep.redraw(
        library.store, reference.id, Drawn([(100, 100), (250, 100), (250, 400), (100, 400)])
    )
    drawn = library.find("sole_01.jpg")
    upkeep.rebuild(library.store, [drawn])
    assert reference.to_standard != drawn.to_standard == library.find("sole_01.jpg").to_standard


def test_a_newer_library_is_refused_untouched(library):
    with closing(sqlite3.connect(library.store.db.path)) as db:
        db.execute("PRAGMA user_version = 99")
    before = contents(library.store.path)
    with pytest.raises(StorageError, match="newer"):
        Library(library.store.path)
    assert contents(library.store.path) == before


def test_a_library_of_format_1_opens_whole(tmp_path, mark):
    with zipfile.ZipFile(ROOT / "tests/fixtures/library-1.zip") as archive:
        archive.extractall(tmp_path)
    library, book = Library(tmp_path), Casebook(tmp_path)
    assert [(r.file, r.kind, r.brand) for r in library.references()] == [
        ("sole_01.jpg", "photo", "Alder"),
        ("00.png", "print", ""),
    ]
    assert library.search(mark).candidates[0].files == ["sole_01.jpg"]
    assert library.check()[1] == problems(tmp_path) == []
    assert book.case(1).searches[0].candidates[0].decision == "shortlisted"
    assert MarkLoader(book).load(book.mark(1)).scale[0] == pytest.approx(20)


def test_export_is_safe_to_open(library, tmp_path):
    library.edit(1, "=cmd()", "x", {"note": "+1"})
    library.export(tmp_path / "out")
    first = next(
        csv.DictReader((tmp_path / "out/references.csv").read_text("utf-8-sig").splitlines())
    )
    assert (first["brand"], first["note"]) == ("'=cmd()", "'+1")
    assert all((tmp_path / "out" / first[kind]).is_file() for kind in ("print", "depth"))


def test_a_merge_brings_details_and_groups_but_no_cases(tmp_path):
    theirs, ours = Library(tmp_path / "theirs"), Library(tmp_path / "ours")
    theirs.add(DECOYS[:3], prints=True)
    theirs.edit(2, "Alder", "Low", {"size": "9"})
    theirs.group("00.png", "01.png")
    Casebook(theirs.store.path).open_case("1", "", "Ann")
    ours.add(DECOYS[0], prints=True)
    assert ours.merge(theirs.store.path).count("added") == 2
    first, second, third = ours.references()
    assert (second.brand, second.fields) == ("Alder", {"size": "9"})
    assert first.design == second.design != third.design
    assert not (ours.store.path / Casebook.FILE).exists()


def test_a_format_1_library_gains_listings_and_a_log(tmp_path):
    with zipfile.ZipFile(ROOT / "tests/fixtures/library-1.zip") as archive:
        archive.extractall(tmp_path)
    side = b"a side view"
    sha256 = hashlib.sha256(side).hexdigest()
    (tmp_path / "originals" / sha256[:2]).mkdir(exist_ok=True)
    (tmp_path / "originals" / sha256[:2] / sha256).write_bytes(side)
    details = {"brand": "Alder", "model": "", "source": "feed.csv", "product": "p", "fields": {}}
    with closing(sqlite3.connect(tmp_path / "library.sqlite")) as db, db:
        db.execute(
            "UPDATE refs SET model = 'low-top-zürich', source = 'feed.csv', product = 'p', "
            "fields = ?, outline = ? WHERE id = 1",
            (
                json.dumps({"note": "half \ud83d"}),
                '{"points": [[0, 0], [9, 0], [9, 9]], "turn": true}',
            ),
        )
        row = sha256, json.dumps(details)
        db.execute("INSERT INTO skipped VALUES (?, 'side.jpg', 'no', 1, ?, 'p', '2020')", row)
        designs = db.execute("SELECT id, design, added FROM refs ORDER BY id").fetchall()

    store = Library(tmp_path).store
    sole = store.reference(1)
    assert [(r.id, r.design, r.added) for r in store.references()] == designs
    assert (sole.model, sole.fields, sole.outline.turn) == (
        "low-top-zürich",
        {"note": "half ?"},
        True,
    )
    assert store.views_of(sole) == [sha256]
    assert store.references(text="zurich alder") == [sole]
    assert [(s.references, s.other_views) for s in store.sources() if s.name == "feed.csv"] == [
        (1, 1)
    ]
    assert [change.action for change in store.history()] == ["upgrade"]
    assert upkeep.damage(store) == []


def lose_the_folder_then_redraw_one(library):
    shutil.rmtree(library.store.path / "derived")
    upkeep.redraw(library.store, library.find("00.png").id, Drawn(turn=True))


def zero(name):
    def damage(library):
        path, times = library.store.derived / name, (library.store.derived / name).stat()
        with path.open("r+b") as file:
            file.write(bytes(times.st_size // 3))
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))

    return damage


def decay(library):
    zero("coarse.i8")(library)
    derived_files.seal(library.store)  # as if the file's times had not moved


def cut_short_then_add(library):
    os.truncate(library.store.derived / "fine.i8", 1000)
    library.add(DECOYS[1], prints=True)


def spoil_the_pictures(library):
    pictures = library.store.pictures(library.find("sole_01.jpg"))
    pictures["photo"].unlink()
    pictures["print"].write_bytes(b"rot")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    made = Library(tmp_path_factory.mktemp("pair") / "lib")
    made.add(SOLES / "sole_01.jpg")
    made.add(DECOYS[0], prints=True)
    return made


@pytest.mark.parametrize(
    "damage",
    [
        lose_the_folder_then_redraw_one,
        zero("fine.i8"),
        decay,
        cut_short_then_add,
        spoil_the_pictures,
    ],
)
def test_damaged_derived_data_is_rebuilt_before_it_is_used(pair, tmp_path, mark, damage):
    library = Library(shutil.copytree(pair.store.path, tmp_path / "lib"))
    assert upkeep.refresh(library.store) == []
    damage(library)
    best = library.search(mark).candidates[0]
    assert best.files == ["sole_01.jpg"]
    assert all(
        read_image(path).size for path in library.store.pictures(best.references[0]).values()
    )
    assert library.check() == (0, [])


def test_a_sound_index_is_not_read_through_for_each_search(library, monkeypatch):
    upkeep.refresh(library.store)
    library.add(DECOYS[0], prints=True)
    monkeypatch.setattr(
        derived_files, "with_damaged_features", lambda *_: pytest.fail("it was read")
    )
    assert upkeep.refresh(library.store) == []


def test_what_cannot_be_rebuilt_is_named_in_the_result(library, mark):
    lost = library.find("sole_07.jpg")
    library.store.original_path(lost.sha256).unlink()
    library.store.pictures(lost)["print"].unlink()
    notes = library.search(mark).notes
    assert any("sole_07.jpg cannot be searched: its original is missing" in note for note in notes)


def test_an_augmented_reference_is_up_to_date_and_searched(tmp_path, monkeypatch):
    monkeypatch.setattr("treadbase.library.library.AUGMENTED_VARIANTS", 4)
    library = Library(tmp_path / "lib")
    library.add(SOLES / "sole_01.jpg", augment=True)
    assert library.store.outdated() == []
    assert library.store.searchable({}).ids.tolist() == [1]


def test_a_lab_print_offered_as_a_photo_is_noticed_and_so_is_the_reverse(run, tmp_path):
    write_image(tmp_path / "print.png", np.pad(read_image(DECOYS[0], grey=True), 60, "maximum"))
    ran = run("add", "lib", "print.png")
    assert (ran.code, "--prints" in ran.err, len(Library("lib"))) == (1, True, 0)
    assert run("add", "lib", "print.png", "--prints").err.strip() == "1 added"
    assert "looks like a photo" in run("add", "lib", SOLES / "sole_01.jpg", "--prints").err


@pytest.mark.parametrize("name", ["sole_01.jpg", "00.png"])
def test_the_other_end_goes_up_with_no_points_drawn(pair, tmp_path, name):
    library = Library(shutil.copytree(pair.store.path, tmp_path / "lib"))
    before = library.find(name)
    upkeep.redraw(library.store, before.id, Drawn(turn=True))
    after = library.find(name)
    assert after.from_original[:2, :2] == pytest.approx(-before.from_original[:2, :2])
    assert not any(path.exists() for path in library.store.pictures(before).values())


@pytest.mark.parametrize("name", ["sole_01.jpg", "00.png"])
@pytest.mark.parametrize(
    "points",
    [
        [(50, 50), (300, 600)],
        [(50, 50), (175, 325), (300, 600)],
        [(50, 50), (300, 600), (300, 50), (50, 600)],
        [(5000, 50), (6000, 50), (6000, 3000)],
        [(0, 0), (1e30, 0), (0, 1e30)],
    ],
)
def test_an_outline_that_holds_no_sole_is_refused(pair, name, points):
    before = pair.find(name)
    with pytest.raises(InputError, match="outline"):
        upkeep.redraw(pair.store, before.id, Drawn(points))
    assert pair.find(name) == before


def test_more_like_this_finds_a_colourway_that_was_split_off(library, run):
    library.ungroup("sole_02.jpg")
    best, *others = run("like", library.store.path, "sole_02.jpg", "--json").lines
    assert best["design"] == library.find("sole_01.jpg").design
    assert best["likeness"] > others[0]["likeness"]
    assert library.find("sole_02.jpg").design not in [line["design"] for line in others]


def test_a_candidate_bears_every_name_of_its_design(library, mark):
    library.edit(library.find("sole_02.jpg").id, "Birch", "Twin", {})
    best = library.search(mark, where={"brand": "alder"}).candidates[0]
    assert [name["label"] for name in best.summary()["names"]] == ["Alder Ridgeway", "Birch Twin"]
