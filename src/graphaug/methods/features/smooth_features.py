from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from graphaug.algorithms.pagerank import diffused, transition
from graphaug.algorithms.simple import undirected
from graphaug.core.edit import Edit
from graphaug.core.graph import Graph
from graphaug.core.kinds import Transform
from graphaug.core.settings import param
from graphaug.errors import GraphaugError
from graphaug.kernels.matrix import Matrix, SparseMatrix, unit_rows
from graphaug.methods.features.generator import as_columns
from graphaug.methods.features.prepare_features import without_gaps

ITERATIONS = 2  # of the subspace; the directions need not be exact
SEARCHED = 3  # times the width: the main directions among which `agreement` looks


class SmoothFeatures(Transform, name="smooth-features"):
    """Replace the features by a few dense columns that are smoothed over the graph, with no use of labels.

    It projects the features on their most useful directions, spreads them by personalised PageRank, and gives each row
    unit length. A simple classifier then learns from a handful of labels, if linked nodes tend to share a class.
    Rare columns of sparse features count for more. Edges count in both directions. Put `prepare-features` first.
    """

    requires = ("features",)
    default_when, default_on = "once", "both"
    spares_protected = False
    reusable = True
    example: ClassVar[Mapping[str, Any]] = {"width": 4}

    width: int = param(64, "the most columns", 1, 1024)
    basis: Literal["variance", "agreement"] = param(
        "variance", "keep the directions that vary most after smoothing, or those on which neighbours agree most"
    )
    steps: int = param(10, "propagation steps; 0 only projects", 0, 1000)
    teleport: float = param(0.1, "the share of a node's own features that returns at each step", 0, 1)
    emphasis: float = param(0.0, "scale each column by its variance to this power, so that the main ones lead", 0, 2)

    def learn(self, graph: Graph, rng: np.random.Generator) -> Mapping[str, Tensor]:
        x = _columns(graph)
        state = {"rarity": _rarity(x)}
        x = _weighted(x, state["rarity"])
        if self.basis == "agreement":
            state["projection"] = _agreed_directions(graph, x, self.width)
        else:

            def smoothed_twice(h: Tensor) -> Tensor:
                return self._smoothed(graph, _centred(unit_rows(self._smoothed(graph, h))))

            state["projection"] = _main_directions(x, self.width + self.width // 4, smoothed_twice)
        h = x @ state["projection"]
        for stage in ("projected", "unit", "smoothed"):
            state[stage] = h.mean(0)
            h = self._advanced(graph, h - state[stage], stage)
        variances, directions = _eigenpairs(h.T @ h, self.width)
        return state | {"rotation": directions * (variances / variances[0].clamp_min(1e-20)) ** self.emphasis}

    def edit(self, graph: Graph, rng: np.random.Generator) -> Edit:
        x = _columns(graph)
        state = {name: value.to(x.device) for name, value in self.state.items()}
        if x.shape[1] != len(state["projection"]):
            raise GraphaugError(f"the graph has {x.shape[1]} features, but {len(state['projection'])} were fitted")
        h = _weighted(x, state["rarity"]) @ state["projection"]
        for stage in ("projected", "unit", "smoothed"):
            h = self._advanced(graph, h - state[stage], stage)
        return Edit(node={"x": unit_rows(h @ state["rotation"])})

    def _advanced(self, graph: Graph, h: Tensor, stage: str) -> Any:
        """The step after each centring. Unit rows keep hubs and long documents from drowning the rest."""
        if stage == "smoothed":
            return h
        return unit_rows(h if stage == "projected" else self._smoothed(graph, h))

    def _smoothed(self, graph: Graph, h: Tensor) -> Tensor:
        return diffused(transition(undirected(graph), "symmetric", loops=True).to(h), h, self.teleport, self.steps)


def _columns(graph: Graph) -> Matrix:
    return without_gaps(as_columns(graph.x).to(torch.float32))


def _rarity(x: Matrix) -> Tensor:
    if isinstance(x, Tensor):
        return x.new_ones(x.shape[1])
    holders = torch.bincount(x.pattern.coordinates(x.device)[1], minlength=x.shape[1])
    rarity = (((1 + len(x)) / (1 + holders)).log() + 0.5).sqrt()
    # A table's standardised numbers would drown a bag of words, so none may weigh more than the heaviest word.
    sizes = x.with_values(x.values.square()).transposed_times(rarity.new_ones(len(x), 1))[:, 0].sqrt() * rarity
    heaviest = (sizes * (holders <= len(x) / 2)).max()
    return rarity * (heaviest / sizes).clamp_max(1).nan_to_num(1) if heaviest > 0 else rarity


def _weighted(x: Matrix, rarity: Tensor) -> Matrix:
    return unit_rows(x.scale_columns(rarity)) if isinstance(x, SparseMatrix) else x * rarity


def _centred(h: Any) -> Tensor:
    return h - h.mean(0)


def _main_directions(x: Matrix, count: int, kernel: Callable[[Tensor], Tensor] = lambda h: h) -> Tensor:
    """Subspace iteration on `x.T @ kernel(x)`, centred. A fixed start gives one graph one basis."""
    if x.shape[1] <= count:
        return torch.eye(x.shape[1], device=x.device)
    directions = torch.from_numpy(np.random.default_rng(0).standard_normal((x.shape[1], count), np.float32))
    directions = directions.to(x.device)
    for _ in range(ITERATIONS):
        rows = _centred(kernel(_centred(x @ directions)))
        pulled = x.transposed_times(rows) if isinstance(x, SparseMatrix) else x.T @ rows
        directions = torch.linalg.qr(pulled).Q.contiguous()
    return directions


def _agreed_directions(graph: Graph, x: Matrix, width: int) -> Tensor:
    """The directions with the highest covariance between a node and its neighbours, after a partial whitening."""
    main = _main_directions(x, SEARCHED * width)
    h = _centred(x @ main)
    variances, rotation = _eigenpairs(h.T @ h, h.shape[1])
    whitening = rotation * (variances + variances.mean()).clamp_min(1e-20).rsqrt()
    shared = whitening.T @ (h.T @ (transition(undirected(graph), "row").to(h) @ h)) @ whitening
    agreements, directions = _eigenpairs(shared + shared.T, width)
    # Where neighbours agree on nothing, the small constant leaves the whitened features.
    return (main @ (whitening @ (directions * (agreements + 1e-4)))).contiguous()


def _eigenpairs(matrix: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The largest eigenvalues, none below zero, and their vectors."""
    values, vectors = torch.linalg.eigh(matrix.double())
    return values.flip(0)[:count].clamp_min(0).float(), vectors.flip(1)[:, :count].float()
