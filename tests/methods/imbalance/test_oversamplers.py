import graphs
import numpy as np
import pytest
import torch

import graphaug as ga
from graphaug.core.kinds import Shape
from graphaug.kernels.matrix import SparseMatrix, dense, sparse
from graphaug.methods.imbalance.graphmixup import Amount
from graphaug.methods.imbalance.synthesis import blended
from graphaug.training.trainer import Result

SKEWED = graphs.blocks(sizes=(30, 30, 30), train=(20, 4, 2), val=2)
N = SKEWED.num_nodes
LOGITS = 2 * torch.randn(N, 3, generator=torch.Generator().manual_seed(0))


def parents_of(out):
    return out.node["mark"][out.node_origin < 0]


def marked(graph):
    return graph.with_nodes(mark=torch.arange(graph.num_nodes))


def network_for(graph, backbone):
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return backbone.build(Shape(graph.num_features, graph.num_classes))


def lies_between(point, start, end):
    return abs((point - start).norm() + (point - end).norm() - (start - end).norm()) < 1e-4


@pytest.mark.parametrize("method", [ga.Oversample, ga.SMOTE, ga.GraphENS])
def test_classes_end_equal_and_old_nodes_see_no_change(method):
    words = graphs.with_words(SKEWED).with_nodes(logits=LOGITS)
    out = method(seed=0)(words)
    assert out.class_counts.tolist() == [20, 20, 20]
    assert method(fill=0.5)(words).class_counts.tolist() == [20, 12, 11]
    assert isinstance(out.x, SparseMatrix)
    adjacency = graphs.dense_adjacency(out)
    assert torch.equal(adjacency[:N, :N], graphs.dense_adjacency(SKEWED))
    assert not adjacency[:, N:].any()


@pytest.mark.parametrize("method", [ga.Oversample, ga.Undersample, ga.BAT])
def test_a_sample_without_labels_passes_but_a_graph_without_is_refused(method):
    sample = ga.Edit(keep_nodes=~SKEWED.node["train_mask"]).apply(SKEWED)
    assert method().fit(SKEWED).draw(sample, np.random.default_rng(0)) is sample
    with pytest.raises(ga.GraphaugError, match="needs labelled nodes"):
        method()(sample)


def test_a_copy_is_classified_as_its_parent_is():
    loops = torch.arange(N).expand(2, N)
    edges = torch.cat([SKEWED.edges, loops], dim=1)
    graph = ga.Graph(N, edges, node=SKEWED.node, edge={"weight": torch.linspace(0.5, 2, edges.shape[1])})
    out = ga.Oversample(seed=0)(marked(graph))
    logits = network_for(graph, ga.GCN()).eval()(out).logits
    torch.testing.assert_close(logits[N:], logits[parents_of(out)])


def test_smote_blends_with_the_nearest_classmate():
    out = ga.SMOTE(k=1, seed=0)(marked(SKEWED))
    apart = torch.cdist(SKEWED.x, SKEWED.x).fill_diagonal_(torch.inf)
    apart[SKEWED.known_labels[:, None] != SKEWED.known_labels] = torch.inf
    for x, parent in zip(out.x[N:], parents_of(out), strict=True):
        assert lies_between(x, SKEWED.x[parent], SKEWED.x[apart[parent].argmin()])
    assert len(out.x[N:].unique(dim=0)) == out.num_nodes - N


def test_whole_number_features_are_not_rounded_back():
    graph = SKEWED.with_nodes(x=(SKEWED.x > 0).long(), logits=LOGITS)
    for method in (ga.SMOTE(seed=0), ga.BAT(seed=0)):
        assert method(graph).x[N:].frac().any()


@pytest.mark.parametrize("form", [dense, sparse])
def test_blending_by_hand(form):
    x = form(torch.tensor([[4.0, 0, 8], [0, 4, 4]]))
    out = blended(x, np.array([0, 1]), np.array([1, 0]), np.array([0.25, 0.5]), unmixed=np.array([3, 5]))
    assert dense(out).tolist() == [[1, 3, 5], [0, 2, 4]]


def test_undersampling_drops_labels_and_keeps_nodes():
    sample = ga.Undersample(seed=0)
    first, second = sample(SKEWED), sample(SKEWED)
    assert first.class_counts.tolist() == [2, 2, 2] and first.num_nodes == N and torch.equal(first.y, SKEWED.y)
    assert SKEWED.node["train_mask"][first.labelled].all() and not torch.equal(first.labelled, second.labelled)
    assert ga.Undersample(ratio=3)(SKEWED).class_counts.tolist() == [6, 4, 2]


