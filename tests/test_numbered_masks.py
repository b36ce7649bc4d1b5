"""Masks that number their objects are told from masks of classes."""

import numpy as np
import pytest

from sklearn_segclass.io import Source
from sklearn_segclass.io.masks._numbering import are_numbered
from sklearn_segclass.io.masks._rules import MaskRules

Y, X = np.indices((160, 160))
CELLS = Y // 20 * 8 + X // 20
DISTANCES = np.hypot(Y % 20 - 10, X % 20 - 10)


def discs(values, radii=7):
    """Return a mask with a disc for each of up to 64 values."""
    of_cell = np.pad(values, (0, 64 - len(values)))
    return of_cell[CELLS] * (np.resize(radii, 64)[CELLS] > DISTANCES)


def judge(*masks, **rules):
    return are_numbered(masks, [Source.of(m) for m in masks], MaskRules(**rules))


@pytest.mark.parametrize(
    "values", [range(1, 10), range(1, 65), range(240, 256), range(1000, 9000, 500)]
)
def test_numbered(values):
    assert judge(discs(values)) is True
    assert judge(discs([1]), np.zeros_like(Y), *[discs(values)] * 3) is True


def test_classes():
    strokes = np.where((Y % 8 == 0) & (X > 9) & (X < 150), Y // 8, 0)
    assert judge(discs(np.arange(64) % 16 + 1)) is False  # in several patches each
    assert judge(discs([255] * 30)) is False
    assert judge(discs([1, 2, 3, 4, 5])) is False
    assert judge(CELLS) is False
    assert judge(Y // 8) is False
    assert judge(strokes) is False


def test_the_user_can_say_that_they_are_classes():
    mask = discs(range(1, 17))
    assert judge(mask, class_names=dict.fromkeys(range(17), "a")) is False
    assert judge(mask, ignore_label=None) is False
    assert judge(mask, class_names={0: "background", 1: "nucleus"}) is True


def test_what_could_be_either():
    organs = [discs(range(1, 15), np.roll([3, 9, 5], 3 * k)) for k in range(3)]
    assert judge(*organs) is None
    assert judge(CELLS + 1) is None  # an epithelium, or a map of parcels
    assert judge(discs(range(1, 13)), ignore_label=0) is None  # a dab of each class
    assert judge(*(discs(range(1, n)) for n in (2, 4, 6))) is None
