"""The commands that start the workbench, and fetch its models for an offline machine."""

import html
import os
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from treadbase.cli.console import LibraryPath, group, say, working
from treadbase.errors import UsageError

if TYPE_CHECKING:
    from treadbase.web.server import Tls

app = group()
USUAL_PORT = 8765
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@app.command()
def serve(
    library: LibraryPath,
    port: Port = USUAL_PORT,
    host: Annotated[
        str, typer.Option(help="Any but loopback needs users, TLS or TREADBASE_SECRET.")
    ] = "127.0.0.1",
    tls_cert: Annotated[
        Path | None, typer.Option(help="A PEM certificate, with its chain, to serve HTTPS.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(help="Its private key, if that is in another file.")
    ] = None,
    browser: Annotated[
        bool | None,
        typer.Option(help="Open the workbench. [default: if its link carries a key]"),
    ] = None,
) -> None:
    """Open the examiner's workbench. A new folder becomes an empty library.

    Example: treadbase serve lib
    """
    from treadbase.web.server import Tls

    if tls_key and not tls_cert:
        raise UsageError("--tls-key needs --tls-cert")
    run_workbench(
        library, host, port, browse=browser, tls=Tls(tls_cert, tls_key) if tls_cert else None
    )


@app.command("open")
def open_library(
    library: Annotated[
        Path,
        typer.Argument(
            envvar="TREADBASE_LIBRARY", help="Its folder. [default: Treadbase library, at home]"
        ),
    ] = Path("~/Treadbase library"),
) -> None:
    """Open your own library in the browser, as the portable bundle's launcher does.

    Example: treadbase open lib
    """
    library = library.expanduser()
    say(f"Opening {library.resolve()}. Closing this window stops Treadbase.")
    run_workbench(library, "127.0.0.1", _free_port(), browse=True)


def _free_port() -> int:
    """The usual one if it can be had, since a browser remembers things for each address."""
    with suppress(OSError), socket.create_server(("127.0.0.1", USUAL_PORT)):
        return USUAL_PORT
    return 0


def run_workbench(
    library: Path, host: str, port: int, *, browse: bool | None, tls: "Tls | None" = None
) -> None:
    from treadbase.library.library import Library
    from treadbase.library.upkeep import refresh
    from treadbase.web.server import listen

    shelf = Library(library)
    with working("Re-indexing") as progress:
        for problem in refresh(shelf.store, progress):
            say(problem)
    with listen(shelf, host, port, os.environ.get("TREADBASE_SECRET"), tls) as server:
        say(f"The workbench is at {server.link} (Ctrl+C stops it)")
        if browse is None:
            browse = server.link != server.address and _has_desktop()
        with _opened_in_browser(server.link) if browse else nullcontext():
            server.run()


def _has_desktop() -> bool:
    """Without one, a text browser would take over the terminal."""
    signs = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, signs))


@contextmanager
def _opened_in_browser(link: str) -> Iterator[None]:
    """By way of a private file, since every account can read a browser's command line."""
    import webbrowser

    with tempfile.TemporaryDirectory(prefix="treadbase-") as folder:
        page, target = Path(folder, "open.html"), html.escape(link)
        page.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0; url={target}">'
            f'<a href="{target}">Open Treadbase</a>',
            "utf-8",
        )
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield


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
