"""A Python with Treadbase in it, for either platform, put together on this one.

micromamba brings conda-forge's Python, and uv the wheels. Nothing of the target is run.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
PYTHON, TORCH = "3.11", "2.13.0"  # those that CI tests
TORCH_INDEX = "https://download.pytorch.org/whl/cpu"
# conda writes this path into OpenSSL, which reads its settings there. It must be one that no
# ordinary user can make, unlike the temporary folder that the bundle is built in.
STATED_PREFIX = "/opt/treadbase"


@dataclass(frozen=True)
class Platform:
    """Its name to each tool, and where its Python keeps things."""

    name: str
    conda: str
    uv: str
    pip: str
    torch: str  # the version that has no CUDA
    packages: str
    unused: tuple[str, ...]  # patterns, within Python's folder


WINDOWS = Platform(
    "windows",
    conda="win-64",
    uv="x86_64-pc-windows-msvc",
    pip="win_amd64",
    torch=TORCH,
    packages="Lib/site-packages",
    unused=("include", "libs", "Scripts", "Tools", "Library/include", "Library/lib", "**/*.pdb"),
)
LINUX = Platform(
    "linux",
    conda="linux-64",
    uv="x86_64-manylinux_2_28",
    pip="manylinux_2_28_x86_64",
    torch=f"{TORCH}+cpu",
    packages=f"lib/python{PYTHON}/site-packages",
    unused=("include", "share/man", "share/doc", "lib/pkgconfig", "lib/python3.1", "lib/*.a"),
)
PLATFORMS = {platform.name: platform for platform in (WINDOWS, LINUX)}

# What comes with Python for windows of its own, for its prompt, and for building and installing.
UNUSED_CONDA = {
    *("tk", "readline", "ncurses", "ld_impl_linux-64", "zstd", "libpython"),
    *("pip", "wheel", "setuptools", "packaging"),
}
UNUSED_IN_PACKAGES = (
    *("bin", "torch/include", "torch/test", "torch/share", "torch/lib/*.lib", "torch/lib/*test*"),
    *("torch/bin/*est*", "torch/bin/protoc*", "cv2/data/*.xml", "cv2/opencv_videoio_ffmpeg*"),
    *("numpy/**/tests", "scipy/**/tests", "sympy/**/tests", "networkx/**/tests"),
    "*.dist-info/direct_url.json",  # It names the builder's folders.
)


@dataclass(frozen=True)
class Part:
    """Somebody's package in the bundle, and the texts of its licences by their files' names."""

    name: str
    version: str
    terms: str
    texts: dict[str, str]


def install(platform: Platform, folder: Path, extras: Sequence[str], *more: str) -> list[Part]:
    """Make `folder`, with Treadbase, these of its extras and `more` packages. Returns its parts."""
    _install_python(platform, folder)
    parts = prune_python(platform, folder)
    with tempfile.TemporaryDirectory() as wheels:
        _fetch_torch(platform, wheels)
        _run(
            *(sys.executable, "-m", "uv", "pip", "install", "--target", folder / platform.packages),
            *("--python-platform", platform.uv, "--python-version", PYTHON, "--quiet"),
            *("--reinstall-package", "treadbase", *Path(wheels).glob("*.whl")),
            *(f"{ROOT}[{','.join(extras)}]", *more),
        )
    return parts + prune_packages(folder / platform.packages)


def prune_python(platform: Platform, folder: Path) -> list[Part]:
    """Delete what conda brought that is never run. Returns the parts that are left."""
    parts = []
    for record in sorted(folder.glob("conda-meta/*.json")):
        package = json.loads(record.read_text("utf-8"))
        if package["name"] in UNUSED_CONDA:
            _delete(folder / file for file in package["files"])
        else:
            licences = Path(package["extracted_package_dir"], "info/licenses")
            installed = [folder / file for file in package["files"] if "licenses/" in file]
            texts = _texts(licences.rglob("*"), licences) | _texts(installed, folder)
            parts.append(Part(package["name"], package["version"], package["license"], texts))
    for pattern in ("conda-meta", "**/__pycache__", platform.packages, *platform.unused):
        _delete(list(folder.glob(pattern)))
    _delete([path for path in folder.glob("bin/*") if path.name != f"python{PYTHON}"])
    return parts


def prune_packages(packages: Path) -> list[Part]:
    """Likewise for the wheels. Their licences are taken out, for some lie too deep for Windows."""
    parts = sorted(
        (_part_of(wheel, packages) for wheel in distributions(path=[str(packages)])),
        key=lambda part: part.name.casefold(),
    )
    for pattern in (*UNUSED_IN_PACKAGES, "*.dist-info/licenses"):
        _delete(list(packages.glob(pattern)))
    return parts


def _install_python(platform: Platform, folder: Path) -> None:
    _run(
        *("micromamba", "create", "--yes", "--quiet", "--no-pyc", "--always-copy"),
        *("--prefix", folder, "--relocate-prefix", STATED_PREFIX, "--platform", platform.conda),
        *("--override-channels", "--channel", "conda-forge", f"python={PYTHON}"),
    )


def _fetch_torch(platform: Platform, folder: str) -> None:
    """Apart from the rest, so that nothing else can come from PyTorch's index."""
    index = ["--extra-index-url", TORCH_INDEX] if platform.torch.endswith("+cpu") else []
    _run(
        *(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder),
        *("--platform", platform.pip, "--python-version", PYTHON, *index),
        f"torch=={platform.torch}",
    )


def _part_of(wheel: Distribution, packages: Path) -> Part:
    about = wheel.metadata
    classified = [c.split(" :: ")[-1] for c in about.get_all("Classifier", []) if "Licen" in c]
    stated = about.get("License-Expression") or "; ".join(classified) or about.get("License", "")
    files = [packages / file for file in wheel.files or () if _is_a_licence(Path(file))]
    return Part(wheel.name, wheel.version, stated.partition("\n")[0], _texts(files, packages))


def _is_a_licence(file: Path) -> bool:
    named = file.name.casefold().startswith(("licen", "copying", "notice"))
    return (named or "licenses" in file.parts) and file.suffix not in (".py", ".pyc", ".pyi")


def _texts(files: Iterable[Path], base: Path) -> dict[str, str]:
    return {
        file.relative_to(base).as_posix(): file.read_text("utf-8", "replace")
        for file in sorted(files)
        if file.is_file()
    }


def _delete(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True)
