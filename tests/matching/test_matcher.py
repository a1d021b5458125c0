"""A matcher is passed in: a lab can fit its own, and compare it with the shipped one."""

import pickle
import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest
import torch
from conftest import DECOYS, SOLES
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from treadbase import Library, shipped
from treadbase.cases.snapshot import snapshot_of
from treadbase.errors import ModelError, UsageError
from treadbase.formats.images import read_image
from treadbase.library.models import Models
from treadbase.library.searching import Scope
from treadbase.matching.features import Projections
from treadbase.matching.matcher import Matcher
from treadbase.networks.weights import load_network, save_network
from treadbase.soles.outline_net import OutlineNet


@pytest.fixture
def opposite(tmp_path):
    """Projections as good as the shipped ones, whose features all have the other sign."""
    projections = load_network(shipped.PROJECTIONS, Projections)
    projections.load_state_dict({name: -kind for name, kind in projections.state_dict().items()})
    save_network(projections, tmp_path / "opposite.safetensors")
    return tmp_path / "opposite.safetensors"


def test_two_matchers_describe_side_by_side(opposite):
    clean, own = read_image(DECOYS[0], grey=True), Matcher(opposite)
    assert np.array_equal(own.describe(clean)[0].fine, -Matcher().describe(clean)[0].fine)
    assert own.digest != Matcher().digest
    assert len(pickle.dumps(own)) < 1000  # without what it has loaded


def test_a_library_keeps_a_labs_projections_and_outliner(run, tmp_path, opposite, mark):
    outliner = load_network(shipped.OUTLINER, OutlineNet)
    with torch.no_grad():
        next(outliner.parameters()).mul_(1.01)
    save_network(outliner, tmp_path / "outliner.safetensors")
    run("add", "lib", SOLES / "sole_01.jpg")
    before = Library("lib").find("sole_01.jpg").made_by.split()

    own = "--weights", opposite, "--weights", "outliner.safetensors"
    assert run("add", "lib", SOLES / "sole_04.jpg", *own).code == 0
    opposite.unlink()
    library = Library("lib")
    after = library.find("sole_01.jpg").made_by.split()
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, False, True]
    assert library.search(mark).candidates[0].files == ["sole_01.jpg"]
    assert library.check() == (0, [])
    with pytest.raises(UsageError, match="other projections"):
        Scope.of(library.store, {}).searched_by(Matcher())


def test_weights_that_a_library_has_no_use_for_are_refused(tmp_path):
    library = Library(tmp_path / "lib")
    (tmp_path / "links.json").write_text('{"few": {"direct": {"constant": 1}}}')
    for path in shipped.RENDERER, tmp_path / "links.json", tmp_path / "lib":
        with pytest.raises(ModelError, match="weights"):
            library.use_weights(path)
    assert library.store.own_weights() == {}


@pytest.fixture
def own_set(tmp_path):
    """The shipped weights, as other files."""
    (folder := tmp_path / "weights").mkdir()
    for file in astuple(Models()):
        if file == shipped.LINKS:
            (folder / file.name).write_text(file.read_text() + " ")
        else:
            with safe_open(file, "pt") as opened:
                save_file(load_file(file), folder / file.name, opened.metadata() | {"by": "lab"})
    return folder


def test_a_library_with_a_whole_set_of_its_own_needs_no_shipped_weights(tmp_path, own_set):
    """In a new process, since this one may hold the shipped ones already."""
    program = f"""
from pathlib import Path
from treadbase import Library, shipped
from treadbase.networks import weights

def guarded(path, *args, open=weights.safe_open):
    assert shipped.FOLDER not in Path(path).parents, path
    return open(path, *args)

weights.safe_open = guarded
library = Library({str(tmp_path / "lib")!r})
library.add({str(SOLES / "sole_01.jpg")!r}, weights={str(own_set)!r})
library.add({str(DECOYS[0])!r}, prints=True)
result = library.search(shipped.SAMPLES / "mark.jpg")
print(result.candidates[0].files, result.versions["weights"])
"""
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert said.stdout.strip() == "['sole_01.jpg'] All the lab's own", said.stderr


def test_a_search_says_whose_weights_it_used(tmp_path, own_set, mark):
    library = Library(tmp_path / "lib")
    library.add(SOLES / "sole_01.jpg")
    assert library.search(mark).versions["weights"].startswith("As shipped, for non-commercial")
    library.use_weights(own_set / "verdict.safetensors")
    result = library.search(mark)
    assert result.versions["weights"].startswith("The lab's own verdict; the rest as shipped")
    assert "the demo's soles" in snapshot_of(library.store, result).record.notes[-1]
