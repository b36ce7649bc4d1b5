"""Pictures of regions, classes and a pipeline's stages. Needs the ``plot`` extra."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.image import Segmentation, reading_of
from sklearn_segclass.image._drawing import class_colors, mean_colors, outlined, tinted
from sklearn_segclass.io import Samples, Source, read_mask
from sklearn_segclass.io.masks._targets import check_mask_shape

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["plot_classes", "plot_regions", "plot_stages"]

_Names = Sequence[str] | Mapping[Any, str] | None
_GAP = 0.03  # between stages, as a share of their width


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
    image: Any, mask: ArrayLike, class_names: _Names = None, *, ax: "Axes | None" = None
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
    image: Array, mask: Array, names: _Names
) -> tuple[Array, dict[str, Array]]:
    """Tint an (h, w, 3) image by an (h, w) mask; also return each name's colour."""
    check_mask_shape(mask.shape, image.shape[:2], "the image")
    if not isinstance(names, Mapping):
        names = dict(enumerate(() if names is None else names))
    values, codes = np.unique(mask, return_inverse=True)
    present = values.tolist()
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
