"""Run the suite's file, database, job and server tests on Windows' Python, under Wine.

It needs what `make_bundle.py` does, and Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32.
Wine imitates Windows' sharing and locking, but not its permissions, scanners or network shares.

Usage: python tools/run_under_wine.py [--work FOLDER] [pytest's arguments]
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from portable import runtime
from portable.runtime import ROOT, WINDOWS

from treadbase.networks import backbone

TESTS = (
    "tests/system/test_storage.py",
    "tests/system/test_jobs.py",
    "tests/web/test_access.py",
    "tests/web/test_administration.py",
    "tests/web/test_imports.py",
    "tests/library/test_durability.py::test_a_full_disk_is_one_line_and_the_add_resumes",
    "tests/library/test_durability.py::test_two_writers_a_search_and_a_backup_at_once",
    "tests/library/test_sharing.py",
    "tests/cases/test_audit.py::test_released_casework_migrates_whole",
    "tests/cases/test_audit.py::test_a_lost_database_is_an_error_and_never_a_fresh_start",
    "tests/cases/test_format_3.py",
    "tests/cases/test_cases.py",
    "tests/library/test_history.py",
    "tests/formats/test_downloads.py",
)
EXTRAS = ("cluster", "collect", "plot", "raw", "research")
TOOLS = ("hypothesis", "playwright", "pytest", "pytest-xdist")

# These make up for gaps in Wine 8.
SETTINGS = {
    # NumPy needs the real C library. Nothing needs .NET, or a browser.
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winebrowser.exe=",
    "KMP_AFFINITY": "disabled",  # OpenMP asks for the processors' NUMA nodes.
}
# Every module that is written in Rust loads this.
RANDOM_BYTES = """
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) {
    return RtlGenRandom(bytes, count);
}
"""


def wine_settings(prefix: Path) -> dict[str, str]:
    """The environment for a prefix, which is made if it is new."""
    settings = os.environ | SETTINGS | {"WINEPREFIX": str(prefix), "WINEDEBUG": "-all"}
    settings["LC_ALL"] = "C.UTF-8"  # Wine takes the encoding of file names from it.
    library = prefix / "drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():
        subprocess.run(["wine", "winecfg", "-v", "win10"], env=settings, check=True)
        compiler = ["x86_64-w64-mingw32-gcc", "-shared", "-x", "c", "-", "-o", library]
        subprocess.run(compiler, input=RANDOM_BYTES, text=True, check=True)
    return settings


def run_tests(work: Path, arguments: list[str]) -> int:
    """Windows' Python is kept in `work` for the next run. The code that it tests is the source."""
    python, model = work / "python", work / "models" / backbone.FILE_NAME
    if not model.exists():  # It comes last, so an install that was cut short is done again.
        shutil.rmtree(python, ignore_errors=True)
        runtime.install(WINDOWS, python, EXTRAS, *TOOLS)
        model.parent.mkdir(exist_ok=True)
        shutil.copyfile(backbone.backbone_file(), model)
    settings = wine_settings(work / "prefix") | {
        "PYTHONPATH": f"Z:{ROOT / 'src'}",
        "TREADBASE_MODELS": f"Z:{model.parent}",
        "WINEPATH": f"Z:{python / 'Library/bin'}",  # for openssl, which makes the certificates
        "OPENSSL_CONF": "NUL",
    }
    named = any(argument.startswith("tests") for argument in arguments)
    pytest = ["-m", "pytest", "-n0", "-m", "", *arguments, *(() if named else TESTS)]
    command = ["wine", python / "python.exe", *pytest]
    # Windows' Python refuses a closed or redirected input, but takes a pipe.
    return subprocess.run(command, input=b"", cwd=ROOT, env=settings).returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0], allow_abbrev=False)
    parser.add_argument("--work", type=Path, default=ROOT / "build/wine", help="kept between runs")
    options, rest = parser.parse_known_args()
    sys.exit(run_tests(options.work.resolve(), rest))
