"""Labels of one class alone: the known cases, among unlabelled nodes that hide more of them.

Models learn to tell the known cases from samples of the unlabelled nodes. That ranks the nodes rightly if the known
cases resemble the hidden ones, and `calibrated` turns it into probabilities.
"""

import numpy as np
import torch

from graphaug.core.graph import Graph
from graphaug.errors import GraphaugError
from graphaug.tasks.splits import Split

BAGS = 3  # a hidden case that one model takes for a negative is outvoted by the others
SAMPLED_PER_CASE, FEWEST_SAMPLED = 10, 200
LARGEST_BAG = 0.15  # of the unlabelled nodes
NOTE = (
    "only {name!r} is labelled, so samples of the unlabelled nodes stand in for {other!r}. The estimate is the ROC-AUC "
    "of known cases against unlabelled nodes; the hidden cases among those make it lean low"
)


def with_stand_ins(graph: Graph, given: Split, seed: int) -> tuple[Graph, list[Split]]:
    """The graph with a second class for disjoint samples of its unlabelled nodes, and a split for each sample."""
    labels, name = graph.y.cpu().numpy(), graph.meta["classes"][int(graph.y.max())]
    unlabelled = np.random.default_rng([seed, 3]).permutation(np.flatnonzero(labels < 0))
    size = int(min(max(SAMPLED_PER_CASE * len(given.train), FEWEST_SAMPLED), LARGEST_BAG * len(unlabelled)))
    if size < 2:
        raise GraphaugError(f"every label is {name!r}, and too few nodes are unlabelled to stand in for the others")
    *bags, val, test = (np.sort(part) for part in np.split(unlabelled[: (BAGS + 2) * size], BAGS + 2))
    val, test = (np.union1d(own, more) if len(own) else own for own, more in ((given.val, val), (given.test, test)))
    y = np.full(len(labels), -1)
    y[np.concatenate([*bags, val, test])] = 0
    y[labels >= 0] = 1
    other = f"not {name}"
    notes = [*graph.meta.get("notes", ()), NOTE.format(name=name, other=other)]
    graph = graph.with_nodes(y=torch.from_numpy(y)).with_meta(classes=[other, name], notes=notes)
    return graph, [Split(np.union1d(given.train, bag), val, test) for bag in bags]


def hidden_share(known: np.ndarray, unlabelled: np.ndarray) -> float:
    """The share of cases among the unlabelled nodes, from the scores of both (the best-bin estimate).

    Above a high enough threshold nearly every node is a case, so the share of the unlabelled that pass it, over the
    share of the known cases that do, is the answer. Where no threshold is that pure, it leans high.
    """
    thresholds = np.sort(known)
    recalls = 1 - np.searchsorted(thresholds, thresholds) / len(known)
    passing = (len(unlabelled) - np.searchsorted(np.sort(unlabelled), thresholds) + 0.5) / (len(unlabelled) + 1)
    doubt = np.sqrt((1 - recalls + 1 / len(known)) / (recalls * len(known)) + 1 / (passing * len(unlabelled)))
    return float(min((passing / recalls)[np.argmin(np.log(passing / recalls) + 3 * doubt)], 0.9))


def calibrated(known: np.ndarray, unlabelled: np.ndarray, share: float) -> tuple[float, float]:
    """The slope and offset of the logistic curve that gives `share` on the unlabelled and best explains the known."""
    from scipy.special import log_expit

    curves = ((slope, offset_for(slope * unlabelled, share)) for slope in np.geomspace(0.5, 4, 13).tolist())
    return max(curves, key=lambda curve: log_expit(curve[0] * known + curve[1]).sum())


def offset_for(log_odds: np.ndarray, share: float) -> float:
    """What to add to the log odds, for their probabilities to average `share`."""
    from scipy.optimize import brentq
    from scipy.special import expit

    reach = float(np.abs(log_odds).max()) + 30
    return brentq(lambda offset: expit(log_odds + offset).mean() - share, -reach, reach)
