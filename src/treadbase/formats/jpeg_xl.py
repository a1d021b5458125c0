"""What imagecodecs does not tell of a JPEG XL file (ISO/IEC 18181): its size, depth and tones."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

BARE_OPENING, BOXED_OPENING = b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"
OPENINGS = (BARE_OPENING, BOXED_OPENING)
HEADER_BYTES = 1024
# A number is two bits that choose one of four ways, each an offset and how many bits to add to it.
Ways = tuple[tuple[int, int], ...]
SIDE: Ways = ((1, 9), (1, 13), (1, 18), (1, 30))
PREVIEW_SIDE: Ways = ((1, 6), (65, 8), (321, 10), (1345, 12))
PREVIEW_EIGHTHS: Ways = ((16, 0), (32, 0), (1, 5), (33, 9))
ANIMATION: tuple[Ways, ...] = (
    ((100, 0), (1000, 0), (1, 10), (1, 30)),
    ((1, 0), (1001, 0), (1, 8), (1, 10)),
    ((0, 0), (0, 3), (0, 16), (0, 32)),
)
BITS: Ways = ((8, 0), (10, 0), (12, 0), (1, 6))
FLOAT_BITS: Ways = ((32, 0), (16, 0), (24, 0), (1, 6))
EXTRA_CHANNELS: Ways = ((0, 0), (1, 0), (2, 4), (1, 12))
CHANNEL_KIND: Ways = ((0, 0), (1, 0), (2, 4), (18, 6))
SUBSAMPLING: Ways = ((0, 0), (3, 0), (4, 0), (1, 3))
NAME_BYTES: Ways = ((0, 0), (0, 4), (16, 5), (48, 10))
FILTER_NUMBER: Ways = ((1, 0), (0, 2), (3, 4), (19, 8))
ALPHA, SPOT_COLOUR, COLOUR_FILTER = 0, 2, 5  # the kinds of channel that have fields of their own
ASPECTS = [*map(Fraction, ("1", "6/5", "4/3", "3/2", "16/9", "5/4", "2"))]


@dataclass(frozen=True)
class Header:
    width: int
    height: int
    bits: int | None  # of each sample, unless they are floats
    decodes_linear: bool = False  # A lossy file with an ICC profile is decoded to linear sRGB.


def read_header(content: bytes) -> Header:
    fields = _Fields(_codestream(content)[len(BARE_OPENING) :])
    width, height = fields.size()
    if fields.take(1):  # All the rest is as usual.
        return Header(width, height, 8)
    if fields.take(1):
        fields.skip_extras()
    bits = fields.bit_depth()
    fields.take(1)  # whether 16 bits are enough to decode it
    for _ in range(fields.number(EXTRA_CHANNELS)):
        fields.skip_channel()
    is_lossy, has_usual_colours, has_profile = (fields.take(1) for _ in range(3))
    return Header(width, height, bits, bool(is_lossy and not has_usual_colours and has_profile))


def holds_jpeg(content: bytes) -> bool:
    """Whether it was packed from a JPEG, which can be had back byte for byte."""
    return any(kind == b"jbrd" for kind, _ in _boxes(content))


def _codestream(content: bytes) -> bytes:
    """Its first bytes. In a file of boxes, it is in `jxlc`, or in numbered parts in `jxlp`."""
    if content.startswith(BARE_OPENING):
        return content[:HEADER_BYTES]
    found = b""
    for kind, body in _boxes(content):
        if kind in (b"jxlc", b"jxlp") and len(found) < HEADER_BYTES:
            found += body[4 * (kind == b"jxlp") :][:HEADER_BYTES]
    return found


def _boxes(content: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """The kind and the body of each. A bare codestream has none."""
    place = 0
    while content.startswith(BOXED_OPENING) and place < len(content):
        size, kind = int.from_bytes(content[place : place + 4]), content[place + 4 : place + 8]
        start = place + 8
        if size == 1:
            size, start = int.from_bytes(content[start : start + 8]), start + 8
        place = place + size if size else len(content)
        yield kind, memoryview(content)[start:place]


class _Fields:
    """A header's fields, which are packed from each byte's lowest bit."""

    def __init__(self, packed: bytes) -> None:
        self.rest = int.from_bytes(packed, "little")

    def take(self, bits: int) -> int:
        self.rest, value = divmod(self.rest, 1 << bits)
        return value

    def number(self, ways: Ways) -> int:
        offset, bits = ways[self.take(2)]
        return offset + self.take(bits)

    def size(self) -> tuple[int, int]:
        in_eighths = self.take(1)

        def side() -> int:
            return 8 * (self.take(5) + 1) if in_eighths else self.number(SIDE)

        height, aspect = side(), self.take(3)
        return int(height * ASPECTS[aspect - 1]) if aspect else side(), height

    def bit_depth(self) -> int | None:
        if not self.take(1):
            return self.number(BITS)
        self.number(FLOAT_BITS)
        self.take(4)  # the exponent's bits
        return None

    def skip_channel(self) -> None:
        if self.take(1):  # a plain alpha
            return
        kind = self.number(CHANNEL_KIND)
        self.bit_depth()
        self.number(SUBSAMPLING)
        self.take(8 * self.number(NAME_BYTES))
        self.take({ALPHA: 1, SPOT_COLOUR: 64}.get(kind, 0))
        if kind == COLOUR_FILTER:
            self.number(FILTER_NUMBER)

    def skip_extras(self) -> None:
        self.take(3)  # the orientation, which the decoder applies
        if self.take(1):  # a size to show it at
            self.size()
        if self.take(1):  # a preview
            side = PREVIEW_EIGHTHS if self.take(1) else PREVIEW_SIDE
            self.number(side)
            if not self.take(3):
                self.number(side)
        if self.take(1):  # an animation's rate, loops and timecodes
            for ways in ANIMATION:
                self.number(ways)
            self.take(1)
