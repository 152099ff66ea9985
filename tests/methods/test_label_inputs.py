import graphs
import numpy as np
import pytest
import torch

import graphaug as ga
from graphaug.core.kinds import Shape


def built(graph):
    torch.manual_seed(0)
    method = ga.LabelInputs().fitted(graph, np.random.default_rng(0))
    backbone = ga.SAGE(hidden=8, layers=2, pre_layers=1, post_layers=1, skip="residual", norm="layer", dropout=0)
    return method, method.wrap(backbone.build(Shape(graph.num_features, 3))).eval()


def test_an_unlabelled_node_gets_the_dense_formula():
    graph = graphs.blocks(train=30)
    _, network = built(graph)
    (stem,), (head,) = network.network.stem, network.network.head
    mean = torch.nn.functional.normalize(graphs.dense_adjacency(graph).float(), p=1)
    h = stem.layer(graph.x).relu() + (graph.known_labels[:, None] == torch.arange(3)).float() @ network.codes
    for block in network.network.layers:
        normal = (h - h.mean(1, True)) / (h.var(1, correction=0, keepdim=True) + 1e-5).sqrt()
        h = h + (block.layer.own(normal) + mean @ normal @ block.layer.neighbours).relu()
    nodes = (graph.known_labels < 0).nonzero().flatten()
    torch.testing.assert_close(network(graph).logits[nodes], head(h)[nodes])
    torch.testing.assert_close(network(graph, nodes).logits, head(h)[nodes])


def test_a_label_reaches_other_rows_and_never_its_own():
    graph = graphs.blocks(train=30)
    method, network = built(graph)
    before, node = network(graph).logits, method.state["keys"][0]
    method.state["labels"][0] += 1
    changed = (network(graph).logits != before).any(1)
    assert changed.any() and not changed[node]


def test_a_shown_label_teaches_nothing():
    graph = graphs.awkward()["no edges"].with_meta(classes=[0, 1, 2])
    network = built(graph)[1].train()
    for _ in range(10):
        logits = network(graph, graph.labelled).logits
        torch.nn.functional.cross_entropy(logits, graph.y[graph.labelled]).backward()
    assert not network.codes.grad.any() and network.network.head[0].weight.grad.any()


def test_needs_a_hidden_layer():
    with pytest.raises(ga.GraphaugError, match="hidden layer"):
        ga.fit(graphs.blocks(), "gcn", methods="label-inputs", settings={"layers": 1})
