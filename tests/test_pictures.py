import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from conftest import SOLES
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from treadbase import geometry
from treadbase.errors import InputError
from treadbase.files import distinct_stems, find_pictures
from treadbase.images import blur, read_image, to_linear

with Image.open(SOLES / "sole_12.jpg") as opened:
    PLAIN = opened.resize((96, 160))
PIXELS = np.asarray(PLAIN) / 255
DEEP = (PIXELS * 65535).round().astype(np.uint16)


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def tiff(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **options)
    return file.getvalue()


def turned(kind):
    exif = Image.Exif()
    exif[274] = 6
    return saved(PLAIN.rotate(90, expand=True), kind, exif=exif.tobytes())


FORMS = {
    "progressive": lambda: saved(PLAIN, "JPEG", progressive=True, quality=95),
    "cmyk": lambda: saved(PLAIN.convert("CMYK"), "JPEG", quality=95),
    "jpeg turned": lambda: turned("JPEG"),
    "png turned": lambda: turned("PNG"),
    "tiff turned": lambda: turned("TIFF"),
    "heic turned": lambda: turned("HEIF"),
    "alpha": lambda: saved(PLAIN.convert("RGBA"), "PNG"),
    "palette": lambda: saved(PLAIN.quantize(), "PNG"),
    "png 16": lambda: cv2.imencode(".png", DEEP[..., ::-1])[1].tobytes(),
    "tiff 16": lambda: tiff(DEEP),
    "tiff 16 turned": lambda: tiff(np.rot90(DEEP), extratags=[(274, "H", 1, 6)]),
    "lzw": lambda: saved(PLAIN, "TIFF", compression="tiff_lzw"),
    "pages": lambda: saved(PLAIN, "TIFF", save_all=True, append_images=[PLAIN.rotate(40)]),
    "webp": lambda: saved(PLAIN, "WEBP", quality=95),
    "avif": lambda: saved(PLAIN, "AVIF", quality=95),
    "heic": lambda: saved(PLAIN, "HEIF", quality=95),
    "bmp": lambda: saved(PLAIN, "BMP"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_plain_picture_whatever_its_name(form, tmp_path):
    (path := tmp_path / "подошва 靴.GIF").write_bytes(FORMS[form]())
    assert np.abs(read_image(path) - PIXELS).mean() < 0.02


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize("write", [tiff, lambda pixels: cv2.imencode(".png", pixels)[1].tobytes()])
def test_all_sixteen_bits_are_kept(write, channels):
    faint = np.full((8, 8, *channels), 30000, np.uint16)
    faint[4:] += 20
    assert np.ptp(read_image(write(faint), grey=True)) * 65535 == pytest.approx(20, abs=1)


def test_transparency_is_white():
    assert read_image(saved(Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "PNG")).min() == 1


def test_camera_raw_is_developed():
    grey = blur(PIXELS.mean(2), 2)
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    tags += [(50717, "I", 1, 65535), (50728, "2I", 3, (1, 1) * 3)]
    dng = tiff((to_linear(grey) * 65535).astype(np.uint16), photometric=32803, extratags=tags)
    assert np.abs(read_image(dng, grey=True) - grey).mean() < 0.03


@pytest.mark.parametrize(
    "form", ["progressive", "alpha", "png 16", "tiff 16", "webp", "avif", "heic", "bmp"]
)
def test_a_file_cut_short_is_refused(form):
    content = FORMS[form]()
    with pytest.raises(InputError, match=r"cut short|known format"):
        read_image(content[: len(content) // 2])


def test_an_empty_file_is_refused():
    with pytest.raises(InputError, match="empty"):
        read_image(b"")


@pytest.mark.parametrize("side", [14_000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    png = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(InputError, match="megapixels"):
        read_image(bytes(png))


def test_folders_give_pictures_and_not_litter(tmp_path):
    for name in ("a/x.JPG", "b/x.jpg", "a/Thumbs.db", "a/._x.JPG", ".git/y.png", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_pictures([tmp_path]) == [tmp_path / "a/x.JPG", tmp_path / "b/x.jpg"]


@given(st.lists(st.sampled_from(["a", "A", "a-2", "a-3", "b"]), max_size=8))
def test_stems_never_collide(names):
    stems = distinct_stems([SOLES / f"{name}.jpg" for name in names])
    assert len({stem.casefold() for stem in stems}) == len(names)


@given(st.floats(0, 360), st.floats(0.2, 2))
def test_a_warp_puts_a_spot_where_its_matrix_says(degrees, scale):
    spot = np.zeros((101, 101), np.float32)
    spot[40, 60] = 1
    matrix = geometry.centred(
        geometry.rotation(degrees) @ geometry.scaling(scale), spot.shape, (150, 150)
    )
    moved = geometry.warp(blur(spot, 4), matrix, (150, 150))
    found = [np.average(axis, weights=moved) for axis in np.indices(moved.shape)[::-1]]
    assert found == pytest.approx(geometry.transform(matrix, np.array([[60, 40]]))[0], abs=0.2)
