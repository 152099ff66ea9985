import itertools

import graphs
import numpy as np
import pytest
from sklearn import metrics as sk

from graphaug.tasks.decision import best_decision
from graphaug.tasks.goal import Goal

SCORES = {"macro-f1": lambda y, said: sk.f1_score(y, said, average="macro")}
SCORES["balanced-accuracy"] = sk.balanced_accuracy_score
LABELS, PROBABILITIES = graphs.calibrated(np.array([0.9, 0.07, 0.03]), 20_000, seed=0, signal=1)


def choices(goal, probabilities=PROBABILITIES):
    return best_decision(goal, probabilities, len(probabilities)).choices(probabilities)


@pytest.mark.parametrize("metric", SCORES)
def test_beats_the_likeliest_class_on_imbalanced_classes(metric):
    score = SCORES[metric]
    assert score(LABELS, choices(Goal(metric))) > score(LABELS, PROBABILITIES.argmax(1)) + 0.05


def test_accuracy_takes_the_likeliest_class():
    np.testing.assert_array_equal(choices(Goal("accuracy")), PROBABILITIES.argmax(1))


@pytest.mark.parametrize("metric", ["macro-f1", "weighted-f1", "balanced-accuracy"])
def test_is_as_good_as_the_best_threshold(metric):
    probabilities = graphs.calibrated(np.array([0.93, 0.07]), 500, seed=1, signal=1)[1]
    actual = probabilities.sum(0)

    def expected(said):
        hits, predicted = (np.eye(2)[said] * probabilities).sum(0), np.bincount(said, minlength=2)
        each = hits / actual if metric == "balanced-accuracy" else 2 * hits / (actual + predicted)
        return np.average(each, weights=actual if metric == "weighted-f1" else None)

    best = max(expected((probabilities[:, 1] >= cut).astype(int)) for cut in probabilities[:, 1])
    assert expected(choices(Goal(metric), probabilities)) == pytest.approx(best, abs=1e-3)


def test_costs_give_the_cheapest_of_all_assignments():
    goal = Goal.of("abc", np.ones(3), None, costs={"c": 20, "B:a": 5})
    assert goal.metric == "cost" and goal.costs.tolist() == [[0, 1, 1], [5, 0, 1], [20, 20, 0]]
    few = PROBABILITIES[:6]
    best = min(itertools.product(range(3), repeat=6), key=lambda said: (few * goal.costs[:, said].T).sum())
    assert tuple(choices(goal, few)) == best
    assert goal.costs[LABELS, choices(goal)].mean() < 0.8 * goal.costs[LABELS, PROBABILITIES.argmax(1)].mean()


@pytest.mark.parametrize("count", [1, 37, 20_000])
def test_precision_at_k_flags_the_top_k_and_gives_the_rest_their_likeliest_class(count):
    said = choices(Goal(f"precision@{count}", positive=2))
    assert set(np.flatnonzero(said == 2)) == set(np.argsort(-PROBABILITIES[:, 2])[:count])
    np.testing.assert_array_equal(said[said != 2], PROBABILITIES[said != 2, :2].argmax(1))


@pytest.mark.parametrize(("count", "flagged"), [(1, 4), (5, 4), (9, 10)])
def test_a_tie_at_the_border_never_empties_the_top(count, flagged):
    scores = np.repeat([1, 0.5, 0.1], [4, 6, 10])
    assert choices(Goal(f"precision@{count}", positive=1), np.column_stack([1 - scores, scores])).sum() == flagged


def test_unnamed_classes_divide_the_other_shares_as_their_labels_do():
    goal = Goal.of(["a", "b", "Fraud"], np.array([30, 10, 40]), None, shares={"fraud": 0.2})
    np.testing.assert_allclose(goal.shares, [0.6, 0.2, 0.2])


def test_a_top_k_is_of_the_rarer_class():
    assert Goal.of("ab", np.array([3, 30]), "Precision@5").positive == 0
    assert Goal.of("ab", np.array([3, 30]), "precision@5", shares={"b": 0.01}).positive == 1


def test_a_class_that_may_have_no_member_is_named_only_when_sure():
    probabilities = np.repeat([[0.9, 0.1, 0.0], [0.1, 0.9, 0.0], [0.2, 0.1, 0.7]], [50, 49, 1], axis=0)
    decision = best_decision(Goal("macro-f1"), probabilities, 100)
    assert 2 in decision.choices(probabilities)
    decision = decision.wary_of(np.array([False, False, True]))
    assert 2 not in decision.choices(probabilities)
    assert decision.choices(np.array([[0.01, 0.0, 0.99]])) == [2]
