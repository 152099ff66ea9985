"""The classes' shares among the nodes to predict. Labels that were picked by hand or by quota do not show them."""

import numpy as np

from graphaug.recipes.blend import softmax

ROUNDS = 30
TRUSTED_LABELS = 30  # per class; the power on each round's shares grows from 1/2 with none to 2/3 with this many
CERTAINTY_PER_CLASS = 10


def fair_sample_belief(counts: np.ndarray, held_out_choices: np.ndarray, probe_choices: np.ndarray) -> float:
    """The probability that the labelled nodes were drawn at random.

    If so, a model that has seen neither gives each class to held-out and unlabelled nodes equally often.
    """
    from scipy.special import expit, gammaln

    if np.count_nonzero(counts == counts.max()) > 1:  # a quota
        return 0.0
    classes = len(counts)
    held, probed = (np.bincount(choices, minlength=classes) for choices in (held_out_choices, probe_choices))

    def evidence(prior: np.ndarray) -> float:
        return (gammaln(prior + held) - gammaln(prior)).sum() - gammaln(prior.sum() + held.sum()) + gammaln(prior.sum())

    return float(expit(evidence(probed + 1.0) - evidence(np.ones(classes))))


def estimated_shares(logits: np.ndarray, labels_per_class: float) -> np.ndarray:
    """By expectation maximisation (Saerens et al., 2002), from logits that assume equal shares.

    Each round is damped, since a model of few labels is too poorly calibrated to be followed all the way.
    """
    trust = (labels_per_class + TRUSTED_LABELS) / (labels_per_class + 2 * TRUSTED_LABELS)
    even, shares = softmax(logits), np.ones(logits.shape[1])
    for _ in range(ROUNDS):
        prior = shares**trust
        shares = prior * ((1 / (even @ prior)) @ even) / len(even) + 1e-6
    return shares / shares.sum()
