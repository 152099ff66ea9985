"""What a report is made from, beside the summary."""

import dataclasses

import numpy as np

from graphaug.core.graph import Graph


@dataclasses.dataclass(frozen=True)
class Evidence:
    graph: Graph  # on the CPU, as the user gave it: `y` with every label, and meta["classes"]
    probabilities: np.ndarray  # [nodes, classes], the final model's
    choices: np.ndarray  # [nodes], the predicted class; not always the argmax, as decisions are tuned to the metric
    embedding: np.ndarray  # [nodes, width], of the final model
    held_out: np.ndarray  # positions of labelled nodes that were scored by a model that had not seen them; may be empty
    held_out_probabilities: np.ndarray
    held_out_choices: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        """Every label, test labels too, with -1 for none."""
        return self.graph.y.numpy()

    @property
    def classes(self) -> list:
        return self.graph.meta["classes"]

    def ids(self, nodes: np.ndarray) -> list:
        """The user's names for these positions."""
        ids = self.graph.node.get("id")
        return (nodes if ids is None else ids[nodes]).tolist()
