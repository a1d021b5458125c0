"""`train all`'s order and resuming, with stand-ins for the trainers, which have their own tests."""

from functools import partial

import pytest

from treadbase import shipped
from treadbase.errors import UsageError
from treadbase.formats.images import read_image
from treadbase.research.evaluation import fid300
from treadbase.research.training.everything import MARKS, TEST_MARKS, Plan, Training


def test_each_sole_and_mark_weight_is_made_once_though_the_run_is_stopped(tmp_path, monkeypatch):
    training, made, stops = Training(tmp_path / "run", Plan()), [], ["tagger.safetensors"]

    def train(name):
        if name in stops:
            stops.remove(name)
            raise KeyboardInterrupt
        made.append(name)
        (tmp_path / name).write_text(name)
        return tmp_path / name

    stand_ins = {name: partial(train, name) for name in training.trainers()}
    monkeypatch.setattr(Training, "trainers", lambda training: stand_ins)
    with pytest.raises(KeyboardInterrupt):
        training.run()
    training.run()
    wanted = {path.name for path in shipped.RESEARCH.glob("*.*")} - {shipped.IID_LI.name}
    assert sorted(made) == sorted(wanted)
    assert {path.read_text() for path in training.weights.iterdir()} == wanted
    with pytest.raises(UsageError, match="other options"):
        Training(training.out, Plan(seed=1)).run()


def test_generated_marks_read_as_fid300_and_the_test_shares_no_design_with_training(tmp_path):
    training = Training(tmp_path, Plan())
    trained, tested = (
        fid300.read_questions(training.marked(str(purpose), 3, purpose))
        for purpose in (MARKS, TEST_MARKS)
    )
    assert [question.answer.name for question in trained[:3]] == ["00000.png"] * 2 + ["00001.png"]
    assert (read_image(trained[0].answer) != read_image(tested[0].answer)).mean() > 0.05


@pytest.mark.parametrize("options", ["--marks nowhere", "--labels .", "--photos ."])
def test_wrong_data_is_refused_before_anything_is_made(run, tmp_path, options):
    ran = run("train", "all", "--out", "run", *options.split())
    assert (ran.code, ran.err.count("\n"), [*tmp_path.iterdir()]) == (2, 1, [])
