import contextlib
import io
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pypdfium2
import pytest
import tifffile
from conftest import ROOT, SOLES
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from treadbase import geometry
from treadbase.errors import InputError
from treadbase.formats.decoding import decode
from treadbase.formats.images import blur, read_image, to_linear
from treadbase.formats.pages import page_count, page_file
from treadbase.system.files import distinct_stems, find_pictures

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


def pages(*written):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for pixels, options in written:
            writer.write(pixels, **options)
    return file.getvalue()


def heic(pixels):
    pillow_heif.encode(
        "RGB;16", pixels.shape[1::-1], pixels.tobytes(), file := io.BytesIO(), quality=-1
    )
    return file.getvalue()


def jpeg_xl(pixels, bits):
    return imagecodecs.jpegxl_encode(pixels, bitspersample=bits, effort=1, lossless=True)


def with_alpha(pixels, alpha=65535):
    return np.dstack([pixels, np.full(pixels.shape[:2], alpha, pixels.dtype)])


def with_stray_values(pixels):
    pixels = pixels.astype(np.float32)
    pixels[0, :3, 0] = 1000 * pixels.max(), np.nan, np.inf
    return pixels


def linear_profile(space):
    primaries = {"primaries": (0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1)} if space == "rgb" else {}
    return imagecodecs.cms_profile(space, whitepoint=(0.3127, 0.329, 1), gamma=1.0, **primaries)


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
    "gif": lambda: saved(PLAIN, "GIF"),
    "avif turned": lambda: turned("AVIF"),
    "avif 10": lambda: imagecodecs.avif_encode(DEEP >> 6, bitspersample=10, speed=10),
    "heic 10": lambda: heic(DEEP),
    "png 16 alpha": lambda: imagecodecs.png_encode(with_alpha(DEEP)),
    "jpeg xl": lambda: imagecodecs.jpegxl_encode(np.asarray(PLAIN), effort=1, lossless=True),
    "jpeg xl of a jpeg": lambda: imagecodecs.jpegxl_encode_jpeg(turned("JPEG")),
    "jpeg xl of a jpeg with a profile": lambda: imagecodecs.jpegxl_encode_jpeg(
        saved(
            Image.fromarray(np.uint8(to_linear(PIXELS) * 255 + 0.5)),
            "JPEG",
            quality=100,
            icc_profile=linear_profile("rgb"),
        )
    ),
    "jpeg xl 12": lambda: jpeg_xl(with_alpha(DEEP) >> 4, 12),
    "jpeg xl frames": lambda: jpeg_xl(np.stack([DEEP, DEEP[::-1]]) >> 6, 10),
    "jpeg xl float": lambda: imagecodecs.jpegxl_encode(PIXELS.astype(np.float32), effort=1),
    "pdf": lambda: saved(PLAIN, "PDF", resolution=300, quality=95),
    "tiff palette turned": lambda: saved(
        PLAIN.rotate(90, expand=True).quantize(), "TIFF", tiffinfo={274: 6}, compression="tiff_lzw"
    ),
    "tiff 32": lambda: tiff(DEEP.astype(np.uint32) << 16, photometric="rgb"),
    "tiff planes": lambda: tiff(DEEP.transpose(2, 0, 1), photometric="rgb", planarconfig=2),
    "tiff tiles": lambda: tiff(DEEP, tile=(32, 32), compression="lzw", predictor=True),
    "tiff big": lambda: tiff(DEEP, bigtiff=True, byteorder=">"),
    "tiff jpeg": lambda: tiff(np.asarray(PLAIN), compression="jpeg"),
    "tiff palette": lambda: saved(PLAIN.quantize(), "TIFF"),
    "tiff lab": lambda: saved(PLAIN.convert("LAB"), "TIFF"),
    "tiff infrared": lambda: tiff(with_alpha(DEEP, 9), photometric="rgb", extrasamples=[0]),
    "tiff cmyk 16": lambda: tiff(with_alpha(65535 - DEEP, 0), photometric="separated"),
    "float": lambda: tiff(with_stray_values(PIXELS), photometric="rgb"),
    "float 255": lambda: tiff(with_stray_values(PIXELS * 255), photometric="rgb"),
    "half float": lambda: tiff(PIXELS.astype(np.float16), photometric="rgb"),
    "preview first": lambda: pages((DEEP[::4, ::4], {"subfiletype": 1}), (DEEP, {})),
    "unflagged preview": lambda: pages((DEEP[::4, ::4], {}), (DEEP, {})),
    "preview outside": lambda: pages(
        (DEEP[::4, ::4], {"subfiletype": 1, "subifds": 1}), (DEEP, {})
    ),
    "camera's preview": lambda: pages(
        (DEEP, {"subifds": 1, "extratags": [(271, "s", 0, "NIKON")]}), (DEEP[::4, ::4], {})
    ),
    "profile": lambda: tiff(
        (to_linear(PIXELS) * 65535).astype(np.uint16), iccprofile=linear_profile("rgb")
    ),
    "damaged profile": lambda: saved(PLAIN, "PNG", icc_profile=b"nonsense"),
    "unfitting profile": lambda: saved(PLAIN, "PNG", icc_profile=linear_profile("gray")),
}
GREY = DEEP[..., 1].copy()
GREY_FORMS = {
    "white is zero": lambda: tiff(65535 - GREY, photometric="miniswhite"),
    "tiff alpha": lambda: tiff(with_alpha(GREY), photometric="minisblack", extrasamples=[2]),
    "png alpha": lambda: imagecodecs.png_encode(with_alpha(GREY)),
    "twelve bits": lambda: tiff(GREY >> 4, bitspersample=12),
    "signed": lambda: tiff((GREY >> 1).astype(np.int16)),
    "profile": lambda: tiff(
        (to_linear(GREY / 65535) * 65535).astype(np.uint16), iccprofile=linear_profile("gray")
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_plain_picture_whatever_its_name(form, tmp_path):
    (path := tmp_path / "подошва 靴.GIF").write_bytes(FORMS[form]())
    assert np.abs(read_image(path) - PIXELS).mean() < 0.02


@pytest.mark.parametrize("form", GREY_FORMS)
def test_each_grey_form_gives_the_plain_picture(form):
    assert np.abs(decode(GREY_FORMS[form]()) / 65535 - GREY / 65535).mean() < 0.01


@pytest.mark.parametrize("form", ["rgb", "rgba-16", "grey"])
def test_a_lossy_jpeg_xl_with_a_profile_keeps_its_tones(form):
    # imagecodecs writes no profile. libjxl's `cjxl` made these from a ramp of a gamma of 2.2.
    ramp = read_image(ROOT / f"tests/fixtures/profiled-{form}.jxl", grey=True)
    assert np.abs(ramp - np.linspace(0.2, 0.9, 32)).mean() < 0.02


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_applied_as_pillow_does(orientation):
    image = PLAIN.copy()
    image.getexif()[274] = orientation
    content = tiff(np.asarray(PLAIN), extratags=[(274, "H", 1, orientation)])
    assert np.array_equal(decode(content), ImageOps.exif_transpose(image))


@pytest.mark.parametrize(
    ("write", "step"),
    [
        (tiff, 20),
        (lambda rgb: tiff(rgb[..., 0]), 20),
        (lambda rgb: tiff(with_alpha(65535 - rgb, 0), photometric="separated"), 20),
        (lambda rgb: tiff(rgb, iccprofile=imagecodecs.cms_profile("srgb")), 20),
        (imagecodecs.png_encode, 20),
        (lambda rgb: imagecodecs.png_encode(with_alpha(rgb)), 20),
        (lambda rgb: imagecodecs.png_encode(with_alpha(rgb[..., 0])), 20),
        (heic, 64),
    ],
)
def test_a_step_too_faint_for_eight_bits_is_kept(write, step):
    faint = np.full((64, 64, 3), 30080, np.uint16)
    faint[32:] += step
    assert np.ptp(read_image(write(faint), grey=True)) * 65535 == pytest.approx(step, abs=2)


@pytest.mark.parametrize(("stored", "meaning"), [(128, "unassalpha"), (64, "assocalpha")])
def test_half_transparent_grey_is_half_way_to_white(stored, meaning):
    pixels = with_alpha(np.full((4, 4, 3), stored, np.uint8), 128)
    content = tiff(pixels, photometric="rgb", extrasamples=[meaning])
    assert read_image(content) == pytest.approx(0.75, abs=0.01)


def test_transparency_is_white():
    assert read_image(saved(Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "PNG")).min() == 1


def test_camera_raw_is_developed():
    grey = blur(PIXELS.mean(2), 2)
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    tags += [(50717, "I", 1, 65535), (50728, "2I", 3, (1, 1) * 3)]
    dng = tiff((to_linear(grey) * 65535).astype(np.uint16), photometric=32803, extratags=tags)
    assert np.abs(read_image(dng, grey=True) - grey).mean() < 0.03


def test_sensor_data_is_never_shown_as_a_picture():
    """Pentax keeps it on the first page, with nothing else to say that the file is RAW."""
    tags = [(271, "s", 0, "PENTAX"), (272, "s", 0, "PENTAX K10D")]
    assert decode(tiff(GREY >> 4, photometric=32803, extratags=tags)).ndim == 3


@given(st.sampled_from(sorted(FORMS)), st.integers(0, 300), st.binary(min_size=1, max_size=4))
def test_a_damaged_header_gives_a_picture_or_one_line(form, place, damage):
    content = bytearray(FORMS[form]())
    content[place : place + len(damage)] = damage
    with contextlib.suppress(InputError):
        assert read_image(bytes(content)).shape[2] == 3


@pytest.mark.parametrize("content", [b"II*\0", b"MM\0*\0\0\0\x08", b"\x89PNG", b"<svg/>"])
def test_a_stub_is_refused(content):
    with pytest.raises(InputError, match=r"cut short|known format"):
        decode(content)


@pytest.mark.parametrize(
    "form",
    [
        "progressive",
        "alpha",
        "png 16",
        "tiff 16",
        "tiff tiles",
        "webp",
        "avif",
        "heic",
        "bmp",
        "jpeg xl",
        "pdf",
    ],
)
def test_a_file_cut_short_is_refused(form):
    content = FORMS[form]()
    with pytest.raises(InputError, match=r"cut short|known format"):
        read_image(content[: len(content) // 2])


@pytest.mark.parametrize(
    "write",
    [
        tiff,
        heic,
        imagecodecs.png_encode,
        lambda dark: imagecodecs.avif_encode(dark >> 6, bitspersample=10, speed=10),
        lambda dark: imagecodecs.avif_encode(dark >> 4, bitspersample=12, speed=10),
        lambda dark: jpeg_xl(dark >> 6, 10),
        lambda dark: jpeg_xl(dark, 16),
    ],
)
@pytest.mark.parametrize("level", [192, 3200, 12800])
def test_a_dark_picture_stays_as_dark_as_its_stated_depth_says(write, level):
    dark = np.full((64, 64, 3), level, np.uint16)
    assert read_image(write(dark)) == pytest.approx(level / 65535, abs=0.002)


def with_exif_resolution(image, dpi):
    exif = Image.Exif()
    exif[282], exif[283] = dpi
    return saved(image, "JPEG", exif=exif.tobytes(), quality=95)


OBLONG = {
    "tiff": lambda image, dpi: saved(image, "TIFF", dpi=dpi),
    "tiff palette": lambda image, dpi: saved(image.quantize(), "TIFF", dpi=dpi),
    "tiff turned": lambda image, dpi: saved(
        image.rotate(90, expand=True), "TIFF", dpi=dpi[::-1], tiffinfo={274: 6}
    ),
    "tiff palette turned": lambda image, dpi: saved(
        image.rotate(90, expand=True).quantize(), "TIFF", dpi=dpi[::-1], tiffinfo={274: 6}
    ),
    "png": lambda image, dpi: saved(image, "PNG", dpi=dpi),
    "bmp": lambda image, dpi: saved(image, "BMP", dpi=dpi),
    "jpeg": lambda image, dpi: saved(image, "JPEG", dpi=dpi, quality=95),
    "exif": with_exif_resolution,
    "pdf": lambda image, dpi: saved(image, "PDF", dpi=dpi, quality=95),
}


@pytest.mark.parametrize("form", OBLONG)
@pytest.mark.parametrize(("size", "dpi"), [((96, 80), (200, 100)), ((48, 160), (100, 200))])
def test_oblong_pixels_are_made_square(form, size, dpi):
    assert np.abs(read_image(OBLONG[form](PLAIN.resize(size), dpi)) - PIXELS).mean() < 0.03


@pytest.mark.parametrize("dpi", [(300, 299.9), (72, 1), (0, 72)])
def test_a_rounded_or_senseless_resolution_stretches_nothing(dpi):
    assert decode(saved(PLAIN, "PNG", dpi=dpi)).shape == PIXELS.shape


SHEETS = [PLAIN.convert("1"), PLAIN.rotate(180).convert("1"), PLAIN.resize((70, 90)).convert("1")]


@pytest.mark.parametrize(("kind", "options"), [("TIFF", {"compression": "group4"}), ("PDF", {})])
@pytest.mark.parametrize("dpi", [76.2, 100, 204, 300, 508])
def test_every_page_of_a_scan_is_given_exactly(kind, options, dpi):
    scan = saved(
        SHEETS[0], kind, save_all=True, append_images=SHEETS[1:], dpi=(dpi, dpi), **options
    )
    assert (page_count(scan), page_file(scan, 1)) == (3, scan)
    for number, sheet in enumerate(SHEETS, 1):
        assert np.array_equal(decode(page_file(scan, number)), sheet.convert("L"))


def test_previews_are_no_pages_and_a_later_page_keeps_its_bits():
    preview = (DEEP[::4, ::4], {"subfiletype": 1})
    scan = pages(preview, (DEEP, {}), preview, (DEEP[::-1], {}))
    assert page_count(scan) == 2
    assert np.array_equal(decode(page_file(scan, 2)), DEEP[::-1])
    alone = ["preview first", "unflagged preview", "preview outside", "camera's preview", "gif"]
    assert {page_count(FORMS[form]()) for form in alone} == {page_count(b"%PDF-")} == {1}


def test_a_small_first_page_of_another_sole_is_no_preview():
    assert page_count(pages((DEEP[::-2, ::2], {}), (DEEP, {}))) == 2


def test_a_pdf_page_that_is_no_scan_is_refused_alone():
    with contextlib.closing(pypdfium2.PdfDocument(FORMS["pdf"]())) as document:
        document.new_page(600, 800, index=0)
        document.save(file := io.BytesIO())
    with pytest.raises(InputError, match="not a scan"):
        decode(file.getvalue())
    assert decode(page_file(file.getvalue(), 2)).shape == PIXELS.shape


JPEGS = [
    saved(PLAIN, "JPEG"),
    saved(PLAIN, "JPEG", progressive=True),
    saved(PLAIN, "JPEG", restart_marker_rows=1),
    saved(PLAIN.convert("CMYK"), "JPEG"),
]


@pytest.mark.parametrize("whole", JPEGS, ids=len)
@pytest.mark.parametrize("after", [b"", bytes(500), np.random.default_rng(0).bytes(5000)], ids=len)
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(whole, after, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(whole[:-2] + after)
    assert np.array_equal(read_image(path), read_image(whole))


@pytest.mark.parametrize("whole", JPEGS, ids=len)
@pytest.mark.parametrize("after", [b"", b"\xff\xd9", bytes(9000)], ids=len)
def test_a_jpeg_that_ends_early_is_refused_however_it_is_closed(whole, after, tmp_path):
    for share in (0.4, 0.7, 0.95):
        (path := tmp_path / "a.jpg").write_bytes(whole[: int(len(whole) * share)] + after)
        with pytest.raises(InputError, match="cut short"):
            read_image(path)


def test_a_jpeg_that_ends_early_is_still_shown_once_it_is_stored():
    assert decode(JPEGS[0][:2000] + b"\xff\xd9").shape == PIXELS.shape


def test_a_huge_jpeg_xl_is_refused_from_its_header():
    side = (2 | 59_999 << 2) << 1  # eighteen bits of height, and then a square
    with pytest.raises(InputError, match="megapixels"):
        decode(b"\xff\x0a" + (side | 1 << 21).to_bytes(8, "little"))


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
