import numpy as np
import pandas as pd
import pytest
import tifffile
import torch
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy import stats
from torchvision import ops

from cellwright.algorithms.colocalisation import manders, overlap_coefficient, pearson
from cellwright.algorithms.detections import average_precision, hits, leaders


@given(st.integers(2, 4), st.integers(2, 300), st.integers(0, 99))
def test_the_overlap_of_proportional_channels_is_one_and_gains_change_nothing(count, size, seed):
    rng = np.random.default_rng(seed)
    gains, channels = rng.uniform(0.01, 5000, (count, 1)), rng.random((count, size))
    assert overlap_coefficient(gains * channels[0]) == pytest.approx(1)
    assert overlap_coefficient(gains * channels) == pytest.approx(overlap_coefficient(channels))
    assert pearson(*channels[:2]) == pytest.approx(stats.pearsonr(*channels[:2])[0])


def test_the_overlap_of_disjoint_channels_is_zero_and_of_an_empty_one_unknown():
    assert overlap_coefficient(np.eye(2)) == 0
    assert np.isnan(overlap_coefficient(np.array([[1.0, 2], [0, 0]])))


def test_coefficients_are_those_of_coloc_2(data):
    folder = data / "coloc/fiji_coloc2"
    measures = {
        "pearson": pearson,
        "manders_m1": manders,
        "manders_m2": lambda a, b: manders(b, a),
        "manders_tm1_thresholds_70_53": lambda a, b: manders(a, b, 53),
        "manders_tm2_thresholds_70_53": lambda a, b: manders(b, a, 70),
    }
    rows = pd.read_csv(folder / "expected.csv", na_filter=False).query("measure in @measures")
    assert len(rows) == 31
    for row in rows.itertuples():
        inside = tifffile.imread(folder / row.mask) > 0 if row.mask else ...
        pair = (
            tifffile.imread(folder / n)[inside].ravel().astype(float) for n in (row.ch1, row.ch2)
        )
        assert measures[row.measure](*pair) == pytest.approx(row.expected, abs=row.tolerance), row
    first, *_ = images = [tifffile.imread(folder / f"manders{n}.tiff").ravel() for n in "ABCDEFGHI"]
    overlaps = [overlap_coefficient(np.array([first, each], float)) for each in images]
    assert overlaps == pytest.approx([1, 0.75, 0.5, 0.25, 0, 0.289, 0.354, 0.5, 0.25], abs=1e-3)


def squares(centres, side=10):
    return np.hstack([centres - side / 2, centres + side / 2])


def test_average_precision_of_true_and_of_shifted_boxes():
    centres = 50.0 * np.arange(20).reshape(10, 2)
    true, scores = squares(centres), np.linspace(0.1, 1, 10)
    assert average_precision(true, scores, true).mean() == 1
    assert average_precision(squares(centres + np.array([2, 0])), scores, true).mean() == 0.4
    assert average_precision(true[:0], scores[:0], true).mean() == 0


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_is_that_of_coco(seed):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(10, 120, (40, 2))
    true, found = squares(centres), squares(np.vstack([centres[:33], centres[:30]]))
    found, scores = found + rng.normal(0, 0.9, found.shape), rng.random(len(found))

    def as_coco(boxes):
        return [
            {"id": n, "image_id": 1, "category_id": 1, "iscrowd": 0, "area": 100}
            | {"bbox": [*box[:2], *(box[2:] - box[:2])], "score": scores[n - 1]}
            for n, box in enumerate(boxes, 1)
        ]

    truth = COCO()
    truth.dataset = {"info": {}, "images": [{"id": 1}], "categories": [{"id": 1}]}
    truth.dataset["annotations"] = as_coco(true)
    truth.createIndex()
    theirs = COCOeval(truth, truth.loadRes(as_coco(found)), "bbox")
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    ours = average_precision(found, scores, true)
    assert [ours.mean(), ours[0], ours[5]] == pytest.approx(theirs.stats[:3])


@given(st.integers(0, 999))
def test_leaders_on_a_line_are_what_torchvision_keeps(seed):
    x, scores = np.random.default_rng(seed).random((2, 40)) * [[20], [1]]
    boxes = torch.tensor(np.column_stack([x, 0 * x, x + 3, 0 * x + 1]))
    kept = ops.nms(boxes, torch.tensor(scores), 0.5).tolist()
    assert np.unique(leaders(x[:, None], scores)).tolist() == sorted(kept)


def test_each_true_place_is_hit_once_by_the_best():
    found = np.array([[0.1], [0.4], [5.0]])
    assert hits(found, np.array([0.2, 0.9, 1]), np.zeros((1, 1))).tolist() == [False, True, False]
    assert not hits(found, np.ones(3), np.empty((0, 1))).any()
