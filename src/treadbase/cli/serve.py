import os
import shutil
from pathlib import Path
from typing import Annotated

import typer

from treadbase.cli.console import LibraryPath, group, say, working
from treadbase.cli.library import opened

app = group()
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@app.command()
def serve(
    library: LibraryPath,
    port: Port = 8765,
    host: Annotated[
        str, typer.Option(help="Any but loopback needs TREADBASE_SECRET set.")
    ] = "127.0.0.1",
) -> None:
    """Open the examiner's workbench.

    Example: treadbase serve lib
    """
    run_workbench(library, host, port, browse=False)


def run_workbench(library: Path, host: str, port: int, *, browse: bool) -> None:
    import webbrowser

    from treadbase.library.upkeep import refresh
    from treadbase.web.server import listen

    shelf = opened(library)
    with working("Re-indexing") as progress:
        for problem in refresh(shelf.store, progress):
            say(problem)
    with listen(shelf, host, port, os.environ.get("TREADBASE_SECRET")) as server:
        say(f"The workbench is at {server.address} (Ctrl+C stops it)")
        if browse:
            webbrowser.open(server.address)
        server.run()


@app.command()
def models(folder: Annotated[Path, typer.Argument(help="A folder to carry.")]) -> None:
    """Fetch the pretrained model, for a machine with no internet.

    Example: treadbase models usb/models
    """
    from treadbase.networks import backbone

    os.environ.pop("TREADBASE_MODELS", None)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(backbone.backbone_file(), folder / backbone.FILE_NAME)
    say(f"Copy {folder} to the other machine, and set TREADBASE_MODELS there to its path")
