"""Where the true reference ranks, and what stands out, on a folder laid out like FID-300."""

import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from treadbase import geometry, shipped
from treadbase.errors import InputError, UsageError
from treadbase.library.results import Candidate
from treadbase.library.searching import Scope, Search
from treadbase.library.store import Store
from treadbase.marks.mark import Mark
from treadbase.matching.matcher import Matcher
from treadbase.research.evaluation.fid300 import PX_PER_CM, Question, folds_of
from treadbase.system.files import sha256_of
from treadbase.validation.outcomes import DEEPEST_RANK
from treadbase.validation.rates import per_cents

SAW_MARKS = {"finder": shipped.FINDER, "verdict": shipped.VERDICT, "texture": shipped.TEXTURE}


@dataclass(frozen=True)
class Answer:
    """What came of searching for one mark."""

    rank: int  # in the flattened lists of files
    stands_out: bool = False  # the true design, or a twin, does
    false_lead: bool = False  # some design would, with those taken out of the library
    seconds: float = 0.0
    design_rank: int = 0  # of the true reference or any twin


def cross_validated(questions: list[Question], folder: Path | None) -> list[Matcher]:
    """For each question, a matcher of the weights in `folder` that never saw its design."""
    if folder is None:
        return [Matcher()] * len(questions)

    def without(name: str, shipped_file: Path) -> list[Path]:
        if not (count := len([*folder.glob(f"{name}-without-*.safetensors")])):
            return [shipped_file] * len(questions)
        return [folder / f"{name}-without-{k}.safetensors" for k in folds_of(questions, count)]

    if len(without_folds(folder)) == len(SAW_MARKS):
        commands = " or ".join(f"`train {name}`" for name in SAW_MARKS)
        raise UsageError(f"{folder}: it holds no folds; give --folds to {commands}")
    files = zip(*(without(*part) for part in SAW_MARKS.items()), strict=True)
    return [
        Matcher(finder_file=finder, verdict_file=verdict, texture_file=texture)
        for finder, verdict, texture in files
    ]


def without_folds(folder: Path) -> list[str]:
    """The weights that saw real marks, and of which the shipped ones will be used all the same."""
    folded = {path.name.split("-without-")[0] for path in folder.glob("*-without-*.safetensors")}
    return [name for name in SAW_MARKS if name not in folded]


def scrambled(mark: Mark, seed: int) -> Mark:
    """Turned by any angle onto a grey ground, and by chance mirrored and inverted."""
    rng = np.random.default_rng(seed)
    linear = geometry.rotation(rng.uniform(0, 360)) @ geometry.scaling(rng.choice([-1, 1]), 1)
    shape = tuple(np.ceil(np.abs(linear[:2, :2]) @ mark.original.shape).astype(int))
    pixels = 1 - mark.original if rng.random() < 0.5 else mark.original
    matrix = geometry.centred(linear, pixels.shape, shape)
    turned = geometry.warp(pixels, matrix, shape, float(np.median(pixels)))
    return replace(mark, original=turned, colour=None)


def middle_of(mark: Mark, side_cm: float) -> Mark:
    """A square cut from the middle of a mark that has a scale, as a fragment."""
    half = round(side_cm * (mark.scale[0] or PX_PER_CM) / 2)
    rows, columns = (slice(max(side // 2 - half, 0), side // 2 + half) for side in mark.shape)
    return replace(mark, original=mark.original[rows, columns].copy(), colour=None)


def ids_of(store: Store, files: Collection[Path]) -> set[int]:
    """The ids of the references that these files became."""
    called = (store.called(sha256_of(path)) for path in files if path.exists())
    return {reference.id for references in called for reference in references}


def ask(scope: Scope, mark: Mark, question: Question) -> Answer:
    """Search for one mark, and then again as if its design were not in the library."""
    last, start = len(scope.gallery), time.perf_counter()
    try:
        search = Search(scope, [mark])
    except InputError:
        return Answer(last, design_rank=last)
    search.result(1)
    seconds = time.perf_counter() - start

    candidates = search.result(DEEPEST_RANK).candidates
    design = ids_of(scope.store, question.design)
    return Answer(
        _rank_among(candidates, ids_of(scope.store, [question.answer])) or last,
        any(c.stands_out and r.id in design for c in candidates for r in c.references),
        any(c.stands_out for c in search.result(1, design).candidates),
        seconds,
        _rank_among(candidates, design) or last,
    )


def is_within(scope: Scope, mark: Mark, question: Question, rank: int, fillers: list[int]) -> bool:
    """Whether the true reference is within this rank, when the `fillers`' ids take up none."""
    try:
        candidates = Search(scope, [mark]).result(rank, fillers).candidates
    except InputError:
        return False
    found = _rank_among(candidates, ids_of(scope.store, [question.answer]))
    return found is not None and found <= rank


def _rank_among(candidates: Sequence[Candidate], ids: Collection[int]) -> int | None:
    listed = (reference.id for candidate in candidates for reference in candidate.references)
    return next((rank for rank, id in enumerate(listed, 1) if id in ids), None)


def summary(answers: Sequence[Answer], references: int) -> list[dict[str, object]]:
    """The ranks and verdicts, as per cents."""
    limits = {"rank 1": 1} | {f"top {p}%": math.ceil(references * p / 100) for p in (1, 5, 10)}
    counts = {
        f"{name} (rank {limit})" if "%" in name else name: sum(a.rank <= limit for a in answers)
        for name, limit in limits.items()
    }
    counts["true design stands out"] = sum(answer.stands_out for answer in answers)
    counts["one stands out with the true design removed"] = sum(a.false_lead for a in answers)
    return per_cents(counts, len(answers))


def mean_log_rank(answers: Sequence[Answer]) -> float:
    """Counting twins. It feels every mark, and so shows smaller changes than a per cent does."""
    return float(np.mean(np.log([answer.design_rank for answer in answers])))


def plot_cmc(answers: Sequence[Answer], references: int, path: Path) -> None:
    """Draw the share of marks found within each rank. It needs the `plot` extra."""
    from matplotlib.figure import Figure

    ranks = np.arange(1, references + 1)
    found = np.searchsorted(sorted(answer.rank for answer in answers), ranks, "right")
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.step(ranks, 100 * found / len(answers), where="post")
    axes.set(xscale="log", ylim=(0, 100), xlabel="Rank", ylabel="Marks within that rank (%)")
    axes.set_title(f"{len(answers)} marks against {references:,} references")
    axes.grid(alpha=0.3, which="both")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)
