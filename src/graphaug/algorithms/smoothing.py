"""Measures of over-smoothing. None forms an n x n matrix; on a large graph those over pairs sample their rows.

All but the Dirichlet energy are from `PAPER`. Hops count towards a node, the way that messages travel.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from graphaug.algorithms.traversal import breadth_first
from graphaug.core.graph import Graph
from graphaug.core.pyg import as_graph
from graphaug.errors import GraphaugError
from graphaug.kernels.matrix import Matrix, SparseMatrix, dense, stored, take, unit_rows, with_stored

PAPER = (
    "Measuring and Relieving the Over-smoothing Problem for Graph Neural Networks from the Topological View "
    "(arXiv 1909.03211)"
)
NEAR, FAR = 3, 8
LEAST_REMOTE_SHARE = 0.05
SEARCH_WORK = 2e8  # nodes and edges visited by all searches together, a few seconds of one core
FEWEST_SOURCES = 256
BLOCK_CELLS = 2**22


def mad(embeddings: Any) -> float:
    """The mean cosine distance between different nodes' embeddings: 0 if all point one way, and at most 2.

    Equal rows count, at distance 0, where the authors' code skips them. A row of zeros is at distance 1 from any other.
    """
    unit = unit_rows(_checked(embeddings).to(torch.float64), 2)
    if (count := len(unit)) < 2:
        return math.nan
    if isinstance(unit, SparseMatrix):
        total, own = unit.transposed_times(unit.values.new_ones(count, 1)), unit.values.square().sum()
    else:
        total, own = unit.sum(0), unit.square().sum()
    return max(1 - float(total.square().sum() - own) / (count * (count - 1)), 0)


def mad_gap(data: Any, embeddings: Any, *, near: int | None = None, far: int | None = None, seed: int = 0) -> float:
    """The MAD of pairs at least `far` hops apart, less that of pairs within `near`. Around 0 means over-smoothed.

    Pairs with no path are remote. The limits default to `hop_limits`. The result is NaN if either kind has no pair.
    """
    return mad_gaps(as_graph(data), [embeddings], near, far, seed)[0]


def mad_gaps(graph: Graph, layers: Iterable[Any], near: int | None, far: int | None, seed: int) -> list[float]:
    """`mad_gap` of several embeddings. They share the searches, which are most of the work."""
    units, rng = [unit_rows(_checked(h, graph).to(torch.float32), 2) for h in layers], np.random.default_rng(seed)
    near, far = hop_limits(graph, near, far)
    sources, step = search_sources(graph, np.arange(graph.num_nodes), rng), BLOCK_CELLS // max(graph.num_nodes, 1) or 1
    totals, counts = np.zeros((len(units), 2)), np.zeros(2)  # of near pairs, then of remote ones
    for start in range(0, len(sources), step):
        block = sources[start : start + step]
        is_near, is_remote = np.zeros((len(block), graph.num_nodes), bool), np.ones((len(block), graph.num_nodes), bool)
        for row, source in enumerate(block):
            ball, num_near = surroundings(graph, source, near, far)
            is_near[row, ball[1 : 1 + num_near]], is_remote[row, ball] = True, False
        for kind, members in enumerate((is_near, is_remote)):
            sizes = np.count_nonzero(members, axis=1)
            counts[kind] += np.count_nonzero(sizes)
            weights = torch.from_numpy(members / sizes.clip(1).astype(np.float32)[:, None])
            for total, unit in zip(totals, units, strict=True):
                means = unit.transposed_times(weights.T).T if isinstance(unit, SparseMatrix) else weights @ unit
                total[kind] += float((means * dense(take(unit, block))).sum())
    return [float(close - remote) for close, remote in totals / counts] if counts.all() else [math.nan] * len(units)


def information_to_noise(data: Any, hops: int = 2, *, labels: Any = None, seed: int = 0) -> float:
    """The share of labelled pairs within `hops` that have the same class, or NaN if there is no such pair.

    It reads the training labels, unless `labels` gives a class number for each node, with -1 for none.
    """
    graph = as_graph(data)
    classes = (graph.known_labels if labels is None else torch.as_tensor(labels)).cpu().numpy()
    if classes.shape != (graph.num_nodes,) or hops < 1:
        raise GraphaugError(
            f"information_to_noise needs at least 1 hop, and one label for each of {graph.num_nodes} nodes"
        )
    same = total = 0
    for source in search_sources(graph, np.flatnonzero(classes >= 0), np.random.default_rng(seed)):
        found = classes[breadth_first(graph, source, hops, outgoing=False)[0][1:]]
        same += int(np.count_nonzero(found == classes[source]))
        total += int(np.count_nonzero(found >= 0))
    return same / total if total else math.nan


def dirichlet_energy(data: Any, embeddings: Any, *, relative: bool = False) -> float:
    """trace(H' (I - S) H) for GCN's adjacency S, which repeated propagation drives to 0.

    Directions and given loops are ignored. `relative` divides by the squared norm of H, and then lies from 0 to 2.
    """
    graph = as_graph(data)
    h, edges = _checked(embeddings, graph), graph.edges
    weights = (torch.ones(graph.num_edges) if graph.weight is None else graph.weight.detach().cpu()).double()
    weights = weights * (edges[0] != edges[1])
    scale = weights.new_ones(graph.num_nodes).index_add_(0, edges.flatten(), weights.repeat(2)).rsqrt()
    energy, step = 0.0, max(1, BLOCK_CELLS // 4 // max(h.shape[1], 1))
    for pairs, weight in zip(edges.split(step, dim=1), weights.split(step), strict=True):
        start, end = (dense(take(h, ends)) * scale[ends, None] for ends in pairs)
        energy += float((start - end).square_().sum(1) @ weight)
    size = float(stored(h).double().square().sum()) if relative else 1
    return energy / size if size else 0.0


def hop_limits(graph: Graph, near: int | None = None, far: int | None = None) -> tuple[int, int]:
    """The paper's 3 and 8 hops for those not given; less in a graph so compact that under 5% of pairs are remote."""
    if far is None:
        sources = np.unique(np.linspace(0, graph.num_nodes - 1, min(graph.num_nodes, 32)).astype(np.int64))
        within = np.zeros(FAR)
        for source in sources:
            within += np.bincount(breadth_first(graph, source, FAR - 1, outgoing=False)[1], minlength=FAR).cumsum()
        enough = within <= (1 - LEAST_REMOTE_SHARE) * len(sources) * graph.num_nodes
        far = max(int(enough.sum()), (near or 1) + 1)
    near = min(NEAR, max(far // 2, 1)) if near is None else near
    if not 0 < near < far:
        raise GraphaugError(f"near must be at least 1 hop and less than far, not {near} and {far}")
    return near, far


def surroundings(graph: Graph, source: int, near: int, far: int) -> tuple[np.ndarray, int]:
    """The nodes that are not remote, nearest first from `source` itself, and how many others are near."""
    ball, depths = breadth_first(graph, source, far - 1, outgoing=False)
    return ball, int(np.searchsorted(depths, near, "right")) - 1


def search_sources(graph: Graph, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As many of `nodes`, in random order, as can each afford a search of the whole graph."""
    affordable = int(SEARCH_WORK / max(graph.num_nodes + 2 * graph.num_edges, 1))
    return rng.permutation(nodes)[: max(affordable, FEWEST_SOURCES)]


def _checked(embeddings: Any, graph: Graph | None = None) -> Matrix:
    rows = embeddings if isinstance(embeddings, SparseMatrix) else torch.as_tensor(embeddings)
    if len(rows.shape) != 2 or (graph is not None and len(rows) != graph.num_nodes):
        raise GraphaugError(f"embeddings must be a matrix with one row for each node, not of shape {list(rows.shape)}")
    values = stored(rows).detach().cpu()
    if not values.isfinite().all():
        raise GraphaugError("the embeddings hold missing or infinite values")
    return with_stored(rows, values)
