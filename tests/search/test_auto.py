import json

import graphs
import numpy as np
import pytest
import torch
from sklearn import metrics as sk

import graphaug as ga

SPLIT = graphs.blocks(train=10, val=10)
PLAIN = graphs.only_labels(SPLIT)
VALIDATED = SPLIT.with_nodes(y=SPLIT.y.where(~SPLIT.node["test_mask"], -1), test_mask=None)
FRAUD = graphs.blocks((300, 100), signal=1.5, train=(0, 40), val=0)
FRAUD_ONLY = graphs.only_labels(FRAUD).with_meta(classes=["fine", "fraud"])
few_candidates = pytest.mark.usefixtures("few_candidates")


def fit(graph, recipe=None, **options):
    return ga.fit(graph, recipe, jobs=1, **options)


def said(run):
    return run.predictions["prediction"].to_numpy()


def accuracy(run, graph):
    return (said(run) == graph.y.numpy())[graph.node["test_mask"]].mean()


def assert_sound(run):
    assert np.isfinite(run.probabilities).all() and np.allclose(run.probabilities.sum(1), 1, atol=1e-5)
    search = run.summary["search"]
    assert not search["stopped"] and not [row["note"] for row in search["candidates"] if row["status"] == "failed"]
    assert sum(row["weight"] for row in search["candidates"]) == pytest.approx(1)
    assert run.estimate is None or run.estimate.low <= run.estimate.value <= run.estimate.high
    json.dumps(run.summary, allow_nan=False)
    assert "</html>" in run.report and ">nan" not in run.report


@pytest.fixture(scope="module")
def run():
    return fit(PLAIN)


@pytest.fixture(scope="module")
def fraud_run():
    return fit(FRAUD_ONLY)


def test_is_the_default_and_its_estimate_holds_the_truth(run):
    assert_sound(run)
    rest = SPLIT.node["test_mask"].numpy()
    truth = sk.f1_score(SPLIT.y[rest], said(run)[rest], average="macro")
    assert truth > 0.85 and run.estimate.low <= truth <= run.estimate.high + 0.02
    ran = {row["name"] for row in run.summary["search"]["candidates"] if row["estimate"]}
    assert run.summary["recipe"] == "auto" and {"gcn", "reweight", "label-propagation"} < ran


def test_a_saved_blend_predicts_the_same_and_serves_new_nodes(run, tmp_path):
    run.save(tmp_path)
    loaded = ga.load(tmp_path)
    assert len(loaded.models) > 1 and loaded.report == run.report and loaded.summary == run.summary
    assert loaded.predictions.equals(run.predictions)
    again = loaded.predict(PLAIN.with_nodes(y=None))
    assert again[:, :2].equals(run.predictions[:, :2])
    np.testing.assert_allclose(again[:, 3:].to_numpy(), run.probabilities, atol=1e-4)
    twice = ga.Graph(360, torch.cat([PLAIN.edges, PLAIN.edges + 180], 1), node={"x": PLAIN.x.repeat(2, 1)})
    assert np.mean(loaded.predict(twice)["prediction"].to_numpy()[180:] == SPLIT.y.numpy()) > 0.8


@pytest.mark.parametrize(
    ("graph", "recipe", "options"),
    [
        (PLAIN, None, "run"),
        (VALIDATED, None, {"metric": "balanced-accuracy"}),
        (FRAUD_ONLY, None, "fraud_run"),
        (VALIDATED, "adaedge", {"settings": {"epochs": 3, "rounds": 1}, "costs": {0: 4}}),
    ],
    ids=["no split", "validation split", "positive only", "a recipe that needs validation"],
)
def test_the_written_recipe_refits_to_the_same_predictions(graph, recipe, options, request, tmp_path):
    run = request.getfixturevalue(options) if isinstance(options, str) else fit(graph, recipe, **options)
    run.save(tmp_path)
    assert fit(graph, tmp_path / "recipe.toml", estimate=False).predictions.equals(run.predictions)


def test_a_refitted_blend_follows_new_costs_and_refuses_other_classes(run):
    costly = fit(PLAIN, run.recipe, costs={2: 1000}, estimate=False)
    np.testing.assert_array_equal(costly.probabilities, run.probabilities)
    assert np.sum(said(costly) == 2) > np.sum(said(run) == 2)
    with pytest.raises(ga.GraphaugError, match="tuned for other classes"):
        fit(PLAIN.with_meta(classes=list("abc")), run.recipe)


@pytest.mark.parametrize("graph", [SPLIT, SPLIT.with_nodes(val_mask=None)], ids=["validation", "folds"])
@few_candidates
def test_test_labels_change_nothing_but_the_test_score(graph):
    runs = [fit(each) for each in (graph, graphs.with_scrambled(graph, graph.node["test_mask"]))]
    assert runs[0].predictions.equals(runs[1].predictions) and runs[0].blend.to_toml() == runs[1].blend.to_toml()
    assert runs[0].summary["search"] == runs[1].summary["search"]
    assert runs[0].test.value > 0.8 > 0.2 > runs[1].test.value


def test_shuffled_labels_are_at_chance_and_claim_no_gain():
    graph = graphs.blocks(train=15, val=0)
    run = fit(graphs.only_labels(graph.with_nodes(y=np.random.default_rng(0).permutation(graph.y))))
    assert run.estimate.low < 1 / 3 and run.estimate.high > 0.3
    search = run.summary["search"]
    assert search["gain"] is None and search["winner"] is None and "no gain is claimed" in search["verdict"]


