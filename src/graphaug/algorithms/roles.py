"""Measures of the part that a node plays, which do not depend on where in the graph it lies."""

import numpy as np
import torch
from torch import Tensor

from graphaug.algorithms.cycles import cycle_counts
from graphaug.algorithms.neighbour_mean import neighbour_mean
from graphaug.algorithms.pagerank import pagerank
from graphaug.algorithms.simple import undirected
from graphaug.core.graph import Graph


def roles(graph: Graph) -> tuple[Tensor, Tensor]:
    """Two sets of columns for a graph on the CPU: how prominent each node is, and what its surroundings are like.

    The first holds logarithms of the walks of one, two and three steps, the triangles and PageRank; then of the
    out-degree if edges are directed. The second holds the clustering coefficient; the highest, lowest and spread of
    the neighbours' log degrees; and the means of log degree, clustering and PageRank at one and at two hops.
    """
    return graph.topology.memo.get("roles", lambda: _roles(graph), graph.weight)


def _roles(graph: Graph) -> tuple[Tensor, Tensor]:
    plain = undirected(graph)
    degree = torch.from_numpy(plain.degrees()).float()[:, None]
    triangles = torch.from_numpy(cycle_counts(plain, 3)).float()
    size, rank = degree.log1p(), (pagerank(graph)[:, None].float() * graph.num_nodes).log()
    two_steps = degree * neighbour_mean(plain, degree, loops=False)
    three_steps = degree * neighbour_mean(plain, two_steps, loops=False)
    prominence = [size, two_steps.log1p(), three_steps.log1p(), triangles.log1p(), rank]
    if graph.directed:
        prominence.append(torch.from_numpy(graph.degrees(outgoing=True)).float().log1p()[:, None])

    own = torch.cat([size, 2 * triangles / (degree * (degree - 1)).clamp_min(1), rank], dim=1)
    near = neighbour_mean(plain, own, loops=False)
    spread = (neighbour_mean(plain, size**2, loops=False) - near[:, :1] ** 2).clamp_min(0).sqrt()
    arcs = plain.topology.arcs().pattern
    rows, others = (torch.from_numpy(part.astype(np.int64))[:, None] for part in (arcs.rows, arcs.indices))
    extremes = [
        torch.zeros_like(size).scatter_reduce(0, rows, size.gather(0, others), extreme, include_self=False)
        for extreme in ("amax", "amin")
    ]
    surroundings = [own[:, 1:2], *extremes, spread, near, neighbour_mean(plain, near, loops=False)]
    return torch.cat(prominence, dim=1), torch.cat(surroundings, dim=1)
