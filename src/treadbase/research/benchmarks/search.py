"""Times, each as a ratio to a baseline measured in the same run."""

import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from treadbase import geometry
from treadbase.conventions import FRAME_HEIGHT, FRAME_WIDTH
from treadbase.library.library import Library
from treadbase.library.searching import Scope
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe
from treadbase.matching.features import fine_cells
from treadbase.research.benchmarks.timing import peak_gb, seconds_each
from treadbase.research.evaluation.fid300 import PX_PER_CM, Question
from treadbase.research.evaluation.retrieval import is_within
from treadbase.soles.predictor import Predictor
from treadbase.system.memory import keep_freed_memory
from treadbase.system.parallel import run_jobs

BASELINE_GRID, BASELINE_CHANNELS = (88, 44), 64
USUAL_RANK = 12  # 1% of FID-300, which published results use


@dataclass(frozen=True)
class SearchCosts:
    """What searching a library takes. Times are in seconds for each mark."""

    references: int
    upright: float
    any_angle: float
    in_a_batch: float  # at any angle, with all the marks in one call
    peak_gb: float
    found: list[bool]  # for each ranked mark, whether its reference is within `USUAL_RANK`

    def beside(self, baseline_seconds: float) -> dict[str, object]:
        """As a row of a table, with the times as ratios."""
        row: dict[str, object] = {"references": self.references, "peak_gb": self.peak_gb}
        if self.found:
            row[f"within_{USUAL_RANK}_per_cent"] = round(100 * float(np.mean(self.found)), 1)
        times = {"upright": self.upright, "any_angle": self.any_angle, "batch": self.in_a_batch}
        return row | {f"{name}_ratio": round(t / baseline_seconds, 2) for name, t in times.items()}


def search_costs(
    library: Path, timed: Sequence[Path], ranked: Sequence[Question], real: int
) -> SearchCosts:
    """Time some marks and rank others. References after the first `real` take up no ranks.

    They are searched in a new process, so that its peak memory is that of searching alone.
    """
    # On Linux, a spawned process would start with this one's peak.
    context = get_context("spawn" if sys.platform == "win32" else "forkserver")
    with ProcessPoolExecutor(1, context, initializer=keep_freed_memory) as process:
        return process.submit(_search_costs, library, timed, ranked, real).result()


def _search_costs(
    path: Path, timed: Sequence[Path], ranked: Sequence[Question], real: int
) -> SearchCosts:
    library, scaled = Library(path), Recipe().given(PX_PER_CM)
    toe_up = scaled.given(upright=True)
    upright = seconds_each(lambda mark: library.search(Mark.read(mark, toe_up)), timed)
    any_angle = seconds_each(lambda mark: library.search(Mark.read(mark, scaled)), timed)
    in_a_batch = _batch_seconds(library, [Mark.read(mark, scaled) for mark in timed])

    scope = Scope.of(library.store, {})
    fillers = scope.held.ids[real:].tolist()

    def is_found(question: Question) -> bool:
        return is_within(scope, Mark.read(question.mark, toe_up), question, USUAL_RANK, fillers)

    found = [*run_jobs(is_found, ranked)]
    return SearchCosts(len(library), upright, any_angle, in_a_batch, peak_gb(), found)


def _batch_seconds(library: Library, marks: Sequence[Mark]) -> float:
    """The time for each mark when all are searched in one call, as `treadbase search` does it."""
    start = time.perf_counter()
    with library.searcher() as searcher:
        for _ in run_jobs(lambda mark: searcher.search([mark]), marks):
            pass
    return (time.perf_counter() - start) / len(marks)


@torch.inference_mode()
def exhaustive_seconds(library: Library, count: int, marks: Sequence[Path]) -> float:
    """The plain way to search, which is the baseline: full-size spectra of every reference.

    It tries seven upright angles, one foot, one tone and one scale.
    """

    def spectra(maps: torch.Tensor) -> torch.Tensor:
        return (
            torch.fft.rfft2(maps[:, :BASELINE_CHANNELS].float(), s=BASELINE_GRID)
            .flatten(2)
            .permute(2, 0, 1)
        )

    stored = torch.from_numpy(
        library.store.index.read("fine", library.store.searchable({}).slots[:count])
    ).transpose(1, 2)
    gallery = torch.cat([spectra(part) for part in stored.split(64)], 1).contiguous()

    def search(path: Path) -> torch.Tensor:
        mark = Mark.read(path).original
        turns = [
            geometry.centred(geometry.rotation(a), mark.shape, mark.shape)
            for a in range(-12, 13, 4)
        ]
        maps = [
            fine_cells(geometry.warp(mark, turn, mark.shape, None))
            @ library.matcher.projections.fine[0]
            for turn in turns
        ]
        poses = (
            spectra(torch.stack(maps).permute(0, 3, 1, 2).cpu()).conj().transpose(1, 2).contiguous()
        )
        product = torch.bmm(gallery, poses).permute(1, 2, 0).unflatten(2, (BASELINE_GRID[0], -1))
        return torch.fft.irfft2(product, s=BASELINE_GRID).flatten(1).amax(1)

    return seconds_each(search, marks)


def add_costs(photos: Sequence[Path]) -> list[dict[str, object]]:
    """`add` on a tenth of the photos and on all, beside the decomposer's bare forward pass."""
    view = np.random.default_rng(0).random((FRAME_HEIGHT, FRAME_WIDTH, 5), np.float32)
    forward = seconds_each(Predictor().run, [view] * 20)
    rows: list[dict[str, object]] = []
    for some in (photos[:2], photos[::10], photos):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            Library(folder).add(some)
            each = (time.perf_counter() - start) / len(some)
        rows.append(
            {
                "photos": len(some),
                "seconds_each": round(each, 3),
                "forward_passes": round(each / forward, 2),
                "peak_gb": peak_gb(),
            }
        )
    return rows[1:]  # The first run only warms up.
