import graphs
import networkx as nx
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from graphaug.algorithms.homophily import feature_homophily, label_homophily


@pytest.mark.parametrize("homophily", [0.1, 0.8])
def test_adjusted_homophily_is_the_assortativity_of_the_known_labels(homophily):
    graph = graphs.blocks(homophily=homophily, train=(40, 30, 10))
    known = nx.Graph(graph.edges.T.tolist()).subgraph(graph.labelled.tolist())
    nx.set_node_attributes(known, dict(enumerate(graph.y.tolist())), "y")
    found = label_homophily(graph)
    assert found.pairs == known.number_of_edges()
    assert found.adjusted == pytest.approx(nx.attribute_assortativity_coefficient(known, "y"))


@pytest.mark.parametrize("homophily", [0.1, 0.8])
def test_feature_homophily_compares_edges_with_all_pairs(homophily):
    graph = graphs.blocks(homophily=homophily, signal=2)
    cosines = cosine_similarity(graph.x)
    expected = (cosines[*graph.edges].mean() - cosines.mean()) / (1 - cosines.mean())
    assert feature_homophily(graph) == pytest.approx(expected, abs=0.03)
