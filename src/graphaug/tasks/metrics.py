"""Scores for classification, each with a 95% interval. A class with no true example is left out of every average."""

import dataclasses
from collections.abc import Callable

import numpy as np

from graphaug.errors import unknown

DEFAULT_METRIC = "macro-f1"
INTERVAL_DRAWS = 2000
Z_95 = 1.959964


@dataclasses.dataclass(frozen=True)
class Estimate:
    """A score from 0 to 1, and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} (95% interval {self.low:.3f} to {self.high:.3f})"


@dataclasses.dataclass(frozen=True)
class Counts:
    """Per class, in the last axis: correct predictions, true examples and predictions."""

    hits: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, scores: np.ndarray) -> "Counts":
        predictions = scores.argmax(1)
        groups = (labels[labels == predictions], labels, predictions)
        return cls(*(np.bincount(group, minlength=scores.shape[1]) for group in groups))

    @property
    def recall(self) -> np.ndarray:
        return self.hits / np.maximum(self.actual, 1e-300)

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.hits / np.maximum(self.actual + self.predicted, 1e-300)


COUNTED: dict[str, Callable[[Counts], np.ndarray]] = {
    "macro-f1": lambda c: c.f1.sum(-1) / (c.actual > 0).sum(-1),
    "accuracy": lambda c: c.hits.sum(-1) / c.actual.sum(-1),
    "balanced-accuracy": lambda c: c.recall.sum(-1) / (c.actual > 0).sum(-1),
    "weighted-f1": lambda c: (c.f1 * c.actual).sum(-1) / c.actual.sum(-1),
}


def _curve(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true and false positives at each distinct threshold, from none to all."""
    order = np.argsort(-scores)
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
    true = positive[order].cumsum()[ends]
    return np.append(0, true), np.append(0, ends + 1 - true)


def _roc_auc(positive: np.ndarray, scores: np.ndarray) -> float:
    true, false = _curve(positive, scores)
    return float(np.trapezoid(true, false) / (true[-1] * false[-1])) if false[-1] else 0.5


def _average_precision(positive: np.ndarray, scores: np.ndarray) -> float:
    true, false = _curve(positive, scores)
    return float((np.diff(true) * true[1:] / (true + false)[1:]).sum() / true[-1])


RANKED = {"roc-auc": _roc_auc, "average-precision": _average_precision}
METRICS = (*COUNTED, *RANKED)


def metric_name(name: str) -> str:
    spelled = name.lower().replace("_", "-")
    if spelled not in METRICS:
        raise unknown("metric", name, METRICS)
    return spelled


def score(metric: str, labels: np.ndarray, probabilities: np.ndarray) -> float:
    if metric in COUNTED:
        return float(COUNTED[metric](Counts.of(labels, probabilities)))
    classes = _ranked_classes(labels, probabilities.shape[1])
    return float(np.mean([RANKED[metric](labels == label, probabilities[:, label]) for label in classes]))


def estimate(metric: str, labels: np.ndarray, probabilities: np.ndarray) -> Estimate:
    """The score, with the uncertainty that comes from having only these held-out labels."""
    value = score(metric, labels, probabilities)
    if metric in COUNTED:
        low, high = np.quantile(COUNTED[metric](_plausible_counts(labels, probabilities)), [0.025, 0.975])
    else:
        sizes = np.bincount(labels)[_ranked_classes(labels, probabilities.shape[1])]
        low, high = wilson(value, len(sizes) ** 2 / (1 / sizes).sum())
    return Estimate(value, float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))


def _ranked_classes(labels: np.ndarray, num_classes: int) -> np.ndarray:
    """Of two classes the rarer is the positive one; more are averaged one against the rest."""
    present, sizes = np.unique(labels, return_counts=True)
    return present if num_classes > 2 else present[::-1][[sizes[::-1].argmin()]]


def _plausible_counts(labels: np.ndarray, probabilities: np.ndarray) -> Counts:
    """Draws from the posterior of the confusion matrix: a Bayesian bootstrap.

    Each class gets a fraction of an imagined hit and miss, so that a few flawless labels do not give a point interval.
    """
    num_classes, present = probabilities.shape[1], np.unique(labels)
    cells, sizes = np.unique(labels * num_classes + probabilities.argmax(1), return_counts=True)
    true, said = np.divmod(cells, num_classes)
    true = np.concatenate([true, present, present])
    said = np.concatenate([said, present, np.roll(present, 1)])
    imagined = np.full(2 * len(present), 0.5 / np.sqrt(len(present)))
    weights = np.random.default_rng(0).gamma(np.concatenate([sizes, imagined]), size=(INTERVAL_DRAWS, len(true)))

    def by_class(classes: np.ndarray, mass: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(classes, row, num_classes) for row in mass])

    return Counts(by_class(true, weights * (true == said)), by_class(true, weights), by_class(said, weights))


def wilson(share: float, count: float) -> tuple[float, float]:
    """A ranking score varies no more than a share among its positives, so Wilson's interval for one is safe."""
    pull = Z_95**2 / count
    half = Z_95 * np.sqrt(max(share * (1 - share), 0) / count + pull / (4 * count))
    return (share + pull / 2 - half) / (1 + pull), (share + pull / 2 + half) / (1 + pull)