@pytest.mark.parametrize(("rule", "dropped"), [("tomek", [3, 4]), ("enn", [4])])
def test_cleaning_by_hand(rule, dropped):
    x = [[0], [1], [1.9], [3], [3.2], [20], [21], [22], [50]]
    graph = ga.Graph(9, node={"x": x, "y": [0, 0, 0, 0, 1, 1, 1, 1, 2]})
    assert (~ga.CleanBorders(rule)(graph).node["train_mask"]).nonzero().flatten().tolist() == dropped


def two_stars(gap):
    """Node 0 is the only one of its class and has neighbour 1; 400 labelled nodes all have neighbour 2."""
    n = 403
    edges = [[1, *[2] * 400], [0, *range(3, n)]]
    y = torch.tensor([1, -1, -1, *[0] * 400])
    logits = torch.zeros(n, 2)
    logits[:2, 1] = gap
    return ga.Graph(n, edges, directed=True, node={"x": torch.eye(2)[y.clamp_min(0)], "y": y, "logits": logits})


@pytest.mark.parametrize("gap", [0.0, 40.0])
def test_graphens_trusts_the_source_by_the_sigmoid_of_the_divergence(gap):
    graph = two_stars(gap)
    draw = ga.GraphENS(seed=0)
    neighbours = torch.cat([draw(graph).edges[0, graph.num_edges :] for _ in range(10)])
    assert set(neighbours.tolist()) == {1, 2}
    expected = 2 / 3 if gap else 1 / 2  # a certain source is log 2 from an undecided partner
    assert (neighbours == 1).float().mean() == pytest.approx(expected, abs=0.025)


def test_graphens_masks_the_salient_features():
    graph = two_stars(0.0)
    saliency = torch.tensor([1.0, 0.0]).expand(graph.num_nodes, 2)
    made = ga.GraphENS(masked=1, seed=0)(graph.with_nodes(saliency=saliency)).x[graph.num_nodes :]
    assert not made[:, 0].any()  # the partners' own feature
    assert (made[:, 1].mean(), made[:, 1].var()) == pytest.approx((0.5, 0.05), abs=0.025)  # Beta(2, 2)


def test_graphens_draws_distinct_neighbours_and_no_more_than_the_source_has():
    out = ga.GraphENS(seed=0)(marked(SKEWED).with_nodes(logits=LOGITS))
    adjacency = graphs.dense_adjacency(out)
    assert adjacency.max() == 1 and (adjacency[N:].sum(1) <= adjacency[parents_of(out)].sum(1)).all()


@pytest.mark.parametrize("form", [dense, sparse])
def test_saliency_equals_the_dense_gradient(form):
    graph = graphs.with_words(SKEWED)
    x = dense(graph.x).requires_grad_()
    network = network_for(graph, ga.GCN()).eval()
    train = graph.node["train_mask"]
    torch.nn.functional.cross_entropy(network(graph.with_nodes(x=x)).logits[train], graph.y[train]).backward()
    saliency = Result(ga.GCN(), network, [], 0).saliency(graph.with_nodes(x=form(x.detach())))
    torch.testing.assert_close(dense(saliency), x.grad.abs() * (1 if form is dense else x.detach()))


@pytest.mark.parametrize("posterior", ["prediction", "neighbours"])
def test_bat_links_with_the_chances_of_the_dense_formula(posterior):
    shares = LOGITS.softmax(1)
    predicted = torch.where(SKEWED.node["train_mask"], SKEWED.y, shares.argmax(1))
    votes, doubt = torch.eye(3)[predicted], 1 - shares.amax(1)
    usual = torch.stack([doubt[predicted == label].mean() for label in range(3)])
    risk = (doubt - usual[predicted]).relu() * torch.tensor([1, 0.2, 0.1])[predicted]
    others = (shares if posterior == "prediction" else graphs.dense_adjacency(SKEWED).float() @ votes) * (1 - votes)
    chances = risk[:, None] * others / others.sum(1, keepdim=True).clamp_min(1e-9)

    bat, links, draws = ga.BAT(posterior, seed=0), torch.zeros(N, 3), 400
    for _ in range(draws):
        out = bat(SKEWED.with_nodes(logits=LOGITS))
        nodes, virtual = out.edges[:, SKEWED.num_edges :]
        links[nodes, virtual - N] += 1
    assert not links[chances == 0].any()
    assert (links / draws - chances).abs().max() < 0.07 < chances.max() / 2
    assert out.known_labels[N:].tolist() == [0, 1, 2]
    torch.testing.assert_close(out.x[N:], torch.stack([SKEWED.x[predicted == label].mean(0) for label in range(3)]))


