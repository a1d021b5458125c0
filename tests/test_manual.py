"""The manual is true: its commands run, its references are current, and what it names exists."""

import ast
import io
import re
import shlex
import shutil
import subprocess
import webbrowser

import pytest
import uvicorn
from conftest import ROOT, SAMPLES
from make_references import references
from manual import (
    COMMAND_REFERENCE,
    COMMANDS,
    DOCS,
    WRITTEN_PAGES,
    blocks,
    command_lines,
    command_of,
    make_stand_ins,
)
from serving import running

SOURCE, TESTS = ROOT / "src/treadbase", ROOT / "tests"
TUTORIAL = DOCS / "tutorial.md"
PASSWORD = "correct horse battery"

# These options take the place of the documented ones.
TINY = {
    "synth": "--count 1 --renders 1 --samples 1",
    "train outline": "--steps 1",
    "train shoerinsics": "--steps 1 --last-steps 1 --preset small",
    "train renderer": "--steps 1 --preset small",
    "train ruler": "--steps 1",
    "train finder": "--steps 1",
    "train tagger": "--treads 2 --steps 2",
    "evaluate editions": "--count 1",
    "evaluate slants": "--limit 1",
    "scene synth": "--count 1",
    "scene train": "--steps 1",
    "scene densify": "--limit 1 --size 64 --density 0.5",
    "benchmark scene": "--limit 1",
    "benchmark library": "--small 2 --large 3 --repeats 1",
    "benchmark collect": "--size 2",
    "benchmark cases": "--count 201",
    "benchmark uploads": "--count 1",
    "benchmark storage": "--count 10 --megabytes 10",
    "benchmark kills": "--count 1",
    "serve": "--host 127.0.0.1 --port 0",
    "demo": "--port 0",
}
# Slow at any size, or in need of a shop. Their lines are parsed here, and other tests run them.
RUN_ELSEWHERE = {
    "collect",
    "link",
    "train all",
    "train verdict",
    "evaluate finding",
    "evaluate retrieval",
    "evaluate pair",
    "scene tables",
    "evaluate sizes",
    "benchmark search",
    "benchmark interfaces",
    "evaluate links",
    "benchmark links",
}


def named(page):
    return page.name


def made_tiny(name, arguments):
    """With the tiny options in place of the page's, and with no cluster."""
    tiny = TINY.get(name, "").split()
    dropped = [*tiny[::2], "--scheduler"]
    replaced = {n + step for n, word in enumerate(arguments) if word in dropped for step in (0, 1)}
    return [word for n, word in enumerate(arguments) if n not in replaced] + tiny


def calls(page):
    return [command_of(words) for words in command_lines(page) if words[0] == "treadbase"]


@pytest.fixture(scope="session")
def stand_ins(built, tmp_path_factory):
    make_stand_ins(folder := tmp_path_factory.mktemp("stand-ins"), built)
    return folder


@pytest.fixture
def among_stand_ins(stand_ins, tmp_path):
    shutil.copytree(stand_ins, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def follow(run, monkeypatch):
    """Run lines in turn, at a tiny size, and give their output. A server stops once it starts."""

    async def stop_at_once(server):
        pass

    def call(lines):
        shown = ""
        for words in lines:
            name, arguments = command_of(words)
            if words[0] == "cd":
                monkeypatch.chdir(words[1])
            elif words[0] == "treadbase" and name not in RUN_ELSEWHERE:
                with monkeypatch.context() as patch:
                    patch.setattr("sys.stdin", io.StringIO(PASSWORD))
                    if not name.startswith("benchmark"):  # Those stop their own servers.
                        patch.setattr(uvicorn.Server, "main_loop", stop_at_once)
                    ran = run(*name.split(), *made_tiny(name, arguments))
                assert ran.code == 0, f"{shlex.join(words)}: {ran.err}"
                shown += ran.err + ran.out
        return shown

    monkeypatch.setattr(webbrowser, "open", lambda address: True)
    return call


@pytest.mark.parametrize("page", [*WRITTEN_PAGES, COMMAND_REFERENCE], ids=named)
def test_every_command_line_parses(page):
    for name, arguments in calls(page):
        COMMANDS[name].make_context(name, arguments)


def test_the_tutorial_goes_from_an_empty_folder_to_a_report(follow, tmp_path):
    shown = follow(command_lines(TUTORIAL))
    assert "The ruler in mark.jpg was read as 40 px/cm." in shown
    assert len(re.findall(r" 1 +[\d.]+ \* +Alder Ridgeway", shown)) == 2  # the demo, and the search
    assert (tmp_path / "treadbase-demo/report.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    "page", [p for p in WRITTEN_PAGES if calls(p) and p != TUTORIAL], ids=named
)
def test_a_page_runs_from_top_to_bottom(page, follow, among_stand_ins):
    follow(command_lines(page))
    for program in blocks(page, "python|py"):
        exec(program, {})


def test_a_command_that_no_page_calls_is_run_by_its_example(follow, among_stand_ins):
    called = {name for page in WRITTEN_PAGES for name, _ in calls(page)}
    follow(
        words for words in command_lines(COMMAND_REFERENCE) if command_of(words)[0] not in called
    )


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_requests_on_the_http_page_are_granted(library):
    requests = [words for words in command_lines(DOCS / "http.md") if words[0] == "curl"]
    assert requests
    with running(library) as server:
        for words in requests:
            line = shlex.join(words).replace("$TREADBASE_SECRET", server.key)
            line = line.replace("http://127.0.0.1:8765/", server.address)
            subprocess.run(
                [*shlex.split(line), "--fail", "--noproxy", "*"], cwd=SAMPLES, check=True
            )


def test_the_references_are_current():
    stale = [page.name for page, text in references().items() if page.read_text("utf-8") != text]
    assert not stale, "run: python tools/make_references.py"


@pytest.mark.parametrize("page", WRITTEN_PAGES, ids=named)
def test_the_modules_and_definitions_that_a_page_names_exist(page):
    for file, name in re.findall(r"`([\w/]+\.py)(?:::(\w+))?`", page.read_text("utf-8")):
        paths = [base / file for base in (SOURCE, TESTS, ROOT) if (base / file).exists()]
        assert paths, file
        assert not name or name in defined_in(paths[0]), f"{file}::{name}"


@pytest.mark.parametrize("page", WRITTEN_PAGES, ids=named)
def test_links_lead_somewhere_as_plain_markdown(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def defined_in(path):
    nodes = [*ast.walk(ast.parse(path.read_text("utf-8")))]
    return {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)} | {
        node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
