import warnings

import numpy as np
import torch
from torch import Tensor

from graphaug.core.settings import param
from graphaug.models.tabular import Tabular

UNSEEN_LOGIT = -30.0  # for a class that has no label
OUTLIER = 6.0  # standard deviations


class Logistic(Tabular, name="logistic"):
    """Logistic regression on a standardised table of each node's features, role and neighbours' features and labels."""

    penalty: float = param(50.0, "L2 regularisation, against the sum of the labels' losses", 1e-6)
    balanced: bool = param(False, "give each class the same weight in all")

    def solve(self, table: np.ndarray, labels: np.ndarray, classes: int, rng: np.random.Generator) -> dict[str, Tensor]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        spread, mean = torch.std_mean(torch.from_numpy(table), 0, correction=0)
        scale = {"mean": mean, "spread": spread.where(spread > 1e-5, torch.inf)}
        model = LogisticRegression(C=1 / self.penalty, class_weight="balanced" if self.balanced else None)
        weights, bias, seen = torch.zeros(classes, len(mean)), torch.full((classes,), UNSEEN_LOGIT), np.unique(labels)
        bias[seen] = 0
        if len(seen) > 1:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopping early is harmless
                model.fit(_standardised(torch.from_numpy(table), **scale).numpy(), labels)
            fitted = seen[-len(model.coef_) :]  # of two classes, only the second has weights
            weights[fitted], bias[fitted] = (torch.from_numpy(part).float() for part in (model.coef_, model.intercept_))
        return scale | {"slopes": weights, "bias": bias}

    def logits(self, table: Tensor) -> Tensor:
        state = self.state
        return _standardised(table, state["mean"], state["spread"]) @ state["slopes"].T + state["bias"]


def _standardised(table: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
    return ((table - mean) / spread).clamp_(-OUTLIER, OUTLIER)
