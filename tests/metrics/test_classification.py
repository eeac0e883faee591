import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from emberwatch.core.boxes import box_iou
from emberwatch.metrics.classification import group_intervals, multilabel_metrics, roc_auc


@pytest.mark.filterwarnings("ignore:No positive class")
@given(st.integers(0, 10**6))
def test_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = (rng.random((30, 4)) < (0, 0.1, 0.5, 0.9)).astype(float)
    scores = rng.random((30, 4)).round(1)
    decided = scores > rng.choice([0.3, 0.7, 1], 4)
    pc, rc, mean_f1, _ = metrics.precision_recall_fscore_support(truth, decided, average="macro", zero_division=0)
    po, ro, f1o, _ = metrics.precision_recall_fscore_support(truth, decided, average="micro", zero_division=0)
    expected = {"pc": pc, "rc": rc, "mean_f1": mean_f1, "po": po, "ro": ro, "f1o": f1o}
    expected |= {
        "f1c": 2 * pc * rc / (pc + rc) if pc + rc else 0,
        "map": metrics.average_precision_score(truth, scores),
    }
    assert multilabel_metrics(truth, scores, decided) == pytest.approx(
        expected | {"hamming_loss": metrics.hamming_loss(truth, decided)}
    )
    assert roc_auc(truth[:, 2], scores[:, 2]) == pytest.approx(metrics.roc_auc_score(truth[:, 2], scores[:, 2]))


def test_unknown_labels_count_for_nothing():
    truth, scores = np.array([[1], [0], [np.nan], [1]]), np.array([[0.9], [0.6], [0.99], [0.2]])
    known = [0, 1, 3]
    assert multilabel_metrics(truth, scores, scores > 0.5) == multilabel_metrics(
        truth[known], scores[known], scores[known] > 0.5
    )


def test_frames_of_one_camera_do_not_narrow_an_interval():
    values = np.repeat([0.0, 1, 1, 1], 50)
    widths = [
        np.ptp(group_intervals(lambda rows: {"mean": values[rows].mean()}, groups)["mean"])
        for groups in (np.arange(200), np.repeat(np.arange(4), 50))
    ]
    assert widths[0] < 0.15 < 0.5 < widths[1]


def test_iou():
    assert [box_iou((0, 0, 2, 2), box) for box in ((0, 0, 2, 2), (1, 0, 3, 2), (3, 3, 4, 4))] == [1, 1 / 3, 0]
