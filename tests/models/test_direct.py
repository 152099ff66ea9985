import graphs
import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge as Oracle
from sklearn.metrics.pairwise import cosine_similarity

import graphaug as ga
from graphaug.kernels.matrix import dense
from graphaug.models.backbones import kernel_ridge, label_propagation

SKEWED = graphs.blocks(train=(12, 6, 2))


def logits(backbone, graph):
    return backbone.fitted(graph, np.random.default_rng(0)).output(graph).logits.numpy()


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize("sharpness", [0, 3])
def test_kernel_ridge_equals_scikit_learn(sharpness, words, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "BLOCK", 7)
    graph = graphs.with_words(SKEWED) if words else SKEWED
    rows, cosines = graph.labelled.numpy(), cosine_similarity(dense(graph.x).double())
    kernel, y = np.expm1(sharpness * cosines) / np.expm1(sharpness) if sharpness else cosines, graph.y.numpy()[rows]
    oracle = Oracle(alpha=0.7, kernel="precomputed").fit(
        kernel[rows][:, rows], np.eye(3)[y] - 1 / 3, 5 / np.bincount(y)[y]
    )
    expected = oracle.predict(kernel[:, rows])
    expected *= kernel_ridge.LOGIT_SPREAD / np.sqrt(np.mean(expected**2))
    found = logits(kernel_ridge.KernelRidge(penalty=0.7, sharpness=sharpness), graph)
    np.testing.assert_allclose(found, expected, atol=5e-3)


def test_few_landmarks_still_serve_a_rare_class():
    graph = graphs.blocks((400, 400, 60), signal=2, train=(300, 300, 4), val=0)
    said = logits(kernel_ridge.KernelRidge(sharpness=2, landmarks=24), graph).argmax(1)
    assert np.mean(said[800:] == 2) > 0.8 and np.mean(said == graph.y.numpy()) > 0.9


def test_label_propagation_equals_the_closed_form():
    adjacency = graphs.dense_adjacency(SKEWED)
    scale = adjacency.sum(1).clamp_min(1).rsqrt()
    known = (SKEWED.known_labels[:, None] == torch.arange(3)).double()
    scores = torch.linalg.solve(torch.eye(180) - 0.8 * scale[:, None] * adjacency * scale, known)
    found = logits(label_propagation.LabelPropagation(steps=100, teleport=0.2), SKEWED)
    np.testing.assert_allclose(found, (scores / scores.mean(0) + label_propagation.FLOOR).log(), atol=1e-4)


def test_a_node_that_no_label_reaches_gets_even_odds():
    graph = ga.Graph(4, [[0], [2]], node={"y": [0, 1, -1, -1]})
    found = logits(label_propagation.LabelPropagation(), graph)
    assert found[2, 0] > found[2, 1] and found[3, 0] == found[3, 1]
