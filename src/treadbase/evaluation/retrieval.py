"""Where the true reference ranks, on a folder laid out like FID-300."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binomtest

from treadbase import geometry
from treadbase.errors import InputError, UsageError
from treadbase.files import by_stem, sha256_of
from treadbase.library.library import Library
from treadbase.marks.mark import Mark
from treadbase.matching.search import standing_out
from treadbase.tables import read_plain_rows


@dataclass(frozen=True)
class Question:
    mark: Path
    answer: Path


@dataclass(frozen=True)
class Answer:
    rank: int  # in the flattened lists of files
    stands_out: bool  # the true design does
    false_lead: bool  # some design would, with the true one taken out of the library


def read_questions(folder: Path, marks: str = "tracks_cropped") -> list[Question]:
    def numbered(name: str) -> dict[int, Path]:
        return {
            int(stem): path for stem, path in by_stem(folder / name).items() if stem.isdecimal()
        }

    table = folder / "label_table.csv"
    rows = read_plain_rows(table, lambda row: len(row) == 2 and all(map(str.isdecimal, row)))
    tracks, references = numbered(marks), numbered("references")
    if missing := [
        row for row in rows if int(row[0]) not in tracks or int(row[1]) not in references
    ]:
        raise UsageError(
            f"{table}: mark {missing[0][0]} or reference {missing[0][1]} has no picture"
        )
    if not rows:
        raise UsageError(f"{table}: expected rows of two numbers, the mark's and its reference's")
    return [Question(tracks[int(mark)], references[int(answer)]) for mark, answer in rows]


def scrambled(mark: Mark, seed: int) -> Mark:
    """Turned by any angle onto a grey ground, and by chance mirrored and inverted."""
    rng = np.random.default_rng(seed)
    linear = geometry.rotation(rng.uniform(0, 360)) @ geometry.scaling(rng.choice([-1, 1]), 1)
    shape = tuple(np.ceil(np.abs(linear[:2, :2]) @ mark.original.shape).astype(int))
    pixels = 1 - mark.original if rng.random() < 0.5 else mark.original
    matrix = geometry.centred(linear, pixels.shape, shape)
    return replace(mark, original=geometry.warp(pixels, matrix, shape, float(np.median(pixels))))


def ask(library: Library, mark: Mark, answer: Path, counted: int | None = None) -> Answer:
    """Search for one mark. Only references with ids up to `counted` take up ranks."""
    truth, size = sha256_of(answer), len(library)
    try:
        candidates = library.search(mark, top=min(size, 5000)).candidates
    except InputError:
        return Answer(counted or size, False, False)
    files = [r.sha256 for c in candidates for r in c.references if r.id <= (counted or r.id)]
    true = [c for c in candidates if any(r.sha256 == truth for r in c.references)]
    others = np.array([c.score for c in candidates if c not in true])
    return Answer(
        files.index(truth) + 1 if truth in files else counted or size,
        any(candidate.stands_out for candidate in true),
        bool(len(others) and others.max() >= standing_out(others)),
    )


def summary(answers: Sequence[Answer], references: int) -> list[dict[str, object]]:
    """Per cent of marks, each with its 95% Wilson interval."""
    limits = {"rank 1": 1} | {f"top {p}%": math.ceil(references * p / 100) for p in (1, 5, 10)}
    counts = {
        f"{name} (rank {limit})" if "%" in name else name: sum(a.rank <= limit for a in answers)
        for name, limit in limits.items()
    }
    counts["true design stands out"] = sum(answer.stands_out for answer in answers)
    counts["one stands out with the true design removed"] = sum(a.false_lead for a in answers)
    rows: list[dict[str, object]] = []
    for name, count in counts.items():
        low, high = binomtest(count, len(answers)).proportion_ci(method="wilson")
        shares = {"per_cent": count / len(answers), "low": low, "high": high}
        rows.append(
            {"measure": name} | {key: round(100 * share, 1) for key, share in shares.items()}
        )
    return rows


def plot_cmc(answers: Sequence[Answer], references: int, path: Path) -> None:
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
