"""Typeset a document with Typst, in memory, so that no copy of a case is left on the disk.

A template reads what it shows from JSON, so nothing that a user typed is ever parsed as markup.
"""

import base64
import io
import json
import re
import unicodedata
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import typst
from PIL import Image

from treadbase.formats.images import encode_image

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Paper = Literal["a4", "letter"]

TEMPLATES = Path(__file__).parent / "templates"
# These would reverse the report's own words, after the text that holds them.
DIRECTION_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Picture:
    """A JPEG or PNG as a data URI, since Typst takes only text from memory."""

    uri: str
    width_px: int
    height_px: int

    @classmethod
    def of(cls, source: bytes | np.ndarray) -> "Picture":
        """From a file's content, or from pixels."""
        content = source if isinstance(source, bytes) else encode_image(source, ".jpg")
        with Image.open(io.BytesIO(content)) as image:
            kind = image.get_format_mimetype()
            return cls(f"data:{kind};base64,{base64.b64encode(content).decode()}", *image.size)


def typeset(template: str, content: "DataclassInstance", paper: Paper = "a4") -> bytes:
    """The PDF that a template makes of `content`.

    Typst brings the same fonts to every machine, and the machine's own fill in other scripts. A
    character that none of them has is written as its code, since an empty box would lose it.
    """
    fonts, plain = typst.Fonts(), _plain(asdict(content))
    text = json.dumps(plain, ensure_ascii=False)
    unusual = sorted(set(re.findall(r"[^\0-\x7f]", text)))
    lacking = _without_font(unusual, fonts)
    text = text.translate({ord(character): _code(character) for character in lacking})
    settings = {"paper": paper, "lacks_fonts": bool(lacking)}

    files = {path.name: path.read_bytes() for path in TEMPLATES.iterdir()}
    files |= {
        "main.typ": files[f"{template}.typ"],
        "content.json": text.encode(),
        "settings.json": json.dumps(settings).encode(),
    }
    return typst.compile(files, font_paths=fonts, format="pdf")  # type: ignore[call-overload]


def when(stamp: str) -> str:
    """An ISO time in UTC, to the minute."""
    return f"{stamp[:10]} {stamp[11:16]} UTC"


def _plain(value: object) -> object:
    """With nothing in its strings that would act instead of showing."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if not isinstance(value, str) or value.isprintable():
        return value
    return "\n".join(
        "".join(map(_shown, line)) for line in DIRECTION_OVERRIDES.sub("", value).splitlines()
    )


def _shown(character: str) -> str:
    """Controls, halves of a pair and unassigned codes have no shape in any font."""
    if character == "\t":
        return " "
    is_shapeless = unicodedata.category(character) in ("Cc", "Cs", "Cn")
    return _code(character) if is_shapeless else character


def _code(character: str) -> str:
    return f"[U+{ord(character):04X}]"


def _without_font(characters: list[str], fonts: typst.Fonts) -> list[str]:
    """Typst says that a character has no font only when it is asked for an archival PDF."""
    if not characters:
        return []
    probe = b"#sys.inputs.text"
    try:
        inputs = {"text": "\n".join(characters)}
        typst.compile(probe, font_paths=fonts, sys_inputs=inputs, pdf_standards="a-2b")
    except typst.TypstError:
        if len(characters) == 1:
            return characters
        half = len(characters) // 2
        return _without_font(characters[:half], fonts) + _without_font(characters[half:], fonts)
    return []
