"""Turn a folder of retail photos into a training folder, once."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from treadbase.errors import InputError, UsageError
from treadbase.files import sha256_of
from treadbase.images import blur, read_image, write_image
from treadbase.parallel import run_jobs
from treadbase.soles.intrinsics import sole_view
from treadbase.soles.predictor import Predictor
from treadbase.soles.shading import with_shading
from treadbase.synthesis.palettes import pseudo_albedo


def prepare_photos(
    photos: Sequence[Path], out: Path, predictor: Predictor, *, label: bool = False
) -> Iterator[tuple[Path, InputError | None]]:
    """Write each photo's standing `image/`, `mask/` and pseudo-`albedo/`.

    With `label`, write the predictor's albedo, depth, normal and print instead, to self-train on.
    """
    yield from zip(photos, run_jobs(partial(_prepare, out, predictor, label), photos), strict=True)


def _prepare(out: Path, predictor: Predictor, label: bool, path: Path) -> InputError | None:
    try:
        name = f"{sha256_of(path)[:16]}.png"
        if (out / "mask" / name).exists():
            return None
        photo = read_image(path)
        outline = predictor.outline(photo)
    except (InputError, OSError) as error:
        return error if isinstance(error, InputError) else InputError(error.strerror)
    standing, mask = outline.stand(photo), outline.mask
    maps = {"image": np.where(mask[..., None], standing, 1)}
    if label:
        maps |= _self_labels(predictor, standing, mask)
    else:
        maps["albedo"] = pseudo_albedo(standing, mask)
    for kind, image in (maps | {"mask": mask}).items():
        write_image(out / kind / name, image)
    return None


def _self_labels(
    predictor: Predictor, standing: np.ndarray, mask: np.ndarray
) -> dict[str, np.ndarray]:
    # Blurred, so that glints do not sway it.
    maps = predictor.run(sole_view(blur(standing, 1.4), mask))
    if "contact" not in maps:
        raise UsageError("labelling needs weights from `train decomposer`")
    contact = with_shading(maps["contact"], standing, mask)
    depth = np.where(mask, (1 - contact) * np.maximum(maps["depth"], 0.5), 1)
    return {
        "albedo": maps["albedo"],
        "normal": maps["normal"],
        "depth": depth,
        "print": 1 - contact,
    }
