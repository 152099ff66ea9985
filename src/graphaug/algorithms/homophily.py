"""Whether linked nodes are alike, by their labels or by their features."""

import dataclasses

import numpy as np
import torch

from graphaug.algorithms.similarity import edge_cosines
from graphaug.core.graph import Graph

SAMPLED_EDGES = 20_000


@dataclasses.dataclass(frozen=True)
class Homophily:
    pairs: int  # edges between two labelled nodes
    share: float  # of those that join one class
    chance: float  # what random wiring would give

    @property
    def adjusted(self) -> float:
        """1 if every edge joins one class, and 0 at chance."""
        return (self.share - self.chance) / max(1 - self.chance, 1e-12)


def label_homophily(graph: Graph) -> Homophily:
    start, end = graph.known_labels.cpu()[graph.edges[:, graph.edges[0] != graph.edges[1]]]
    both = (start >= 0) & (end >= 0)
    start, end, pairs = start[both], end[both], int(both.sum())
    chance = float((torch.cat([start, end]).bincount().double() / max(2 * pairs, 1)).square().sum())
    return Homophily(pairs, int((start == end).sum()) / max(pairs, 1), chance)


def feature_homophily(graph: Graph) -> float:
    """How much of the way from a random pair's cosine to 1 the ends of an edge go. It needs finite features."""
    rng, edges = np.random.default_rng(0), graph.edges.numpy()
    edges = edges[:, edges[0] != edges[1]]
    if not edges.shape[1]:
        return 0.0
    start, end = edges[:, rng.integers(edges.shape[1], size=SAMPLED_EDGES)]
    # Either end may pair with either: in a file that is sorted by class, starts and ends are of different classes.
    first, second = rng.permutation(np.append(start, end)).reshape(2, -1)
    linked, random = edge_cosines(graph.x, np.append(start, first), np.append(end, second)).reshape(2, -1)
    return float((linked.mean() - random.mean()) / max(1 - random.mean(), 1e-6))
