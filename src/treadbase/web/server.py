"""Put the workbench together, and listen."""

import asyncio
import ipaddress
import mimetypes
import secrets
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from treadbase import __version__
from treadbase.cases.accounts import Accounts
from treadbase.cases.caretaker import Caretaker
from treadbase.cases.comparing import Comparer
from treadbase.errors import UsageError
from treadbase.library.library import Library
from treadbase.web import (
    administration,
    cases,
    comparisons,
    designs,
    imports,
    intakes,
    jobs,
    links,
    marks,
    references,
    refusals,
    reviews,
    searches,
    session,
    shoes,
    start,
)
from treadbase.web.access import Access
from treadbase.web.dependencies import Bench
from treadbase.web.guard import Guard
from treadbase.web.limits import RequestLimits

SHORTEST_SECRET = 12

# Windows' registry may give these other types, which browsers refuse.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")
mimetypes.add_type("image/svg+xml", ".svg")
mimetypes.add_type("image/jpeg", ".jpg")
mimetypes.add_type("image/png", ".png")


@dataclass(frozen=True)
class Tls:
    """PEM files. The key may be in the certificate's file."""

    certificate: Path
    key: Path | None = None


def workbench(library: Library, secret: str | None = None) -> FastAPI:
    """The app. With no secret, it makes a random key of its own."""
    key = secret or secrets.token_urlsafe(24)
    bench = Bench(library, Access(Accounts(library.store.path), key, chosen=bool(secret)))
    bench.casework.finish_purges()
    imports.register_jobs(bench)
    start.register_jobs(bench)

    @asynccontextmanager
    async def running_jobs(app: FastAPI) -> AsyncIterator[None]:
        with bench.casework.working():
            yield

    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(
        title="Treadbase",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        openapi_url="/api/openapi.json",
        lifespan=running_jobs,
    )
    app.state.bench = bench
    app.state.comparer = Comparer(bench.book, bench.casework.marks, lambda: library.matcher.finder)
    app.state.caretaker = Caretaker(library.store.path, bench.jobs)
    for module in (
        session,
        cases,
        marks,
        searches,
        comparisons,
        intakes,
        shoes,
        links,
        designs,
        jobs,
        references,
        reviews,
        imports,
        start,
        administration,
    ):
        app.include_router(module.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    app.add_middleware(RequestLimits)
    app.add_middleware(Guard, access=bench.access)
    for kind in refusals.HANDLED:
        app.add_exception_handler(kind, lambda request, error: refusals.refusal(error))
    return app


@dataclass(frozen=True)
class Listening:
    """A server that has its port."""

    address: str
    access: Access
    server: uvicorn.Server
    listener: socket.socket

    @property
    def link(self) -> str:
        """The address to open. It carries the key, unless the browser will ask who is there."""
        asks = self.access.chosen or self.access.accounts.has_users()
        return self.address if asks else f"{self.address}?key={self.access.key}"

    def run(self) -> None:
        # Windows' own loop stops accepting for good when a client resets a new connection.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(self.server.serve([self.listener]))

    def stop(self) -> None:
        self.server.should_exit = True


@contextmanager
def listen(
    library: Library, host: str, port: int, secret: str | None, tls: Tls | None = None
) -> Iterator[Listening]:
    """Take the port. Requests wait there until the server is run."""
    if secret and len(secret) < SHORTEST_SECRET:
        raise UsageError(f"set TREADBASE_SECRET to {SHORTEST_SECRET} characters or more")
    family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    meant = secret or tls or Accounts(library.store.path).has_users()
    if not ipaddress.ip_address(place[0]).is_loopback and not meant:
        raise UsageError(f"to listen on {host}, add users, give --tls-cert or set TREADBASE_SECRET")

    app = workbench(library, secret)
    config = _config(app, tls)
    try:
        listener = socket.create_server(place, family=family)
    except OSError:
        raise UsageError(
            f"cannot listen on {host} port {port}; choose another with --port"
        ) from None
    with listener:
        # asyncio does this only for sockets that it makes. Without it, a small reply's body can
        # wait 40 ms for the browser to acknowledge its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        name = f"[{host}]" if ":" in host else host
        address = f"{'https' if tls else 'http'}://{name}:{listener.getsockname()[1]}/"
        yield Listening(address, app.state.bench.access, uvicorn.Server(config), listener)


def _config(app: FastAPI, tls: Tls | None) -> uvicorn.Config:
    if tls is None:
        return uvicorn.Config(app, log_level="warning")
    config = uvicorn.Config(
        app, log_level="warning", ssl_certfile=tls.certificate, ssl_keyfile=tls.key
    )
    try:
        config.load()
    except (ssl.SSLError, FileNotFoundError):
        raise UsageError(
            f"{tls.certificate}: TLS needs a PEM certificate and its unencrypted key"
        ) from None
    return config
