from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from graphaug.core.graph import Graph
from graphaug.core.kinds import Output
from graphaug.core.settings import param
from graphaug.errors import GraphaugError
from graphaug.kernels.matrix import Matrix, SparseMatrix, dense, take, unit_rows
from graphaug.models.direct import Direct

BLOCK = 4096  # rows of the kernel at a time
LOGIT_SPREAD = 1.5  # regression scores have no scale; this one gives plausible probabilities
FULL_CLASS = 5  # the labels that each class counts as, however many it has


class KernelRidge(Direct, name="kernel-ridge"):
    """Ridge regression on the cosines between rows of features, with every class weighted equally. It reads no edges.

    It suits a few labels on features that already hold the graph, such as those of `smooth-features`.
    """

    requires = ("labels", "features")

    penalty: float = param(0.7, "L2 regularisation, against a class's total weight of 5", 1e-6)
    sharpness: float = param(0.0, "the kernel is exp(sharpness * cosine) - 1, scaled to at most 1; 0 is linear", 0, 30)
    landmarks: int = param(384, "the most labelled nodes that the solution is written in; all labels still count", 1)

    def learn(self, graph: Graph, rng: np.random.Generator) -> Mapping[str, Tensor]:
        rows, labels = unit_rows(take(graph.x, graph.labelled)), graph.known_labels[graph.labelled]
        weights = (FULL_CLASS / graph.class_counts[labels]).double()
        # Drawn by weight, so that a rare class is among them.
        order = np.argsort(rng.exponential(size=len(labels)) / weights.cpu().numpy())
        landmarks = dense(take(rows, np.sort(order[: self.landmarks])))
        targets = torch.nn.functional.one_hot(labels, graph.num_classes).double() - 1 / graph.num_classes
        normal = self.penalty * self._kernel(landmarks, landmarks).double()
        normal.diagonal().add_(1e-5)  # landmarks repeat, and outnumber a linear kernel's dimensions
        pulled = normal.new_zeros(len(landmarks), graph.num_classes)
        for block in torch.arange(len(labels)).split(BLOCK):
            kernel = self._kernel(take(rows, block), landmarks).double()
            weighted = kernel.T * weights[block]
            normal += weighted @ kernel
            pulled += weighted @ targets[block]
        state = {"landmarks": landmarks, "coefficients": torch.linalg.solve(normal, pulled).float()}
        spread = self.with_state(state)._scores(graph.x).square().mean().sqrt().clamp_min(1e-12)
        return state | {"coefficients": state["coefficients"] * LOGIT_SPREAD / spread}

    def output(self, graph: Graph) -> Output:
        logits = self._scores(graph.x)
        return Output(logits, logits if isinstance(graph.x, SparseMatrix) else graph.x)

    def _scores(self, x: Matrix) -> Tensor:
        landmarks, coefficients = (self.state[name].to(x.device) for name in ("landmarks", "coefficients"))
        if x.shape[1] != landmarks.shape[1]:
            raise GraphaugError(f"the model takes {landmarks.shape[1]} features, not {x.shape[1]}")
        x = unit_rows(x)
        if not self.sharpness:
            return x @ (landmarks.T @ coefficients)
        blocks = torch.arange(len(x)).split(BLOCK)
        return torch.cat([self._kernel(take(x, block), landmarks) @ coefficients for block in blocks])

    def _kernel(self, rows: Matrix, landmarks: Tensor) -> Tensor:
        cosines = rows @ landmarks.T.contiguous()
        return cosines.mul_(self.sharpness).expm1_().div_(np.expm1(self.sharpness)) if self.sharpness else cosines
