"""The default method's time, as a ratio to inpainting in the same run."""

import tempfile
from collections.abc import Sequence

from treadbase.research.benchmarks.timing import peak_gb, seconds_each
from treadbase.scenes.decomposition import decompose
from treadbase.scenes.frames import Frame
from treadbase.scenes.inpainting import inpaint


def street_costs(frames: Sequence[Frame]) -> dict[str, object]:
    """From files to files by the default method, beside inpainting the same returns."""
    rasters = [frame.read()[1].raster() for frame in frames]
    telea = seconds_each(lambda raster: inpaint(*raster, "telea"), rasters)
    with tempfile.TemporaryDirectory() as out:
        each = seconds_each(lambda frame: decompose(frame).save(out, "frame"), frames)
    return {
        "seconds_each": round(each, 2),
        "telea_ratio": round(each / telea, 1),
        "peak_gb": peak_gb(),
    }
