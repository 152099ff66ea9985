"""Ridge regressions on features that are propagated over the graph, without ever forming those features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from graphaug.kernels.matrix import Matrix, SparseMatrix

PROBES = 16


def propagated(x: Matrix, hops: Sequence[SparseMatrix], weights: Tensor) -> Tensor:
    """`x @ weights`, multiplied by each of `hops` in turn."""
    out = x @ weights
    for hop in hops:
        out = hop @ out
    return out


def row_variance(x: Matrix, hops: Sequence[SparseMatrix], rng: np.random.Generator) -> float:
    """An estimate of the mean squared distance of the propagated rows from their mean: the unit for a penalty."""
    out = propagated(x, hops, torch.from_numpy(rng.standard_normal((x.shape[1], PROBES), np.float32)))
    return float(out.var(0, correction=0).mean())


def ridge(
    x: Matrix, hops: Sequence[SparseMatrix], targets: Tensor, used: Tensor, penalty: float, steps: int = 12
) -> tuple[Tensor, Tensor]:
    """One regression for each column of `targets`, on the rows that are `used` in that column, by conjugate gradients.

    Returns the weights, and the mean prediction on the used rows. Less that mean, it predicts the centred target.
    """
    used = used.to(targets.dtype)
    share = used / used.sum(0).clamp_min(1)

    def pulled_back(rows: Tensor) -> Tensor:
        rows = (rows - (rows * share).sum(0)).mul_(used)
        for hop in reversed(hops):
            rows = hop.transposed_times(rows)
        return x.transposed_times(rows) if isinstance(x, SparseMatrix) else x.T @ rows

    residual = direction = pulled_back(targets)
    weights, size = torch.zeros_like(residual), residual.square().sum(0)
    for _ in range(steps):
        image = pulled_back(propagated(x, hops, direction)) + penalty * direction
        length = size / (direction * image).sum(0).clamp_min(1e-20)
        weights, residual = weights + length * direction, residual - length * image
        before, size = size, residual.square().sum(0)
        direction = residual + size / before.clamp_min(1e-20) * direction
    return weights, (propagated(x, hops, weights) * share).sum(0)
