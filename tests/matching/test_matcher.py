"""A matcher is passed in: a lab can fit its own, and compare it with the shipped one."""

import os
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


@pytest.mark.parametrize("chosen", ["own", "free", "free by default"])
def test_a_library_with_another_set_never_opens_the_research_weights(tmp_path, own_set, chosen):
    """In a new process, since this one may hold them already."""
    weights = {"own": str(own_set), "free": "free"}.get(chosen)
    program = f"""
from pathlib import Path
from treadbase import Library, shipped
from treadbase.networks import weights

def guarded(path, *args, open=weights.safe_open):
    assert Path(path).parent != shipped.RESEARCH, path
    return open(path, *args)

weights.safe_open = guarded
library = Library({str(tmp_path / "lib")!r})
library.add({str(SOLES / "sole_01.jpg")!r}, weights={weights!r})
library.add({str(DECOYS[0])!r}, prints=True)
result = library.search(shipped.SAMPLES / "mark.jpg")
print(result.candidates[0].files, result.versions["weights"])
"""
    usual = os.environ | {"TREADBASE_WEIGHTS": "" if weights else "free"}
    said = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, env=usual
    )
    whose = "The lab's own" if chosen == "own" else "The free set, under the MIT licence"
    assert said.stdout.strip() == f"['sole_01.jpg'] {whose}", said.stderr
    assert Library(tmp_path / "lib").store.models.describe() == whose


def test_a_shipped_set_is_kept_by_its_name_and_can_be_left_again(tmp_path, own_set, monkeypatch):
    library = Library(tmp_path / "lib")
    library.add(DECOYS[0], prints=True, weights=own_set / "verdict.safetensors")
    library.use_weights(shipped.SETS["free"])
    assert set(library.store.chosen_weights().values()) == {"free"}
    assert library.check() == (1, [])

    library.use_weights("research")
    monkeypatch.setattr(shipped, "FOLDER", shipped.SETS["free"])
    assert Library(tmp_path / "lib").store.models == Models()


def test_a_search_says_whose_weights_it_used(tmp_path, own_set, mark):
    library = Library(tmp_path / "lib")
    library.add(SOLES / "sole_01.jpg")
    assert library.search(mark).versions["weights"].startswith("The research set, for non-comm")
    library.use_weights(own_set / "verdict.safetensors")
    result = library.search(mark)
    assert result.versions["weights"].endswith("research only; verdict: the lab's own")
    assert "the demo's soles" in snapshot_of(library.store, result).record.notes[-1]
