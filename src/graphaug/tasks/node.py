"""Node classification. The task keeps the held-out labels, and hands out graphs that lack them."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from graphaug.core.edit import Edit
from graphaug.core.graph import UNLABELLED, Graph
from graphaug.errors import GraphaugError
from graphaug.tasks import metrics
from graphaug.tasks.splits import Split

# The rest of a graph's `meta` may hold the user's table, with every label in it.
META_FOR_METHODS = ("classes", "scaled_columns", "num_graphs")


def with_class_labels(graph: Graph) -> Graph:
    """The graph with `y` checked to be one class number per node, and with class names."""
    y = graph.y
    if not isinstance(y, Tensor):
        raise GraphaugError("the graph has no labels; name the target column, or give `y` as class numbers")
    if y.is_floating_point():
        y = y.nan_to_num(UNLABELLED)
    if y.numel() != graph.num_nodes or (y.is_floating_point() and (y != y.round()).any()):
        raise GraphaugError("`y` must hold one class number per node, with -1 for no label")
    y = y.reshape(-1).long().clamp_min(UNLABELLED)
    if not (y >= 0).any():
        raise GraphaugError("no node has a label; at least two classes need one each")
    highest = int(y.max())
    if highest >= len(graph.meta.get("classes", range(max(graph.num_nodes, 1000)))):
        raise GraphaugError(f"`y` holds {highest}; classes must be numbered from 0")
    return graph.with_nodes(y=y).with_meta(classes=list(graph.meta.get("classes", range(highest + 1))))


def for_methods(graph: Graph) -> Graph:
    """The graph without labels or anything that could give them away."""
    meta = {name: graph.meta[name] for name in META_FOR_METHODS if name in graph.meta}
    meta["given_columns"] = graph.num_features  # any after these were generated
    return graph.as_origin().replace(meta=meta).with_nodes(y=None, train_mask=None, val_mask=None, test_mask=None)


class NodeTask:
    """Transductive training sees every node; inductive training sees no validation or test node."""

    name = "node"

    def __init__(self, graph: Graph, split: Split, metric: str, inductive: bool = False) -> None:
        self.metric = metric
        self.validation = torch.from_numpy(split.val)
        self._labels = graph.y[split.val]
        masked = split.onto(graph)
        masks = {name: masked.node[name] for name in ("train_mask", "val_mask", "test_mask")}
        self.evaluation = self.training = for_methods(graph).with_nodes(y=masked.known_labels, **masks)
        if inductive:
            whole = self.training.with_nodes(position_in_whole=torch.arange(graph.num_nodes))
            self.training = Edit(keep_nodes=~(masks["val_mask"] | masks["test_mask"])).apply(whole).as_origin()

    def batches(self, graph: Graph, rng: np.random.Generator) -> Iterator[Graph]:
        """The graphs of one epoch, each with its targets in `y`."""
        yield graph

    def score(self, logits: Tensor, metric: str | None = None) -> float:
        """The validation score of logits for the `validation` nodes."""
        if not len(self.validation):
            raise GraphaugError(
                'there are no validation labels; a method that scores must declare needs = ("validation",)'
            )
        metric = metric or self.metric
        scores = logits if metric in metrics.COUNTED else logits.double().softmax(1)
        return metrics.score(metric, self._labels.cpu().numpy(), scores.detach().cpu().numpy())

    def loss(self, logits: Tensor) -> float:
        return float(torch.nn.functional.cross_entropy(logits, self._labels))
