"""What several decomposers, taken together, see in each prepared photo.

One network's mistakes depend on its run, and on the side that the light comes from. Many of them
cancel in a mean over networks and turns. A network that learns that mean keeps much of the gain, in
a single pass (Radosavovic et al. 2018, "Data distillation").
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from treadbase.formats.images import read_image, write_image
from treadbase.soles.outline import SoleOutline
from treadbase.soles.predictor import Predictor
from treadbase.system.files import by_stem
from treadbase.system.parallel import run_jobs
from treadbase.system.progress import Progress, silent

VIEWS = 2  # as it stands, and after a half turn


def add_consensus(folder: Path, teachers: Sequence[Path], progress: Progress = silent) -> None:
    """Write `guessed-depth/` and `guessed-contact/`, from the teachers' weights files."""
    predictors = [Predictor(weights, variants=VIEWS) for weights in teachers]
    names = [path.name for path in by_stem(folder / "mask").values()]
    for done, _ in enumerate(run_jobs(partial(_guess, folder, predictors), names), 1):
        progress(done, len(names))


def _guess(folder: Path, predictors: Sequence[Predictor], name: str) -> None:
    photo = read_image(folder / "image" / name)
    outline = SoleOutline(read_image(folder / "mask" / name, grey=True) > 0.5, np.eye(3))
    soles = [predictor.decompose(photo, outline) for predictor in predictors]
    write_image(folder / "guessed-depth" / name, np.mean([sole.depth for sole in soles], 0))
    write_image(folder / "guessed-contact" / name, np.mean([sole.contact for sole in soles], 0))
