"""Take a bundle from its ZIP to an issued PDF, as a user with no Python would.

It is unpacked where the path has spaces and accents, and started by its launcher with a new home.
A Windows bundle runs under Wine, in a new prefix.

Usage: python tools/try_bundle.py dist/treadbase-0.1.0-linux.zip --work FOLDER
"""

import argparse
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests
from portable.packing import HASHES
from run_under_wine import wine_settings

PLACE = "Étude & essais (Zoë)"


def unpack(archive: Path, work: Path) -> Path:
    """With `unzip`, which keeps the launchers' permission to run."""
    (place := work / PLACE).mkdir(parents=True)
    subprocess.run(["unzip", "-q", archive, "-d", place], check=True)
    [bundle] = place.iterdir()
    subprocess.run(["sha256sum", "--check", "--quiet", HASHES], cwd=bundle, check=True)
    return bundle


def launcher(bundle: Path, work: Path) -> tuple[list[str | Path], dict[str, str]]:
    """What a double click runs, and its environment."""
    (home := work / PLACE / "home").mkdir(exist_ok=True)
    if (bundle / "treadbase.cmd").exists():
        settings = wine_settings(work / "prefix") | {"TREADBASE_LIBRARY": f"Z:{home / 'library'}"}
        return ["wine", "cmd", "/c", ".\\Open Treadbase.cmd"], settings
    (programs := work / "programs").mkdir(exist_ok=True)
    for program in ("dirname", "readlink"):
        shutil.copy(shutil.which(program), programs)
    return [bundle / "Open Treadbase"], {"HOME": str(home), "PATH": str(programs)}


@contextmanager
def launched(bundle: Path, work: Path) -> Iterator[str]:
    """Gives the workbench's link. It ends as it would if its window were closed."""
    command, settings = launcher(bundle, work)
    # Under Wine, Python takes pipes as its streams, and not files.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen(command, cwd=bundle, env=settings, errors="replace", **pipes)
    process.stdin.close()
    try:
        for line in process.stdout:
            print(line, end="")
            if link := re.search(r"http\S+key=\S+", line):
                break
        else:
            raise SystemExit("The launcher stopped")
        yield link[0]
    finally:
        if "WINEPREFIX" in settings:
            subprocess.run(["wineserver", "--kill"], env=settings)
        process.kill()
        print(process.stdout.read(), end="")


def work_the_demo(link: str, work: Path) -> None:
    """Add it, search its mark, issue the report, and then back up and check."""
    browser = requests.Session()
    browser.trust_env = False
    browser.headers["X-Examiner"] = "Ann"
    address = browser.get(link).url

    def call(method: str, path: str, **options: Any) -> requests.Response:
        reply = browser.request(method, f"{address}api/{path}", **options)
        if not reply.ok:
            raise SystemExit(f"{path}: {reply.text}")
        return reply

    def finished(path: str, **options: Any) -> dict[str, Any]:
        job = call("POST", path, **options).json()
        while job["state"] in ("queued", "running"):
            time.sleep(3)
            job = call("GET", f"jobs/{job['id']}").json()
        if job["state"] != "finished" or job["result"].get("problems"):
            raise SystemExit(f"{path}: {job}")
        print(path, job["result"])
        return job["result"]

    case = finished("demo")["id"]
    [mark] = call("GET", f"cases/{case}").json()["marks"]
    search = call("POST", f"cases/{case}/searches", json={"marks": [mark["id"]]}).json()
    first = call("GET", f"searches/{search['id']}").json()["candidates"][0]
    print("first:", first["label"], first["score"])
    report = call("POST", f"cases/{case}/reports").json()
    (work / "report.pdf").write_bytes(call("GET", f"reports/{report['id']}").content)
    finished("backups", json={"folder": call("GET", "administration").json()["backup_folder"]})
    finished("checks")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("archive", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a new folder")
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    with launched(unpack(arguments.archive, work), work) as link:
        work_the_demo(link, work)
    print(f"The report is {work / 'report.pdf'}")
