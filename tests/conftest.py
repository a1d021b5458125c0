import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from remembering import remember_backbone

import treadbase
from treadbase import cli
from treadbase.system import rounds
from treadbase.system.memory import keep_freed_memory

SAMPLES = Path(treadbase.__file__).parent / "samples"
SOLES, MARK = SAMPLES / "soles", SAMPLES / "mark.jpg"
DECOYS = sorted((SAMPLES / "decoys").glob("*.png"))
ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"

needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the research data is not beside the project"
)

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
os.environ["OMP_WAIT_POLICY"] = "passive"  # Tests start processes that share few cores.
rounds.PERIOD_SECONDS = 3600  # No test may depend on when the server makes its rounds.
keep_freed_memory()
remember_backbone()

# The files that run real searches, trainings or a browser throughout, slowest first.
SLOW_FILES = [
    *("real_marks", "real_soles"),
    *("manual", "linking", "durability", "evaluation", "quality", "training", "street_scoring"),
    *("leads", "workbench_saving", "library_screens", "workbench", "api", "search"),
    *("workbench_cases", "colourways", "finding", "workbench_marks", "workbench_links"),
    *("intelligence", "street_training", "texture", "workbench_shoes", "validation"),
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the slow tests. The slowest go first, so that no worker is left to finish one alone."""
    order = {f"test_{name}": place for place, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: order.get(item.path.stem, len(order)))
    for item in items:
        if item.path.stem in order:
            item.add_marker("slow")


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """The command line, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["treadbase", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return Ran(stop.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The sample library, made once for all workers. Tests that change it use `library`."""
    own = tmp_path_factory.getbasetemp()
    shared = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "built"
    with FileLock(f"{shared}.lock"):
        if not shared.exists():
            treadbase.Library(shared).add(SOLES, catalog=SOLES / "catalog.csv")
    return treadbase.Library(shutil.copytree(shared, tmp_path_factory.mktemp("built") / "lib"))


@pytest.fixture
def library(built, tmp_path):
    return treadbase.Library(shutil.copytree(built.store.path, tmp_path / "lib"))


@pytest.fixture(scope="session")
def recipe():
    return treadbase.Recipe.read(SAMPLES / "recipe.json").given(upright=True)


@pytest.fixture(scope="session")
def mark(recipe):
    return treadbase.Mark.read(MARK, recipe)
