"""A picture file's bytes as 8- or 16-bit pixels. The content decides the format, never the name.

Each format goes to the library that keeps all of its bits: TIFF to tifffile, HEIC to libheif,
AVIF, JPEG XL and 16-bit PNG to imagecodecs, PDF to PDFium, camera RAW to LibRaw, and the rest to
Pillow. Any other needs a branch in `_by_opening`, and each its suffix in `system/files.py`.
"""

import io
import logging
import warnings
from dataclasses import replace
from numbers import Real

import imagecodecs
import numpy as np
import pillow_heif
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from tifffile import COMPRESSION, TiffFile

from treadbase.errors import InputError
from treadbase.formats import jpeg, jpeg_xl, pdf, tiff
from treadbase.formats.colours import LINEAR, Samples, displayed
from treadbase.formats.pixels import (
    MAX_PIXELS,
    SIDEWAYS,
    TOO_LARGE,
    Resolution,
    check_size,
    squared,
    upright,
)

PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF")
DAMAGED = "the picture is damaged or cut short; copy it again"
UNKNOWN_FORMAT = "not a picture in a known format; save it as JPEG, PNG or TIFF"
RAW_EXTRA = 'camera RAW needs an extra: pip install ".[raw]"'

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
# The libraries warn of large pictures and of odd tags, which a user can do nothing about.
warnings.filterwarnings("ignore", module="PIL")
for _library in ("PIL", "tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class UnreadableError(InputError):
    """The bytes are no whole picture. Another copy of the file may be."""


def decode(content: bytes, page: int = 1) -> np.ndarray:
    """(H, W) or (H, W, 3) in sRGB, upright, with square pixels. Previews are not pages."""
    if not content:
        raise UnreadableError("the file is empty")
    try:
        return _by_opening(content, page - 1)
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(TOO_LARGE) from None
    except MemoryError:
        raise InputError("the picture does not fit in memory; reduce it") from None
    except Exception as error:  # On damaged input, the decoders raise errors of every kind.
        raise UnreadableError(DAMAGED) from error


def check_whole(content: bytes) -> bytes:
    """The content, unless it is a JPEG that was closed early and would be partly grey.

    This is for files on their way in. `decode` shows such a one, since a case may hold it already.
    """
    if content.startswith(jpeg.OPENING) and jpeg.is_cut_short(content):
        raise UnreadableError(DAMAGED)
    return content


def _by_opening(content: bytes, index: int) -> np.ndarray:
    if content.startswith(tiff.OPENINGS):
        return _tiff(content, index)
    if content.startswith(pdf.OPENING):
        return pdf.page_pixels(content, index)
    if content.startswith(jpeg_xl.OPENINGS):
        return _jpeg_xl(content)
    try:
        return _pillows_format(content)
    except UnidentifiedImageError:
        return _developed(content, certain=False)
    except OSError:
        if not content.startswith(jpeg.OPENING):
            raise
        return _pillows_format(jpeg.closed(content))


def _pillows_format(content: bytes) -> np.ndarray:
    with Image.open(io.BytesIO(content), formats=PILLOW_FORMATS) as image:
        check_size(*image.size)
        profile = image.info.get("icc_profile")
        if image.format == "HEIF":  # libheif turns it upright and fills the 16 bits itself.
            heif = pillow_heif.open_heif(io.BytesIO(content), convert_hdr_to_8bit=False)
            return displayed(Samples.interleaved(np.asarray(heif), profile))
        if image.format == "AVIF":
            bits = pillow_heif.open_heif(io.BytesIO(content)).info["bit_depth"]
            samples = Samples.interleaved(imagecodecs.avif_decode(content, index=0), profile, bits)
        elif image.format == "PNG" and ";16" in str(image.tile[0].args):
            samples = Samples.interleaved(imagecodecs.png_decode(content), profile)
        else:
            samples = _pillows_samples(image)
        pixels = squared(displayed(samples), _resolution(image))
        return upright(pixels, image.getexif().get(Tag.Orientation))


def _pillows_samples(image: Image.Image) -> Samples:
    profile = image.info.get("icc_profile")
    if image.mode == "CMYK":
        return Samples(np.asarray(image), "cmyk", profile=profile)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    values = np.asarray(image.convert(f"{mode}A" if image.has_transparency_data else mode))
    return Samples.interleaved(values, profile)


def _resolution(image: Image.Image) -> Resolution | None:
    """A JPEG's own header decides over its EXIF, unless it holds just the default."""
    own = next(filter(None, map(image.info.get, ("jfif_density", "aspect"))), None)
    own = own or (image.info.get("dpi") if image.format in ("PNG", "BMP") else None)
    exif = image.getexif()
    stated = own if own not in (None, (1, 1)) else map(exif.get, (Tag.XResolution, Tag.YResolution))
    across, down = stated
    return (
        (float(across), float(down))
        if isinstance(across, Real) and isinstance(down, Real)
        else None
    )


def _jpeg_xl(content: bytes) -> np.ndarray:
    header = jpeg_xl.read_header(content)
    check_size(header.width, header.height)
    if jpeg_xl.holds_jpeg(content):  # Only so does imagecodecs hand over an ICC profile.
        return _pillows_format(bytes(imagecodecs.jpegxl_decode_jpeg(content)))
    values = imagecodecs.jpegxl_decode(content, index=0)
    samples = Samples.interleaved(values, None, header.bits)
    if header.decodes_linear:
        samples = replace(samples, profile=LINEAR[samples.space])
    return displayed(samples)


def _tiff(content: bytes, index: int) -> np.ndarray:
    with TiffFile(io.BytesIO(content)) as file:
        if tiff.is_camera_raw(file):
            return _developed(content, certain=True)
        page = tiff.pictures(file, index + 1)[index]
        check_size(page.imagewidth, page.imagelength)
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > len(content) and page.compression != COMPRESSION.NONE:
            raise EOFError  # Some codecs would fill in the rest.
        (across, down), number = page.resolution, page.treeindex[0]
        orientation = page.tags.valueof("Orientation")
        if tiff.is_plain(page):
            pixels = squared(displayed(tiff.samples(page)), (across, down))
            outer = file.pages[number].aspage()
            return upright(pixels, orientation or outer.tags.valueof("Orientation"))
    try:
        with Image.open(io.BytesIO(content), formats=["TIFF"]) as image:
            image.seek(number)
            pixels = displayed(_pillows_samples(image))  # Pillow turns a TIFF upright itself.
            return squared(pixels, (down, across) if orientation in SIDEWAYS else (across, down))
    except UnidentifiedImageError:
        raise InputError("a rare kind of TIFF; save it as grey or RGB") from None


def _developed(content: bytes, *, certain: bool) -> np.ndarray:
    """Camera RAW. Unless it is `certain` to be that, it is merely in no other known format."""
    try:
        import rawpy
    except ModuleNotFoundError:
        raise UnreadableError(RAW_EXTRA if certain else f"{UNKNOWN_FORMAT} ({RAW_EXTRA})") from None
    try:
        with rawpy.imread(io.BytesIO(content)) as raw:
            check_size(raw.sizes.width, raw.sizes.height)
            return raw.postprocess(
                use_camera_wb=True, no_auto_bright=True, gamma=(2.4, 12.92), output_bps=16
            )
    except rawpy.LibRawError:
        if certain:
            raise InputError("damaged RAW, or from an unknown camera; save it as TIFF") from None
        raise UnreadableError(UNKNOWN_FORMAT) from None
