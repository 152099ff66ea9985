import numpy as np
import pytest
from scipy.special import softmax

import graphaug as ga
from graphaug.recipes.blend import FLOOR, Blend, load_blend
from graphaug.recipes.recipe import load_recipe
from graphaug.tasks.decision import Decision

MEMBERS = [load_recipe("gcn"), load_recipe("mlp")]
BLEND = Blend("two", MEMBERS, [0.5, 2.0], [0.25, -1.0], Decision([1.0, 3.0]), ["a", "b"])


def test_a_members_repeats_are_averaged_and_the_members_weighed():
    logits = 5 * np.random.default_rng(0).normal(size=(2, 3, 10, 2))
    members = np.log(softmax(logits, -1) + FLOOR).mean(1)
    expected = softmax(0.5 * members[0] + 2 * members[1] + [0.25, -1], -1)
    np.testing.assert_allclose(BLEND.probabilities(list(logits.reshape(6, 10, 2))), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("offsets", "offset", "'offsets'"),
        ("0.25,", "", "offsets must hold"),
        ("3.0", "nan", "gains must hold"),
        ("gains", "bonus", "not a blend"),
        ("weight = 0.5", "", "not a blend"),
        ("weight = 0.5", "weight = inf", "finite weight"),
    ],
)
def test_a_damaged_file_names_the_cause(tmp_path, old, new, message):
    (tmp_path / "blend.toml").write_text(BLEND.to_toml().replace(old, new, 1))
    with pytest.raises(ga.GraphaugError, match=message):
        load_blend(tmp_path / "blend.toml")
