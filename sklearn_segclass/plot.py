"""Pictures of regions, classes and a pipeline's stages. Needs the ``plot`` extra."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_count
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.grid.label_maps import renumber
from sklearn_segclass.grid.runs import Runs
from sklearn_segclass.image import (
    Segmentation,
    class_colors,
    mean_colors,
    outlined,
    reading_of,
    steps_of,
    tinted,
)
from sklearn_segclass.io import Samples, Source, read_mask
from sklearn_segclass.io.masks import check_mask_shape
from sklearn_segclass.metrics import ClassNames, names_by_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["plot_candidates", "plot_classes", "plot_regions", "plot_stages"]

_GAP = 0.03  # between stages, as a share of their width
_MOST_COLUMNS, _PANEL_INCHES, _TITLE_LINE_INCHES = 4, 3.0, 0.2
_TITLE_LETTERS = 44
_PIXELS_PER_LINE = 300  # so that an outline still shows in a small panel


def plot_regions(
    image: Any,
    labels: ArrayLike | None = None,
    *,
    fill: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the outlines of regions on their image.

    Of more than three bands, the first three are shown. Missing pixels are white.

    Parameters
    ----------
    image : Segmentation or image
    labels : array-like of shape (H, W) or None, default=None
        The regions, unless `image` is a :class:`~sklearn_segclass.Segmentation`.
    fill : bool, default=False
        Fill each region with its mean colour instead.
    ax : Axes or None, default=None
        Where to draw; None means the current axes.

    Returns
    -------
    Axes
    """
    if not isinstance(image, Segmentation):
        image = Segmentation(image, labels)
    elif labels is not None:
        raise ValueError("Give either a Segmentation, or an image and its labels.")
    if fill:
        return _show(_filled(image), ax)
    return _show(outlined(_picture(image), image.working_labels), ax)


def plot_classes(
    image: Any,
    mask: ArrayLike,
    class_names: ClassNames = None,
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Tint an image by its classes, with a legend of those that occur.

    Parameters
    ----------
    image : image
    mask : array-like of shape (H, W)
    class_names : sequence, dict or None, default=None
        The name of each class value, such as ``SCENE_CLASSES``. With names, a class
        has the same colour in every picture.
    ax : Axes or None, default=None
        Where to draw; None means the current axes.

    Returns
    -------
    Axes
    """
    photo = _picture(Segmentation(image))
    picture, legend = _class_picture(photo, read_mask(mask), class_names)
    return _show(picture, ax, legend)


def plot_stages(pipeline: Pipeline, image: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw an image and what each step makes of it, side by side.

    Parameters
    ----------
    pipeline : Pipeline
        Of image steps. One that changes nothing visible is left out.
    image : image
    ax : Axes or None, default=None
        Where to draw; None means the current axes.

    Returns
    -------
    Axes
    """
    stages, legend = _stages(pipeline, image)
    width = stages[0][1].shape[1]
    gap = round(_GAP * width)
    spaced = [
        np.pad(p, ((0, 0), (0, gap), (0, 0)), constant_values=255) for _, p in stages
    ]
    ax = _show(np.hstack(spaced), ax, legend)
    centers = np.arange(len(stages)) * (width + gap) + width / 2
    ax.set_xticks(centers, [name for name, _ in stages])
    return ax


def plot_candidates(
    search: Any,
    image: Any,
    X: Any = None,
    y: Any = None,
    *,
    max_candidates: int = 8,
) -> "Figure":
    """Draw what each candidate of a search makes of one image, with its score.

    They stand in the search's order, and the best has a bold title.

    Parameters
    ----------
    search : GridSearchCV or RandomizedSearchCV
        A fitted search over a segmenter or a labeler.
    image : image
    X, y : sequence or None, default=None
        The images and masks to fit each candidate to. A search keeps only its best
        model, so a labeler needs them. Without them, candidates are not fitted.
    max_candidates : int, default=8
        If there are more, the best are drawn. One that failed never is.

    Returns
    -------
    Figure
    """
    import matplotlib.pyplot as plt

    check_is_fitted(search)
    check_count(max_candidates, "max_candidates")
    scores, candidates = _mean_scores(search), search.cv_results_["params"]
    ranking = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]
    if not len(ranking):
        raise ValueError("No candidate of this search has a score.")
    shown = np.sort(ranking[:max_candidates])
    panels = [_result(_candidate(search, candidates[i], X, y), image) for i in shown]

    n_rows = math.ceil(len(shown) / _MOST_COLUMNS)
    n_columns = math.ceil(len(shown) / n_rows)
    height, width = panels[0][0].shape[:2]
    row_inches = _PANEL_INCHES * min(height / width, 2)
    row_inches += _TITLE_LINE_INCHES * (2 + max(map(len, candidates)))
    size = n_columns * _PANEL_INCHES, n_rows * row_inches
    figure = plt.figure(figsize=size, layout="constrained")
    for place, (i, (picture, legend)) in enumerate(zip(shown, panels, strict=True), 1):
        ax = _show(picture, figure.add_subplot(n_rows, n_columns, place), legend)
        lines = [_shortened(f"{name}={x}") for name, x in candidates[i].items()]
        ax.set_title(
            "\n".join([*lines, f"score {scores[i]:.3f}"]),
            fontsize="small",
            fontweight="bold" if i == ranking[0] else "normal",
            parse_math=False,
        )
    return figure


