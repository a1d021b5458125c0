"""Real `treadbase` commands in processes of their own, which can be killed."""

import multiprocessing
import os
import secrets
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from runpy import run_module
from typing import Any

import requests

from treadbase.errors import TreadbaseError

PATIENCE_SECONDS = 600


def start(*arguments: object, secret: str = "", fresh: bool = False) -> BaseProcess:
    """Unless `fresh`, it is forked with torch already imported, which saves seconds each time."""
    can_fork = "forkserver" in multiprocessing.get_all_start_methods() and not fresh
    context: Any = multiprocessing.get_context("forkserver" if can_fork else "spawn")
    if can_fork:
        context.set_forkserver_preload(
            ["treadbase.web.server", "treadbase.intelligence.standing", "treadbase.cli"]
        )
    process = context.Process(target=_command, args=([*map(str, arguments)], secret), daemon=True)
    process.start()
    return process


def run(*arguments: object) -> int | None:
    """To its end. Returns the exit code."""
    process = start(*arguments)
    process.join()
    return process.exitcode


@dataclass(frozen=True)
class Server:
    """A running `treadbase serve`."""

    process: BaseProcess
    port: int
    secret: str

    def call(self, method: str, path: str, **options: Any) -> requests.Response:
        """Raises unless the server acknowledges it."""
        with requests.Session() as session:
            session.trust_env = False  # Loopback is never reached through a proxy.
            answer = session.request(
                method,
                f"http://127.0.0.1:{self.port}/api/{path}",
                auth=("", self.secret),
                headers={"X-Examiner": "Benchmark"},
                timeout=PATIENCE_SECONDS,
                **options,
            )
        answer.raise_for_status()
        return answer

    def wait_until_ready(self) -> None:
        while self.process.is_alive():
            try:
                self.call("GET", "session")
            except requests.ConnectionError:
                time.sleep(0.02)
            else:
                return
        raise TreadbaseError("the server did not start")


@contextmanager
def serving(library: Path, *, fresh: bool = False) -> Iterator[Server]:
    """The server may not be ready yet. It is killed at the end of the block."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, secret = probe.getsockname()[1], secrets.token_urlsafe()
    process = start("serve", library, "--port", port, secret=secret, fresh=fresh)
    try:
        yield Server(process, port, secret)
    finally:
        process.kill()
        process.join()


def _command(arguments: list[str], secret: str) -> None:
    os.environ["TREADBASE_SECRET"] = secret
    sys.argv = ["treadbase", *arguments]
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    run_module("treadbase", run_name="__main__")
