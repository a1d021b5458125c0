"""Floors on real marks, which generated ones flatter. They need the research data.

Every fifth of FID-300's marks is searched at any angle, among the answers and other lab prints.
"""

import pytest
from conftest import DATA, needs_data

from treadbase import Library, Mark, Recipe
from treadbase.library.searching import Scope
from treadbase.research.evaluation import fid300, retrieval

REFERENCES = 84  # enough to need no decoys
pytestmark = needs_data


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    questions = fid300.read_questions(DATA / "fid300")[::5]
    others = sorted((DATA / "fid300/references").iterdir())[200::12]
    prints = [*dict.fromkeys([*(question.answer for question in questions), *others])]
    library = Library(tmp_path_factory.mktemp("real") / "lib")
    library.add(prints[:REFERENCES], prints=True)
    scope, recipe = Scope.of(library.store, {}), Recipe().given(fid300.PX_PER_CM)
    return [retrieval.ask(scope, Mark.read(q.mark, recipe), q) for q in questions]


def test_real_marks_find_their_designs_and_seldom_a_false_lead(answers):
    assert sum(answer.design_rank == 1 for answer in answers) >= 24
    assert retrieval.mean_log_rank(answers) < 0.3
    assert sum(answer.stands_out for answer in answers) >= 13
    assert sum(answer.false_lead for answer in answers) <= 1