def _mean_scores(search: Any) -> Array:
    """Return the (n_candidates,) scores; of several, those that choose the best."""
    results = search.cv_results_
    first = next(name for name in results if name.startswith("mean_test_"))
    return np.asarray(results.get(f"mean_test_{search.refit}", results[first]))


def _candidate(search: Any, parameters: dict[str, Any], X: Any, y: Any) -> Any:
    model = clone(search.estimator).set_params(**clone(parameters, safe=False))
    if X is not None:
        return model.fit(X, y)
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise ValueError("These candidates must be fitted: pass X and y.") from None
    return model


def _result(model: Any, image: Any) -> tuple[Array, dict[str, Array] | None]:
    """Return the picture of a model's answer, and a labeler's legend."""
    source = Source.of(image, reading=reading_of(model))
    picture, (found,) = _picture(Segmentation(source)), model.predict([source])
    last = steps_of(model)[-1]
    if hasattr(last, "classes_"):
        return _class_picture(picture, found, last.class_names)
    width = 1 + max(found.shape) // _PIXELS_PER_LINE
    return outlined(picture, found, width=width), None


def _shortened(line: str) -> str:
    """Keep the end of a line that is too long for a panel."""
    line = " ".join(line.split())
    return line if len(line) <= _TITLE_LETTERS else "…" + line[1 - _TITLE_LETTERS :]


def _stages(
    pipeline: Pipeline, image: Any
) -> tuple[list[tuple[str, Array]], dict[str, Array] | None]:
    """Return each stage's title and (h, w, 3) picture, and a labeler's legend."""
    record = Segmentation(Source.of(image, reading=reading_of(pipeline)))
    stages, legend = [("input", _picture(record))], None
    for title, step in pipeline.steps:
        if step in (None, "passthrough"):
            continue
        if hasattr(step, "transform"):
            (record,) = step.transform([record])
            picture = _picture(record) if record.is_bare else _filled(record)
            if not record.is_bare:
                title += f"\n{record.n_regions:,} regions"
        else:
            mask = resize_nearest(step.predict([record])[0], record.working_shape)
            picture, legend = _class_picture(_picture(record), mask, step.class_names)
        if picture.shape != stages[0][1].shape:  # start again at the working size
            stages = [("input", picture)]
        elif not np.array_equal(picture, stages[-1][1]):
            stages.append((title, picture))
    return stages, legend


def _picture(record: Segmentation) -> Array:
    """Return (h, w, 3) bytes: the colours, or else the first three bands."""
    if record.has_color:
        return record.image
    samples = Samples(record.bands[..., :3], record.missing)
    return record.source.colors_of(samples)


def _filled(record: Segmentation) -> Array:
    """Return the picture with each region in its mean colour; the outside stays."""
    picture, labels = _picture(record), record.working_labels
    return np.where(labels[..., None] > 0, mean_colors(picture, labels + 1), picture)


def _class_picture(
    image: Array, mask: Array, names: ClassNames
) -> tuple[Array, dict[str, Array]]:
    """Tint an (h, w, 3) image by an (h, w) mask; also return each name's colour."""
    check_mask_shape(mask.shape, image.shape[:2], "the image")
    names = names_by_value(names)
    present = np.unique(Runs.of(mask).values).tolist()
    codes = renumber(mask)[0] - 1
    named = {**names, **{v: str(v) for v in present if v not in names}}
    color_of = dict(zip(named, class_colors(list(named.values())), strict=True))
    # A value without a name, such as that of unlabelled pixels, changes no colour.
    color_of.update(zip(names, class_colors(list(names.values())), strict=True))
    legend = {named[value]: color_of[value] for value in present}
    return tinted(image, codes, np.array([color_of[v] for v in present])), legend


def _show(
    picture: Array, ax: "Axes | None", legend: dict[str, Array] | None = None
) -> "Axes":
    """Draw an (h, w, 3) picture without a frame, and any legend to its right."""
    import matplotlib.pyplot as plt
    from matplotlib.patches import Patch

    ax = ax or plt.gca()
    ax.imshow(picture)
    ax.set(xticks=[], yticks=[], frame_on=False)
    ax.tick_params(length=0)
    if legend:
        patches = [Patch(color=tuple(color / 255)) for color in legend.values()]
        ax.legend(
            patches,
            list(legend),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
        )
    return ax
