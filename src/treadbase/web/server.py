"""Put the workbench together, and listen."""

import ipaddress
import mimetypes
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from treadbase import __version__
from treadbase.errors import NotFoundError, StorageError, TreadbaseError, UsageError
from treadbase.library.library import Library
from treadbase.web import cases, imports, marks, references
from treadbase.web.bench import Bench
from treadbase.web.guard import Guard

SHORTEST_SECRET = 12

# Windows' registry may give these other types, which browsers refuse to run.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")


def workbench(library: Library, secret: str | None = None) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(
        title="Treadbase",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        openapi_url="/api/openapi.json",
    )
    app.state.bench = Bench(library)
    imports.clear_abandoned(library)
    for module in (cases, marks, references, imports):
        app.include_router(module.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    app.add_middleware(Guard, secret=secret)
    for kind in (TreadbaseError, OSError, OverflowError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)
    return app


@dataclass(frozen=True)
class Listening:
    address: str
    server: uvicorn.Server
    listener: socket.socket

    def run(self) -> None:
        self.server.run([self.listener])

    def stop(self) -> None:
        self.server.should_exit = True


@contextmanager
def listen(library: Library, host: str, port: int, secret: str | None) -> Iterator[Listening]:
    """Take the port. Requests wait there until the server is run."""
    family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    if (secret or not ipaddress.ip_address(place[0]).is_loopback) and len(
        secret or ""
    ) < SHORTEST_SECRET:
        raise UsageError(
            f"to listen on {host}, set TREADBASE_SECRET to {SHORTEST_SECRET} characters or more"
        )
    try:
        listener = socket.create_server(place, family=family)
    except OSError:
        raise UsageError(
            f"cannot listen on {host} port {port}; choose another with --port"
        ) from None
    with listener:
        server = uvicorn.Server(uvicorn.Config(workbench(library, secret), log_level="warning"))
        name = f"[{host}]" if ":" in host else host
        yield Listening(f"http://{name}:{listener.getsockname()[1]}/", server, listener)


def _refusal(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        return JSONResponse({"detail": f"{problem['loc'][-1]}: {problem['msg']}"}, 422)
    if isinstance(error, NotFoundError | FileNotFoundError | OverflowError):
        return JSONResponse(
            {"detail": str(error) if isinstance(error, NotFoundError) else "not found"}, 404
        )
    failed = isinstance(error, StorageError | OSError)
    return JSONResponse(
        {"detail": getattr(error, "strerror", None) or str(error)}, 507 if failed else 400
    )
