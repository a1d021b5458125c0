"""Build the portable bundle for Windows or Linux. It needs the internet, and micromamba on PATH.

Usage: python tools/make_bundle.py windows
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from portable import packing, runtime
from portable.runtime import ROOT, Part, Platform

from treadbase import __version__
from treadbase.networks import backbone
from treadbase.shipped import TERMS
from treadbase.system.files import sha256_of

EXTRAS = ("collect", "raw")  # those that the workbench uses


def build(platform: Platform, out: Path, level: int) -> None:
    name = f"treadbase-{__version__}-{platform.name}"
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".") as scratch:
        folder = Path(scratch, name).resolve()
        _add_manual(folder / "manual")
        models = _add_model(folder / "models")
        parts = runtime.install(platform, folder / "python", EXTRAS)
        packing.add_licences([*models, *parts], folder / "licences")
        packing.add_launchers(platform, folder)
        unpacked = packing.pack(folder, archive := out / f"{name}.zip", level)
    print(f"{archive}: {archive.stat().st_size / 1e6:.0f} MB, and {unpacked / 1e6:.0f} MB unpacked")
    print(f"SHA-256: {sha256_of(archive)}")


def _add_manual(folder: Path) -> None:
    command = [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder]
    subprocess.run(command, cwd=ROOT, check=True)


def _add_model(folder: Path) -> list[Part]:
    """Returns the terms of the pretrained model, and of the weights that came with the package."""
    folder.mkdir()
    shutil.copyfile(backbone.backbone_file(), folder / backbone.FILE_NAME)
    notice = (
        f"ConvNeXt-T (Liu et al. 2022), unchanged from https://huggingface.co/{backbone.HUB_NAME}\n"
        "The text of its licence, Apache 2.0, is in the file of safetensors beside this one.\n"
    )
    card = {"model-card.md": (ROOT / "docs/model-card.md").read_text("utf-8")}
    return [
        *(Part(f"treadbase-{name}-weights", __version__, TERMS[name], card) for name in TERMS),
        Part("convnext", "tiny.fb_in22k", "Apache-2.0", {"NOTICE": notice}),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("platform", choices=runtime.PLATFORMS)
    parser.add_argument("--out", type=Path, default=Path("dist"), help="the folder for the ZIP")
    parser.add_argument("--level", type=int, choices=range(10), default=6, help="of compression")
    arguments = parser.parse_args()
    if not shutil.which("micromamba"):
        parser.error("micromamba is not on PATH; it fetches the bundle's Python")
    build(runtime.PLATFORMS[arguments.platform], arguments.out, arguments.level)
