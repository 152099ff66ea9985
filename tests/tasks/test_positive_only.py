import graphs
import numpy as np
import pytest
from scipy.special import expit

from graphaug.tasks import positive_only
from graphaug.tasks.splits import Split


@pytest.mark.parametrize("share", [0.03, 0.3])
def test_finds_the_hidden_share_and_the_true_curve(share):
    rng = np.random.default_rng(0)
    known, unlabelled = rng.normal(size=300) + 3, rng.normal(size=5000) + 3 * (rng.random(5000) < share)
    assert positive_only.hidden_share(known, unlabelled) == pytest.approx(share, rel=0.3)
    slope, offset = positive_only.calibrated(known, unlabelled, share)
    exact = expit(3 * unlabelled - 4.5 + np.log(share / (1 - share)))
    assert np.abs(expit(slope * unlabelled + offset) - exact).mean() < 0.03


def test_stand_ins_are_unlabelled_nodes_that_serve_once():
    graph = graphs.only_labels(graphs.blocks(train=(0, 0, 9))).with_meta(classes=["a", "b", "fraud"])
    labelled, splits = positive_only.with_stand_ins(graph, Split.of(graph), seed=0)
    assert labelled.meta["classes"] == ["not fraud", "fraud"]
    np.testing.assert_array_equal(labelled.y == 1, graph.y == 2)
    served = np.bincount(np.concatenate([split.train for split in splits]), minlength=180)
    np.testing.assert_array_equal(served, (labelled.y == 0) + len(splits) * (labelled.y == 1))
