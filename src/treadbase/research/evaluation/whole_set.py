"""The figures that `train all` ends with: its weights on generated soles that they never saw.

They show that the training worked. How the weights do on real marks is for `evaluate` to say.
"""

import json
from statistics import fmean

from treadbase.library.searching import Scope
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe
from treadbase.research.evaluation import fid300, guessers, prints, retrieval
from treadbase.research.training.everything import TEST_MARKS, TEST_RENDERS, Training
from treadbase.soles.predictor import Predictor
from treadbase.system.files import write_atomically
from treadbase.system.parallel import run_jobs

Rows = list[dict[str, object]]
TRAINED_PER_TESTED = 8  # rendered soles
MOST_TEST_PRINTS = 150


def figures(training: Training) -> dict[str, Rows]:
    """Tables by their titles. They are kept in `figures.json`, and measured only once."""
    if not (kept := training.out / "figures.json").exists():
        write_atomically(kept, json.dumps(_prints(training) | _search(training), indent=1).encode())
    return json.loads(kept.read_bytes())


def _prints(training: Training) -> dict[str, Rows]:
    count = max(1, training.plan.count // TRAINED_PER_TESTED)
    pairs = prints.find_pairs(training.rendered("test renders", count, TEST_RENDERS))
    predictor = Predictor(training.weights / "decomposer.safetensors")
    rivals = {"darkness": guessers.darkness, "new": guessers.predicted(predictor, given_masks=True)}
    rows: Rows = []
    for name, guesser in rivals.items():
        correlation = fmean(prints.score_pair(guesser, pair).print_correlation for pair in pairs)
        rows.append({"decomposer": name, "print_correlation": round(correlation, 3)})
    return {f"{len(pairs)} generated photos": rows}


def _search(training: Training) -> dict[str, Rows]:
    marks = training.marked("test marks", min(training.plan.count, MOST_TEST_PRINTS), TEST_MARKS)
    library = training.library("test library", marks)
    scope, recipe = Scope.of(library.store, {}), Recipe().given(fid300.PX_PER_CM)
    questions, progress = fid300.read_questions(marks), training.step("Searching")
    answers = []
    for answer in run_jobs(lambda q: retrieval.ask(scope, Mark.read(q.mark, recipe), q), questions):
        answers.append(answer)
        progress(len(answers), len(questions))
    title = f"{len(answers)} generated marks, {len(library)} prints, 95% intervals"
    return {title: retrieval.summary(answers, len(library))}