def test_bat_asks_for_predictions():
    with pytest.raises(ga.GraphaugError, match="needs predictions"):
        ga.BAT()(SKEWED)


@pytest.mark.parametrize("edges", ["threshold", "soft"])
def test_graphsmote_blends_hidden_rows_and_wires_them_by_their_scores(edges):
    graph = marked(graphs.blocks(sizes=(30, 30), features=8, train=(10, 2)))
    network = ga.GraphSMOTE(edges=edges).wrap(network_for(graph, ga.GCN(hidden=8)))
    network.project.data = torch.eye(8)
    out, parents = network.grown(graph, np.random.default_rng(0)), (graph.known_labels == 1).nonzero().flatten()
    assert out.class_counts.tolist() == [10, 10]
    assert all(lies_between(row, *graph.x[parents]) for row in out.x[60:])
    before, after = graphs.dense_adjacency(graph), graphs.dense_adjacency(out).detach()
    scores = (out.x[60:] @ graph.x.T).sigmoid() * before[parents].any(0)
    torch.testing.assert_close(after[60:, :60].float(), scores if edges == "soft" else (scores >= 0.5).float())
    assert torch.equal(after[:60, :60], before)


@pytest.mark.parametrize("backbone", ["gat", "sage", "appnp", "gcnii", "gin", "mlp", "mixed-order"])
def test_graphsmote_serves_every_backbone_with_a_hidden_layer(backbone):
    run = ga.fit(SKEWED, "graphsmote", settings={"backbone": backbone, "epochs": 2, "hidden": 8})
    assert np.isfinite(run.probabilities).all()


def test_graphsmote_refuses_a_model_that_it_cannot_open():
    for options in ({"settings": {"backbone": "sgc"}}, {"model": torch.nn.Linear}):
        with pytest.raises(ga.GraphaugError, match="between two layers"):
            ga.fit(SKEWED, "graphsmote", **options)


def test_landmark_hops_equal_those_on_a_ring():
    hops = ga.ContextSMOTE().fitted(graphs.ring(50), np.random.default_rng(0)).state["hops"]
    apart = (torch.arange(50)[:, None] - hops.argmin(0)).abs()
    assert hops.tolist() == torch.minimum(apart, 50 - apart).clamp_max(6).tolist()


@pytest.mark.parametrize("best", [0.6, 1.4])
def test_the_learned_amount_finds_the_best(best):
    amount, rng = Amount(), np.random.default_rng(0)
    for _ in range(200):
        before = abs(amount.fill - best)
        amount.move(rng)
        amount.reward(np.sign(before - abs(amount.fill - best)))
    assert amount.fill == pytest.approx(best, abs=0.11)


def test_graphmixup_keeps_its_first_amount_if_no_label_can_validate():
    graph = graphs.blocks(train=1, val=0)
    run = ga.fit(graph, "graphmixup", settings={"epochs": 2, "hidden": 8})
    assert [method.fill for method in run.model.result.methods if isinstance(method, ga.ContextSMOTE)] == [1]


def test_semantic_layer_equals_the_dense_formula():
    network = network_for(SKEWED, ga.Semantic(hidden=6, relations=2)).eval()
    layer, adjacency = network.blocks[0].layer, graphs.dense_adjacency(SKEWED).float() + torch.eye(N)
    adjacency /= adjacency.sum(1).outer(adjacency.sum(1)).sqrt()
    h = SKEWED.x @ layer.linear.weight
    gates = 2 * (layer.target(h)[:, None] + layer.source(h)).sigmoid()
    expected = torch.cat([(adjacency * gates[..., k]) @ part for k, part in enumerate(h.chunk(2, 1))], dim=1)
    torch.testing.assert_close(network(SKEWED).embedding, expected.relu())


def test_m2m_moves_along_the_gradient_of_a_linear_model():
    graph = ga.Graph(3, node={"x": [[3.0, -4.0], [3.0, -4.0], [-1.0, 0.0]], "y": [0, 0, 1]})
    network = network_for(graph, ga.MLP(layers=1))
    network.blocks[0].weight.data = torch.tensor([[1.0, -1.0], [0.0, 0.0]])
    x, loss = ga.M2m(moves=10, step_size=0.1).translated(network, graph, np.array([0]), np.array([2]))
    assert x[0].tolist() == pytest.approx([-2, -4])  # ten steps, each a tenth of the length 5
    assert float(loss) == pytest.approx(np.log1p(np.exp(-4)), rel=1e-4)
