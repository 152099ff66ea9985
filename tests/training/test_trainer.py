import copy

import graphs
import numpy as np
import pytest
import torch

import graphaug as ga
from graphaug.models.adam import Adam


class Counting(ga.Objective):
    def term(self, views, step):
        EPOCHS.append(step.epoch)
        return 0.0


EPOCHS = []


def epochs_run(**settings):
    EPOCHS.clear()
    run = ga.fit(graphs.blocks(), methods=[Counting()], settings=settings)
    return len(EPOCHS), run


def test_stops_when_patience_runs_out_and_never_with_zero():
    count, run = epochs_run(epochs=300, patience=5)
    assert count == run.summary["epoch"] + 5 < 300
    assert epochs_run(epochs=60, patience=0)[0] == 60


def test_keeps_the_weights_of_the_best_epoch():
    _, long = epochs_run(epochs=60, patience=0, lr=0.1)
    assert long.summary["epoch"] < 60
    _, short = epochs_run(epochs=long.summary["epoch"], select="last", lr=0.1)
    np.testing.assert_array_equal(long.probabilities, short.probabilities)


def test_adam_equals_torchs_with_a_modules_own_decay():
    ours = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 2))
    theirs, x = copy.deepcopy(ours), torch.randn(5, 3)
    ours[1].weight_decay = 0.3
    groups = [{"params": theirs[0].parameters()}, {"params": theirs[1].parameters(), "weight_decay": 0.3}]
    for network, optimiser in (
        (ours, Adam(ours, 0.05, 0.01)),
        (theirs, torch.optim.Adam(groups, 0.05, weight_decay=0.01)),
    ):
        for _ in range(5):
            theirs.zero_grad()
            network(x).square().sum().backward()
            optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_divergence_is_an_error_and_not_a_table_of_nan():
    with pytest.raises(ga.GraphaugError, match="diverged"):
        ga.fit(graphs.blocks(), settings={"lr": 1e30, "epochs": 10})


def test_two_step_rules_are_refused():
    with pytest.raises(ga.GraphaugError, match="one step rule"):
        ga.fit(graphs.blocks(), "flag", methods=["flag"])


def test_a_stage_can_score_resume_and_add_methods():
    seen = {}

    class Probe(ga.Stage):
        needs = ("validation",)

        def run(self, session, rng):
            first = session.train(epochs=30)
            seen["scores"] = (first.score, session.score(first.output(session.evaluation).logits[session.validation]))
            seen["labels"] = session.graph.y[session.validation]
            return ga.Outcome(methods=[ga.Reweight()], resume=first)

    graph = graphs.blocks(train=20).with_nodes(val_mask=None)
    run = ga.fit(graph, methods=[Probe()], settings={"epochs": 1, "lr": 0.02})
    assert seen["scores"][0] == seen["scores"][1] and len(seen["labels"]) and (seen["labels"] == -1).all()
    assert run.test.value > 0.8  # far more than its one epoch gives


def test_evaluation_refuses_a_transform_that_removes_its_nodes():
    class Halve(ga.Transform):
        def edit(self, graph, rng):
            return ga.Edit(keep_nodes=np.arange(0, graph.num_nodes, 2))

    assert ga.fit(graphs.blocks(), methods=[Halve()], settings={"epochs": 30}).test.value > 0.7
    with pytest.raises(ga.GraphaugError, match="removed nodes"):
        ga.fit(graphs.blocks(), methods=[Halve(on="both")])


def test_a_trapezoid_rises_holds_and_falls(monkeypatch):
    rates = []
    monkeypatch.setattr(Adam, "step", lambda optimiser: rates.append(optimiser.lr))
    epochs_run(epochs=20, lr=1, lr_schedule="trapezoid")
    np.testing.assert_allclose(rates, [0.5, *[1] * 9, *np.arange(10, 0, -1) / 10])
