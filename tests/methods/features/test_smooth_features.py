import graphs
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import graphaug as ga

GRAPH = graphs.blocks(signal=0.5, homophily=0.9)


def test_the_cosines_equal_the_dense_formula():
    def centred(h):
        return h - h.mean(0)

    adjacency = graphs.dense_adjacency(GRAPH).numpy() + np.eye(180)
    step = adjacency / np.sqrt(np.outer(*[adjacency.sum(1)] * 2))
    own = centred(normalize(centred(GRAPH.x.numpy())))
    expected = normalize(centred(normalize(np.linalg.solve(np.eye(180) - 0.7 * step, own))))
    found = ga.SmoothFeatures(width=12, steps=60, teleport=0.3)(GRAPH).x.numpy()
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-4)


@pytest.mark.parametrize("basis", ["variance", "agreement"])
def test_a_few_columns_teach_more_than_all_the_words(basis):
    graph = graphs.with_words(GRAPH, width=60)

    def accuracy(x):
        rows, y = graph.labelled.numpy(), graph.y.numpy()
        return LogisticRegression().fit(x[rows], y[rows]).score(x, y)

    smooth = ga.SmoothFeatures(width=6, basis=basis)(graph).x.numpy()
    assert smooth.shape == (180, 6)
    assert accuracy(smooth) > accuracy(graphs.contents(graph)["node x"]) + 0.15
