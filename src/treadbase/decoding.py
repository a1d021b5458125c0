"""A picture file's bytes as 8- or 16-bit pixels. The content decides the format, never the name."""

import io
import re
import warnings

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from treadbase.errors import InputError

# A 1,000 ppi scan of 40 x 20 cm has 124 million.
MAX_PIXELS = 170_000_000
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "BMP", "GIF")
RAW_SIGNATURE = re.compile(rb"IIR[OS]|MMOR|IIU\0|FUJIFILM|.{4}ftypcrx |II\*\0.{4}CR", re.DOTALL)

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
# Pillow warns of large pictures and of odd tags, which a user can do nothing about.
warnings.filterwarnings("ignore", module="PIL")


def decode(content: bytes) -> np.ndarray:
    """(H, W) or (H, W, 3), upright. Of several pages, the first."""
    if not content:
        raise InputError("the file is empty")
    try:
        if _is_raw(content):
            return _developed(content)
        with Image.open(io.BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return _deep_colour(content) if _is_deep_colour(image, content) else _pixels(image)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(f"larger than {MAX_PIXELS // 10**6} megapixels; reduce it") from None
    except UnidentifiedImageError:
        raise InputError("not a picture in a known format; save it as JPEG, PNG or TIFF") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, cv2.error):
        raise InputError("the picture is damaged or cut short; copy it again") from None


def _pixels(image: Image.Image) -> np.ndarray:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):
        return np.array(image).astype(np.uint16)
    if image.mode in ("I", "F"):  # Pillow's own conversion would clip these to white.
        values = np.nan_to_num(np.array(image, np.float32)).clip(0)
        full = next((top for top in (1, 255, 65535) if values.max() <= top), values.max())
        return (values / full * 65535).round().astype(np.uint16)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("L" if image.mode in ("1", "L") else "RGB"))


def _is_deep_colour(image: Image.Image, content: bytes) -> bool:
    bits = content[24:25] if image.format == "PNG" else getattr(image, "tag_v2", {}).get(258, ())
    return image.mode == "RGB" and 16 in bits


def _deep_colour(content: bytes) -> np.ndarray:
    """Pillow would keep only the upper 8 of 16 bits, and a faint mark may lie in the rest."""
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _is_raw(content: bytes) -> bool:
    """Most RAW files are TIFFs whose first page is only a thumbnail."""
    tags = Image.Exif()
    if content[:4] in (b"II*\0", b"MM\0*"):
        tags.load(content)
    camera = ExifTags.Base.Make in tags and ExifTags.Base.SubIFDs in tags
    return bool(RAW_SIGNATURE.match(content)) or camera or ExifTags.Base.DNGVersion in tags


def _developed(content: bytes) -> np.ndarray:
    try:
        import rawpy
    except ModuleNotFoundError:
        raise InputError('camera RAW needs an extra: pip install ".[raw]"') from None
    try:
        with rawpy.imread(io.BytesIO(content)) as raw:
            if raw.sizes.width * raw.sizes.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return raw.postprocess(
                use_camera_wb=True, no_auto_bright=True, gamma=(2.4, 12.92), output_bps=16
            )
    except rawpy.LibRawError as error:
        raise OSError from error
