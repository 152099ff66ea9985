"""Backbones that are solved in one go, with no gradient steps."""

from typing import ClassVar

from torch import Tensor

from graphaug.core.graph import Graph
from graphaug.core.kinds import Network, Output, Shape
from graphaug.kernels.matrix import take
from graphaug.models.backbone import Predictor


class Direct(Predictor):
    """Write `learn`, whose tensors are saved with the model, and `output`, which finds them in `self.state`."""

    requires: ClassVar[tuple[str, ...]] = ("labels",)

    def output(self, graph: Graph) -> Output:
        """A row for every node of any graph. Its labels may be gone, so keep those that are needed in `state`."""
        raise NotImplementedError

    def build(self, shape: Shape) -> Network:
        return _Solved(shape, self)


class _Solved(Network):
    def __init__(self, shape: Shape, backbone: Direct) -> None:
        super().__init__(shape)
        self.backbone = backbone

    def forward(self, graph: Graph, nodes: Tensor | None = None) -> Output:
        whole = self.backbone.output(graph)
        return whole if nodes is None else Output(take(whole.logits, nodes), take(whole.embedding, nodes))