@few_candidates
def test_probabilities_are_calibrated_and_costs_are_cut():
    graph = graphs.blocks((1600, 400), signal=0.4, homophily=0.6, train=(400, 100), val=0)
    run, rest = fit(graphs.only_labels(graph), costs={1: 10}), graph.node["test_mask"].numpy()
    y, chances = graph.y.numpy()[rest], run.probabilities[rest, 1]
    for rows in np.array_split(chances.argsort(), 4):
        assert chances[rows].mean() == pytest.approx(y[rows].mean(), abs=0.07)
    tuned, likeliest = (np.mean((each != y) * (1 + 9 * y)) for each in (said(run)[rest], chances > 0.5))
    assert tuned < 0.8 * likeliest and run.estimate.value == pytest.approx(tuned, rel=0.2)


@few_candidates
def test_given_shares_correct_labels_that_were_drawn_by_quota():
    graph = graphs.blocks((900, 130), signal=0.5, train=40, val=0)
    run, rest = fit(graphs.only_labels(graph), shares={1: 0.1}, metric="accuracy"), graph.node["test_mask"]
    assert run.probabilities[rest, 1].mean() == pytest.approx(0.1, abs=0.05)
    assert run.estimate.low < accuracy(run, graph) < run.estimate.high


@pytest.mark.parametrize(("graph", "positive"), [(PLAIN, 1), (FRAUD_ONLY, "fraud")], ids=["classes", "positive only"])
@few_candidates
def test_precision_at_k_flags_k_unlabelled_nodes(graph, positive):
    run = fit(graph, metric="precision@30", positive=positive)
    assert np.sum(said(run)[graph.y < 0] == positive) == 30


def test_positive_only_labels_find_the_hidden_cases_and_their_share(fraud_run):
    run, rest = fraud_run, FRAUD.node["test_mask"].numpy()
    assert_sound(run)
    assert run.classes == ["not fraud", "fraud"] and run.summary["metric"] == "roc-auc"
    assert sk.f1_score(FRAUD.y[rest], said(run)[rest] == "fraud") > 0.75
    assert 0.5 < run.summary["classes"][1]["share"] / (60 / 360) < 2  # 40 known cases tell it no better
    assert run.probabilities[rest, 1].mean() == pytest.approx(run.summary["classes"][1]["share"], abs=1e-3)


def test_featureless_classes_may_follow_communities():
    graph = graphs.blocks(degree=10, homophily=0.9, train=5).with_nodes(x=None)
    assert accuracy(fit(graphs.only_labels(graph)), graph) > 0.9


def test_featureless_classes_may_follow_roles():
    rng, y = np.random.default_rng(0), np.arange(240) % 3
    activity = 4.0**y
    edges = rng.choice(240, (2, 1800), p=activity / activity.sum())
    graph = ga.Graph(240, edges, node={"y": y, "train_mask": np.arange(240) < 45, "test_mask": np.arange(240) >= 45})
    assert accuracy(fit(graphs.only_labels(graph)), graph) > 0.8


SMALL = graphs.blocks((20, 20, 20), signal=2, train=5, val=3)
WITH_GAPS = SMALL.x.where(torch.rand(60, 12, generator=torch.Generator().manual_seed(0)) > 0.2, torch.nan)
EDGE_CASES = {
    "one label per class": graphs.only_labels(graphs.blocks((20, 20, 20), train=1)),
    "a class of one, no split": graphs.only_labels(graphs.blocks((20, 20, 20), train=(4, 2, 1))),
    "one known case": graphs.only_labels(graphs.blocks((20, 20), train=(0, 1))),
    "fully labelled": ga.Graph(60, SMALL.edges, node={"x": SMALL.x, "y": SMALL.y}),
    "two nodes": ga.Graph(2, [[0], [1]], node={"x": [[0.0], [1.0]], "y": [0, 1]}),
    "added labels": ga.Oversample(seed=0)(ga.Graph(50, node={"x": SMALL.x[:50], "y": SMALL.y[:50]})),
    "gaps": SMALL.with_nodes(x=WITH_GAPS),
    "constant features": SMALL.with_nodes(x=torch.ones(60, 3)),
    "validation without test": VALIDATED,
}


@pytest.mark.parametrize("name", [*graphs.awkward(), *EDGE_CASES])
def test_an_awkward_graph_gives_sound_results(name):
    run = fit((graphs.awkward() | EDGE_CASES)[name])
    assert_sound(run)
    assert (run.estimate is None) == (name in ("one label per class", "two nodes", "one known case", "added labels"))
    assert name not in ("fully labelled", "gaps", "validation without test") or run.estimate.value > 0.7


def test_inductive_training_never_sees_a_test_node():
    other = SMALL.with_nodes(x=SMALL.x + 5 * SMALL.node["test_mask"][:, None])
    runs = [fit(graph, inductive=True) for graph in (SMALL, other)]
    assert_sound(runs[0])
    assert runs[0].test.value > 0.8
    states = [
        {recipe.name: model.export()[1] for recipe, model in zip(run.blend.members, run.models, strict=True)}
        for run in runs
    ]
    common = states[0].keys() & states[1].keys()
    assert common
    torch.testing.assert_close(*({name: each[name] for name in common} for each in states), rtol=0, atol=0)


@few_candidates
def test_compare_takes_auto(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHAUG_DATA", str(tmp_path))
    table = ga.compare(SMALL, "label-propagation,auto", runs=1, jobs=1).table
    assert table["recipe"].to_list() == ["label-propagation", "auto"] and table["mean"][1] == fit(SMALL).test.value
