"""The `treadbase` command: parse, call, show.

Commands import what they need when they run, so that `--help` does not wait for torch.
"""

import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from treadbase import __version__
from treadbase.cli import (
    benchmark,
    benchmark_casework,
    benchmark_library,
    collect,
    compare,
    demo,
    evaluate,
    find,
    library,
    link,
    predict,
    review,
    scene,
    scene_evaluate,
    search,
    serve,
    synth,
    tagger,
    train,
    train_all,
    users,
    validate,
)
from treadbase.cli.console import group, say
from treadbase.errors import InputError, TreadbaseError
from treadbase.system.memory import collect_seldom, keep_freed_memory

# The packages that each of pyproject.toml's extras brings, by the names they are imported under.
EXTRAS = {
    "plot": ("matplotlib",),
    "mesh": ("trimesh",),
    "train": ("mitsuba", "tensorboard"),
    "scene": ("laspy", "pye57", "pypcd4"),
    "cluster": ("distributed",),
    "collect": ("extruct", "lxml", "protego", "bs4"),
    "research": ("requests", "sklearn", "skimage"),
    "raw": ("rawpy",),
}

# The commands that each kind of user needs, in the order of their work.
PANELS = {
    "For examiners": "demo open serve find search replay compare link like validate",
    "For librarians": "add collect runs review list sources history tag upper group undo remove "
    "export merge",
    "For administrators": "users check backup models",
    "For researchers": "predict relight scene synth train evaluate benchmark",
}
WHOLE_LINE = 200  # letters, so that a command's first sentence is wrapped and never cut


class _Panelled(TyperGroup):
    """Lists its commands by who uses them. The types of the arguments vary with Typer's version."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        panels = {title: names.split() for title, names in PANELS.items()}
        placed = {name for names in panels.values() for name in names}
        panels["Other commands"] = [name for name in self.commands if name not in placed]
        for title, names in panels.items():
            commands = {name: self.commands[name] for name in names if name in self.commands}
            if commands:
                with formatter.section(title):
                    formatter.write_dl(
                        [(name, it.get_short_help_str(WHOLE_LINE)) for name, it in commands.items()]
                    )


app = group("Predict shoeprints from photos of soles, and search them with crime-scene marks.")
app.info.cls = _Panelled
scene.app.add_typer(scene_evaluate.app)
train.app.add_typer(tagger.training)
train.app.add_typer(train_all.app)
evaluate.app.add_typer(tagger.evaluating)
evaluate.app.add_typer(link.evaluating)
evaluate.app.add_typer(compare.evaluating)
benchmark.app.add_typer(link.benchmarks)
benchmark.app.add_typer(scene_evaluate.benchmarks)
for benchmarks in (collect.benchmarks, benchmark_casework.app, benchmark_library.app):
    benchmark.app.add_typer(benchmarks)
for module in (
    demo,
    predict,
    library,
    review,
    collect,
    find,
    search,
    compare,
    link,
    serve,
    synth,
    validate,
):
    app.add_typer(module.app)
for name, module in (
    ("train", train),
    ("evaluate", evaluate),
    ("benchmark", benchmark),
    ("scene", scene),
    ("users", users),
):
    app.add_typer(module.app, name=name)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"treadbase {__version__}")
        raise typer.Exit


@app.callback()
def _before(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command. Whatever a user can put right ends it with one line, not a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    keep_freed_memory()
    collect_seldom()
    try:
        app()
    except TreadbaseError as error:
        say(str(error))
        sys.exit(1 if isinstance(error, InputError) else 2)
    except OSError as error:
        cause = str(error.strerror or error)
        say(f"{error.filename}: {cause}" if error.filename else cause)
        sys.exit(2)
    except RuntimeError as error:
        if "CUDA" not in str(error):
            raise
        cause = str(error).splitlines()[0]
        say(f"the GPU failed ({cause}); set CUDA_VISIBLE_DEVICES=-1 to work without it")
        sys.exit(2)
    except ModuleNotFoundError as error:
        package = (error.name or "").split(".")[0]
        if not (extra := next((name for name, held in EXTRAS.items() if package in held), None)):
            raise
        say(f'this needs {package}; in Treadbase\'s source folder, run: pip install ".[{extra}]"')
        sys.exit(2)
