"""The manual's pages, the commands on them, and small stand-ins for the files that those name."""

import re
import shlex
import shutil
import subprocess

import generated
import numpy as np
from conftest import DECOYS, ROOT, SAMPLES, SOLES
from make_references import commands

from treadbase.formats.images import read_image, write_image
from treadbase.research.synthesis.streets import render_streets
from treadbase.system.files import write_atomically

DOCS = ROOT / "docs"
WRITTEN_PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
COMMAND_REFERENCE = DOCS / "reference/commands.md"
COMMANDS = commands()
BARE_NAMES = {*COMMANDS, *(name.split()[0] for name in COMMANDS), "--help", "--version"}


def blocks(page, language):
    return re.findall(rf"```(?:{language})\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def command_lines(page):
    """The words of each call of `treadbase`, `cd` and `curl`, in the page's order.

    In running text, a command's bare name is a mention, and anything more is a call.
    """
    found = re.finditer(
        r"```(?:sh|console)\n(.*?)```|```.*?```|`(treadbase [^`]*)`",
        page.read_text("utf-8"),
        re.DOTALL,
    )
    for block, inline in (match.groups("") for match in found):
        for line in re.split(r"\n|&&", block.replace("\\\n", "")):
            if line.strip().startswith(("treadbase ", "cd ", "curl ")):
                yield shlex.split(line, comments=True)
        if inline and " ".join(inline.split()[1:]) not in BARE_NAMES:
            yield shlex.split(inline)


def command_of(words):
    """The name of the command that these words call, and its arguments."""
    length = 2 if " ".join(words[1:3]) in COMMANDS else 1
    return " ".join(words[1 : 1 + length]), words[1 + length :]


def make_stand_ins(folder, library):
    """The demo's files, and one or a few generated pictures in place of each data set."""
    for name in ("library", "lib", "mine", "casework-lib", "usb/lib", "treadbase-demo/library"):
        shutil.copytree(library.store.path, folder / name)
    for name in ("mark.jpg", "recipe.json"):
        shutil.copy(SAMPLES / name, folder)
    for name, files in {
        "soles": [*sorted(SOLES.glob("*.jpg"))[:3], SOLES / "catalog.csv"],
        "references": DECOYS[:4],
        "other-views": DECOYS[4:6],
        "scene-photos": [SAMPLES / "mark.jpg", DECOYS[0]],
        "photos": [SOLES / "sole_01.jpg", SOLES / "sole_12.jpg"],
    }.items():
        (folder / name).mkdir()
        for file in files:
            shutil.copy(file, folder / name)
    _make_fid300(folder / "FID-300")
    for name in ("pairs", "real_val", "real_FID_val", "scans/train", "scans/test"):
        _make_pair(folder / name)
    shutil.copy(DECOYS[0], folder / "impression.png")
    shutil.copytree(folder / "pairs/print", folder / "labels/soles")
    shutil.copytree(folder / "pairs/depth", folder / "their-depth")
    _make_streets(folder)
    request = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out chain.pem"
    )
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    for name, text in {
        "held-out.txt": "soles/sole_03.jpg\n",
        "same_design.csv": "design,photos,references,marks\none,sole_01.jpg,00001.png,00001.jpg\n",
        "contact_points.csv": "photo,x,y,px_per_mm,label\nsole_01.jpg,200,200,2.4,pad\n",
        "known-marks.csv": "mark,scale,reference\nmark.jpg,40,sole_03.jpg\n",
        "docs/pattern-labels.csv": "file,toe,middle,heel\nsole_07.jpg,block,block,block\n",
    }.items():
        write_atomically(folder / name, text.encode())


def _make_fid300(folder):
    labels, boxes = [], ["mark,x1,y1,x2,y2,x3,y3,x4,y4"]
    for number, clean in enumerate(generated.SOLES, 1):
        name = f"{number:05d}.jpg"
        scene = generated.marked(generated.floor((640, 440), number), clean, (150, 320))[0]
        write_image(folder / "tracks_original" / name, scene)
        write_image(folder / "tracks_cropped" / name, scene[20:620, 30:270])
        write_image(folder / f"references/{number:05d}.png", clean[6:-6, 13:-13])
        labels.append(f"{number},{number}")
        boxes.append(f"{name},40,25,260,25,260,615,40,615")
    (folder / "label_table.csv").write_text("\n".join(labels))
    (folder / "mark_boxes.csv").write_text("\n".join(boxes))


def _make_pair(folder):
    """The print is only the photo's dark parts, since no score is checked here."""
    photo = read_image(SOLES / "sole_01.jpg", grey=True)
    pictures = {"image": photo, "mask": photo < 0.5, "print": photo > np.percentile(photo, 30)}
    pictures["depth"] = photo / 50
    for name, picture in pictures.items():
        write_image(folder / name / "sole_01.png", np.float32(picture), bits=16)


def _make_streets(folder):
    """Two frames, of which one is judged; and that one again as loose files."""
    render_streets(kitti := folder / "kitti", 2, seed=9)
    (kitti / "judgements.csv").write_text(
        "frame,ax,ay,bx,by,darker\n" + "".join(f"9-00000,9,9,90,90,{side}\n" for side in "ABE")
    )
    shutil.copytree(kitti, folder / "drive")
    for part, name in ("image_2", "street.png"), ("velodyne", "street.bin"), ("calib", "calib.txt"):
        shutil.copy(min((kitti / part).iterdir()), folder / name)
