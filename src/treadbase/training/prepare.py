"""Turn a folder of retail photos into a training folder, once."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from treadbase.errors import InputError
from treadbase.files import sha256_of
from treadbase.images import read_image, write_image
from treadbase.parallel import run_jobs
from treadbase.soles.predictor import Predictor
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
        sole = predictor.decompose(photo, outline)
        # Doubt is pushed towards a decision, or the student would only copy the teacher.
        odds = sole.contact**2 / (sole.contact**2 + (1 - sole.contact) ** 2)
        maps |= {
            "albedo": sole.albedo,
            "depth": sole.depth,
            "normal": sole.normal,
            "print": 1 - odds,
        }
    else:
        maps["albedo"] = pseudo_albedo(standing, mask)
    for kind, image in (maps | {"mask": mask}).items():
        write_image(out / kind / name, image)
    return None
