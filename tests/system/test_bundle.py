"""The portable bundle's logic, on a stand-in for its Python. Building a real one takes minutes."""

import hashlib
import json
import subprocess
import zipfile

import pytest
from conftest import ROOT
from portable import packing, runtime
from portable.runtime import LINUX, WINDOWS, Part

from treadbase.system.files import WINDOWS as ON_WINDOWS
from treadbase.system.files import find_files, write_atomically

posix = pytest.mark.skipif(ON_WINDOWS, reason="a Linux bundle is not built or run on Windows")


def make(folder, files):
    for name, text in files.items():
        write_atomically(folder / name, text.encode())


def names(folder):
    return {path.relative_to(folder).as_posix() for path in find_files([folder])}


def test_what_conda_brings_is_pruned_by_package_and_the_rest_keep_their_licences(tmp_path):
    make(tmp_path / "cache", {"info/licenses/LICENSE": "Python's terms"})
    common = {"version": "1", "license": "PSF", "extracted_package_dir": str(tmp_path / "cache")}
    owned = {"python": ["bin/python3.11", "bin/idle3", "include/a.h"], "tk": ["lib/libtk.so"]}
    for name, files in owned.items():
        record = json.dumps({"name": name, "files": files, **common})
        make(tmp_path / "python", {f"conda-meta/{name}.json": record, **dict.fromkeys(files, "")})
    parts = runtime.prune_python(LINUX, tmp_path / "python")
    assert parts == [Part("python", "1", "PSF", {"LICENSE": "Python's terms"})]
    assert names(tmp_path / "python") == {"bin/python3.11"}


def test_wheels_lose_what_is_never_run_and_every_licence_is_gathered(tmp_path):
    deep = "torch-2.dist-info/licenses/third_party/fmt/TERMS"
    kept = {
        "torch-2.dist-info/METADATA": "Name: torch\nVersion: 2\nLicense-Expression: BSD-3-Clause\n",
        "torch/NOTICE.txt": "a notice",
        "torch/testing/licence_check.py": "code",
        "torch/bin/torch_shm_manager": "",
    }
    gone = {deep: "deep terms", "torch/include/a.h": "", "torch/bin/protoc": ""}
    kept["torch-2.dist-info/RECORD"] = "".join(f"{name},,\n" for name in kept | gone)
    make(packages := tmp_path / "packages", kept | gone)
    parts = runtime.prune_packages(packages)
    assert names(packages) == set(kept)

    packing.add_licences([*parts, Part("bare", "1", "MIT", {})], tmp_path / "licences")
    gathered = (tmp_path / "licences/torch-2.txt").read_text()
    assert [text in gathered for text in ("deep terms", "a notice", "code")] == [True, True, False]
    assert (tmp_path / "licences/INDEX.txt").read_text().splitlines() == [
        "torch 2: BSD-3-Clause (torch-2.txt)",
        "bare 1: MIT (its makers supply no text)",
    ]


@posix
def test_the_zip_hashes_every_file_and_holds_no_link(tmp_path):
    make(folder := tmp_path / "bundle", {"lib/libz.so.1.3": "zlib", "é.txt": "text"})
    (folder / "lib/libz.so").symlink_to("libz.so.1.3")
    packing.add_launchers(LINUX, folder)
    packing.pack(folder, tmp_path / "out.zip", level=1)
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        content = {name.removeprefix("bundle/"): archive.read(name) for name in archive.namelist()}
        assert archive.getinfo("bundle/Open Treadbase").external_attr >> 16 & 0o100
    listed = dict(
        line.split("  ")[::-1] for line in content.pop("SHA256SUMS").decode().splitlines()
    )
    assert listed == {name: hashlib.sha256(file).hexdigest() for name, file in content.items()}
    assert content["lib/libz.so"] == b"zlib"


def test_a_path_that_windows_could_not_unpack_stops_the_build(tmp_path):
    make(tmp_path / "b", {"x" * (packing.LONGEST_PATH - 1): ""})
    with pytest.raises(SystemExit, match="too long"):
        packing.pack(tmp_path / "b", tmp_path / "out.zip", level=1)
    assert not (tmp_path / "out.zip").exists()


@posix
def test_the_launcher_runs_its_own_python_from_any_folder_and_through_a_link(tmp_path):
    bundle = tmp_path / "Étude & essais (Zoë)"
    make(bundle, {"python/bin/python3.11": '#!/bin/sh\nprintf "%s\\n" "$TREADBASE_MODELS" "$@"'})
    (bundle / "python/bin/python3.11").chmod(0o700)
    packing.add_launchers(LINUX, bundle)
    (tmp_path / "link").symlink_to(bundle / "Open Treadbase")
    shown = subprocess.check_output([tmp_path / "link", "my library"], text=True).splitlines()
    assert shown == [str(bundle / "models"), "-I", "-m", "treadbase", "open", "my library"]


def test_windows_launchers_have_its_line_endings(tmp_path):
    packing.add_launchers(WINDOWS, tmp_path)
    scripts = [path.read_bytes() for path in tmp_path.glob("*.cmd")]
    assert [script.count(b"\n") == script.count(b"\r\n") > 0 for script in scripts] == [True] * 2


def test_the_bundle_has_the_pytorch_that_ci_tests():
    assert f"torch=={runtime.TORCH}\n" in (ROOT / ".ci/run").read_text()


def test_the_tests_that_wine_is_given_exist():
    from run_under_wine import TESTS

    for file, _, name in (test.partition("::") for test in TESTS):
        assert f"def {name}" in (ROOT / file).read_text("utf-8")
