"""Which classes are taken for which, and all of each class's measures at once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_option
from sklearn_segclass.io.masks import ColorTable, MaskRules
from sklearn_segclass.metrics._classes import ClassCounts, ClassPairs, mean_of
from sklearn_segclass.metrics._tables import compare_classes

ClassNames = Sequence[str] | Mapping[Any, str] | None

_SUMMED_AXES = {"true": 1, "pred": 0, "all": None}
_MEASURES = {"precision": "precision", "recall": "recall", "iou": "IoU"}
_LEAST_NAME_WIDTH, _WIDTH = 20, 11


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Sequence[Any] | None = None,
    normalize: str | None = None,
    class_names: ClassNames = None,
    images: Any = None,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    color_table: ColorTable | None = None,
) -> Array:
    """Count the labelled pixels by true class (rows) and predicted class (columns).

    Parameters
    ----------
    y_true, y_pred : sequence
        As in :func:`pixel_accuracy`.
    labels : sequence or None, default=None
        The class values of the rows and columns. None takes those of `class_names`,
        or else all that occur, in rising order. Then, if some pixels were given no
        class, a last row and column stand for that.
    normalize : {"true", "pred", "all"} or None, default=None
        Give shares of each row, of each column, or of all.
    class_names : sequence, dict or None, default=None
        The name of each class value. Polygons that name their class get that value.
    images : sequence of images or None, default=None
        As in :func:`pixel_accuracy`, like the next three.
    sample_weight : array-like of shape (n_images,) or None, default=None
    ignore_label : default=-1
    color_table : dict or None, default=None

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        It can be drawn by :class:`sklearn.metrics.ConfusionMatrixDisplay`.

    Examples
    --------
    >>> from sklearn_segclass.metrics import confusion_matrix
    >>> confusion_matrix([[0, 0, 0, 1, -1]], [[0, 0, 1, 1, 1]])
    array([[2, 1],
           [0, 1]])
    """
    check_option(normalize, "normalize", (*_SUMMED_AXES, None))
    names = names_by_value(class_names)
    rules = MaskRules(color_table, ignore_label, names)
    pairs = ClassPairs.of(compare_classes(y_true, y_pred, sample_weight, rules, images))
    found = pairs.classes.tolist()
    if labels is None:
        unnamed = [value for value in found if value not in names]
        labels = [*names, *unnamed] + [None] * pairs.has_unanswered
    elif set(labels).isdisjoint(found):
        raise ValueError(f"None of the labels is among the classes {found}.")
    matrix = pairs.matrix(labels)
    if normalize is not None:
        totals = matrix.sum(axis=_SUMMED_AXES[normalize], keepdims=True)
        return matrix / np.where(totals > 0, totals, 1)
    return matrix.astype(np.int64) if sample_weight is None else matrix


def classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    output_dict: bool = False,
    class_names: ClassNames = None,
    images: Any = None,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    color_table: ColorTable | None = None,
) -> Any:
    """Return each class's precision, recall and IoU, and Cohen's kappa.

    A class that is never predicted has a precision of 0. One that is never true has no
    recall, and is left out of that mean. Kappa is the agreement beyond chance [1]_.

    Parameters
    ----------
    y_true, y_pred : sequence
        As in :func:`pixel_accuracy`.
    output_dict : bool, default=False
        Return numbers instead of text.
    class_names : sequence, dict or None, default=None
        The name of each class value. Polygons that name their class get that value.
    images : sequence of images or None, default=None
        As in :func:`pixel_accuracy`, like the next three.
    sample_weight : array-like of shape (n_images,) or None, default=None
    ignore_label : default=-1
    color_table : dict or None, default=None

    Returns
    -------
    str or dict
        The dict has scikit-learn's layout. Under each class's name, and under "macro
        avg", are ``precision``, ``recall``, ``iou`` and ``support``, the number of
        true pixels. Beside them are "kappa" and "accuracy".

    References
    ----------
    .. [1] J. Cohen, "A coefficient of agreement for nominal scales", Educational and
       Psychological Measurement 20(1), 1960.

    Examples
    --------
    >>> from sklearn_segclass.metrics import classification_report
    >>> truth, found = [[0, 0, 0, 1]], [[0, 0, 1, 1]]
    >>> print(classification_report(truth, found, class_names=["sea", "land"]))
    class                    pixels  precision     recall        IoU
    sea                           3     100.0%      66.7%      66.7%
    land                          1      50.0%     100.0%      50.0%
    class mean                           75.0%      83.3%      58.3%
    kappa                     0.500
    pixels right              75.0%
    """
    names = names_by_value(class_names)
    rules = MaskRules(color_table, ignore_label, names)
    counts = ClassCounts.of(
        compare_classes(y_true, y_pred, sample_weight, rules, images)
    )
    return _report_dict(counts, names) if output_dict else report_text(counts, names)


def names_by_value(class_names: ClassNames) -> Mapping[Any, str]:
    """Return names as a mapping. Those in a sequence are of the values from 0."""
    if isinstance(class_names, Mapping):
        return class_names
    return dict(enumerate(() if class_names is None else class_names))


def report_text(counts: ClassCounts, names: Mapping[Any, str]) -> str:
    """Lay out :func:`classification_report`."""
    measures = _measures(counts).values()
    rows = [["class", "pixels", *_MEASURES.values()]]
    for value, n_pixels in zip(counts.classes.tolist(), counts.true, strict=True):
        shares = [f"{own[value]:.1%}" if value in own else "-" for own in measures]
        rows.append([str(names.get(value, value)), f"{n_pixels:.0f}", *shares])
    rows.append(["class mean", "", *(f"{mean_of(own):.1%}" for own in measures)])
    rows.append(["kappa", f"{counts.kappa():.3f}"])
    rows.append(["pixels right", f"{counts.accuracy():.1%}"])
    return _aligned(rows)


def confusion_text(pairs: ClassPairs, names: Mapping[Any, str]) -> str:
    """Lay out :func:`confusion_matrix`, with the names of its rows and columns."""
    classes = pairs.classes.tolist()
    titles = [str(names.get(value, value)) for value in classes]
    matrix = pairs.matrix(classes + [None] * pairs.has_unanswered)
    rows = [["predicted as", *titles] + ["no class"] * pairs.has_unanswered]
    for title, row in zip(titles, matrix, strict=False):
        if row.any():
            rows.append([f"true {title}", *(f"{count:.0f}" for count in row)])
    return _aligned(rows)


def _measures(counts: ClassCounts) -> dict[str, dict[Any, float]]:
    by_class = counts.precision(), counts.recall(), counts.iou()
    return dict(zip(_MEASURES, by_class, strict=True))


def _report_dict(counts: ClassCounts, names: Mapping[Any, str]) -> dict[str, Any]:
    measures = _measures(counts)
    entries: list[tuple[str, Any]] = []
    for value, n_pixels in zip(counts.classes.tolist(), counts.true, strict=True):
        row = {key: own.get(value, np.nan) for key, own in measures.items()}
        row["support"] = float(n_pixels)
        entries.append((str(names.get(value, value)), row))
    means = {key: mean_of(own) for key, own in measures.items()}
    means["support"] = float(counts.true.sum())
    entries.append(("macro avg", means))
    entries.append(("kappa", counts.kappa()))
    entries.append(("accuracy", counts.accuracy()))
    report = dict(entries)
    if len(report) < len(entries):
        keys = [key for key, _ in entries]
        raise ValueError(f"The report's keys must all differ, but they are {keys}.")
    return report


def _aligned(rows: list[list[str]]) -> str:
    """Join rows of cells. The first column has names, and the first row all titles."""
    name_width = max(_LEAST_NAME_WIDTH, *(len(row[0]) for row in rows))
    widths = [max(_WIDTH - 1, len(title)) for title in rows[0][1:]]
    return "\n".join(
        " ".join([name.ljust(name_width), *map(str.rjust, cells, widths)])
        for name, *cells in rows
    )
