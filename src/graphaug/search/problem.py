"""What a fit is asked to do, checked once."""

import dataclasses
import functools

import numpy as np
import torch

from graphaug.core.graph import Graph
from graphaug.tasks.goal import Goal
from graphaug.tasks.node import NodeTask
from graphaug.tasks.splits import Split, folds, has_added_labels

FOLDS = 5
PROBE_CELLS, SMALLEST_PROBE, LARGEST_PROBE = 40_000, 1000, 10_000


@dataclasses.dataclass(frozen=True)
class Problem:
    graph: Graph  # on the CPU, with every label
    goal: Goal
    finals: list[Split]  # one final model of each recipe is trained on each; several only for positive-only labels
    inductive: bool
    seed: int
    device: torch.device
    is_positive_only: bool = False

    @property
    def given(self) -> Split:
        return self.finals[0]

    @property
    def judged_by(self) -> Goal:
        """The goal, as far as the labels can measure it. With no known negative, that is a ranking."""
        return Goal("roc-auc", positive=1) if self.is_positive_only else self.goal

    @property
    def labels(self) -> np.ndarray:
        return self.graph.y.numpy()

    def counts(self, nodes: np.ndarray) -> np.ndarray:
        return np.bincount(self.labels[nodes], minlength=self.graph.num_classes)

    @functools.cached_property
    def unknown(self) -> np.ndarray:
        """The nodes that the predictions are for, as far as a fit may look at them."""
        known = np.zeros(self.graph.num_nodes, bool)
        known[np.concatenate([self.given.train, self.given.val, self.given.test[: None if self.inductive else 0]])] = 1
        return np.flatnonzero(~known)

    @property
    def ranked(self) -> np.ndarray:
        """The nodes that a top k is taken from: those, and the unlabelled ones that stand in for negatives."""
        if not self.is_positive_only:
            return self.unknown
        return np.union1d(self.unknown, np.flatnonzero(self.labels == 0))

    @functools.cached_property
    def probe(self) -> np.ndarray:
        """A sample of the unknown nodes. The predictions on it show the class shares, and set the decision."""
        size = np.clip(PROBE_CELLS // self.graph.num_classes, SMALLEST_PROBE, LARGEST_PROBE)
        # With no node to predict and none to hold out, only the training nodes are left to show anything.
        nodes = self.unknown if len(self.unknown) or len(self.given.val) or self.held_out_folds else self.given.train
        return np.sort(np.random.default_rng([self.seed, 4]).permutation(nodes)[:size])

    @functools.cached_property
    def held_out_folds(self) -> list[np.ndarray]:
        """Of the training nodes. With validation labels there are none: the final models are judged on those."""
        if len(self.given.val) or has_added_labels(self.graph):
            return []
        return folds(self.labels, self.given.train, FOLDS, np.random.default_rng([self.seed, 2]))

    @functools.cached_property
    def placed(self) -> Graph:
        return self.graph.to(self.device)

    def task(self, split: Split) -> NodeTask:
        return NodeTask(self.placed, split, self.goal.epoch_metric, self.inductive)
