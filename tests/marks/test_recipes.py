"""What a recipe says of its scale, and that stored ones keep their meaning."""

import numpy as np
import pytest
from pydantic import ValidationError

from treadbase import Mark, Recipe
from treadbase.marks import recipe as steps

STORED = (
    '{"version":1,"steps":[{"automatic":true,"step":"ruler","points":[[0.0,0.0],[90.0,0.0]],'
    '"length_cm":9.0},{"step":"resolution","px_per_cm":20.0}]}'
)
READ = {"automatic": True, "alternatives": (2.54,)}


def test_a_stored_recipe_is_read_by_name_and_written_back_as_it_was(tmp_path):
    (tmp_path / "a.json").write_text(STORED)
    assert Recipe.read(str(tmp_path / "a.json")).model_dump_json() == STORED


@pytest.mark.parametrize(
    "step",
    [
        steps.Ruler(points=((0, 0), (100, 0)), length_cm=10, **READ),
        steps.Resolution(px_per_cm=10, **READ),
        steps.Rectify(points=((0, 0), (100, 0), (100, 50)), size_cm=(10, 5), **READ),
    ],
)
def test_confirming_a_scale_settles_on_one_of_its_readings(step):
    read = Mark(np.zeros((200, 200), np.float32)).then(step)
    assert read.recipe.scale_is_unconfirmed
    assert read.possible_scales == pytest.approx([10, 25.4])
    for times in (1, 2.54):
        confirmed = read.then(step.as_confirmed(times))
        assert not confirmed.recipe.scale_is_unconfirmed
        assert confirmed.possible_scales == pytest.approx([10 * times], rel=1e-3)
        assert "confirmed" in confirmed.scale[1]
        assert Recipe.model_validate_json(confirmed.recipe.model_dump_json()) == confirmed.recipe


@pytest.mark.parametrize("state", [{"automatic": True, "confirmed": True}, {"alternatives": [2]}])
def test_a_scale_is_not_both_settled_and_in_doubt(state):
    with pytest.raises(ValidationError):
        steps.Resolution(px_per_cm=10, **state)


def test_what_is_shown_leaves_out_replaced_and_rejected_steps():
    square = steps.Rectify(points=((0, 0), (90, 0), (90, 90)), size_cm=(9, 9))
    paint, scale = steps.Erase(points=((5, 5),), radius_px=2), steps.Resolution(px_per_cm=20)
    gone = (
        steps.Ruler(points=((0, 0), (90, 0)), length_cm=3),
        steps.Floor(),
        steps.Rotate(degrees=5),
    )
    kept = square, paint, paint, scale, steps.Rotate(degrees=9)
    assert Recipe().then(*gone, *kept, steps.Reject(what="floor")).shown == list(kept)
