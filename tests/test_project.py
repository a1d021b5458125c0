"""The layout holds, and the commands start lightly and fail cleanly."""

import ast
import re
import subprocess
import sys

import pytest
from conftest import ROOT
from manual import COMMANDS

ARCHITECTURE = (ROOT / "docs/architecture.md").read_text("utf-8").partition("## Where")[0]
ROWS = [re.findall(r"`(\w+)`", cell) for cell in re.findall(r"\n\| (`.*?) \|", ARCHITECTURE)]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example(name):
    assert f"Example: treadbase {name}" in COMMANDS[name].help


def test_help_does_not_import_torch():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "treadbase", "--help"],
        capture_output=True,
        text=True,
    )
    assert "search" in shown.stdout
    assert "torch" not in shown.stderr


@pytest.mark.parametrize(
    "call",
    [
        "search nowhere m.jpg",
        "list nowhere",
        "predict . --out o",
        "train shoerinsics --synthetic . --out o",
        "scene decompose a.png --out o",
    ],
)
def test_a_wrong_call_is_one_line_and_leaves_nothing(run, call, tmp_path):
    ran = run(*call.split())
    assert (ran.code, ran.err.count("\n"), [*tmp_path.iterdir()]) == (2, 1, [])


def test_a_report_that_is_not_named_as_a_pdf_is_refused_before_searching(run):
    ran = run("search", "nowhere", "m.jpg", "--report", "report.html")
    assert (ran.code, "must end in .pdf" in ran.err) == (2, True)


def imported_packages(source):
    """The packages of Treadbase that a module imports, however it spells the import."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "a relative import would hide its package"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, _, rest = f"{prefix}{alias.name}".partition(".")
                if top == "treadbase" and rest != "__version__":
                    yield rest.partition(".")[0]


@pytest.mark.parametrize(
    "source",
    [
        "import treadbase.web.server as server",
        "from treadbase import web",
        "def late():\n    from treadbase.web.server import workbench",
    ],
)
def test_each_spelling_of_an_import_is_seen(source):
    assert [*imported_packages(source)] == ["web"]


def test_imports_flow_one_way():
    row_of = {package: number for number, row in enumerate(ROWS) for package in row}
    source = ROOT / "src/treadbase"
    upwards = []
    for path in set(source.rglob("*.py")) - set(source.glob("__*.py")):
        own = path.relative_to(source).parts[0].removesuffix(".py")
        for used in set(imported_packages(path.read_text("utf-8"))) - {own, "errors"}:
            if row_of[used] <= row_of[own] or (used == "research" and own != "cli"):
                upwards.append(f"{path.relative_to(source)} imports {used}")
    assert upwards == []


def test_few_modules_lie_at_the_top():
    assert len([*(ROOT / "src/treadbase").glob("*.py")]) <= 6


def test_shipped_weights_stay_small():
    sizes = [path.stat().st_size for path in (ROOT / "src/treadbase/weights").rglob("*.*")]
    assert max(sizes) < 15e6
    assert sum(sizes) < 40e6
