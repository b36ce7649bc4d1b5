"""Named features of regions in their context."""

from typing import Any

import numpy as np

from sklearn_segclass import _state
from sklearn_segclass._rows import group_means
from sklearn_segclass._typing import Array
from sklearn_segclass._validation import check_count
from sklearn_segclass.color import rgb_to_lab
from sklearn_segclass.features._backbone import Backbone, BackboneName
from sklearn_segclass.features._hsv import HSV_FEATURES, hsv_features
from sklearn_segclass.features._maps import (
    APPEARANCE,
    CELL,
    PHOTO_PIXELS,
    Map,
    MapMaker,
    RegionMeans,
    appearance_of,
    with_maps,
)
from sklearn_segclass.image import Batch, ImageTransformer, Segmentation
from sklearn_segclass.image._geometry import border_lengths, position_sums
from sklearn_segclass.image._levels import level_range, stretch

_N_CONTEXT = 16  # the leading components of appearance, which describe surroundings
_REACH = 4  # cells to what lies above and below

_Columns = dict[str, Array]  # a 2-D entry is numbered: name_0, name_1, ...


class RegionFeatures(ImageTransformer):
    """Describe each region by its colour, texture, shape, position and context.

    A feature's name starts with its group:

    ``color``
        The means and spreads of :class:`HSVBlockFeatures`, and the mean Lab colour.
    ``texture``
        Its gradient bins, and the means of the backbone's maps, from fine texture up to
        ``appearance``, in which like materials and objects lie near.
    ``shape``
        The area, extents and compactness, as logarithms.
    ``position``
        The centre, the shares of the outline on the image's borders, and what lies
        32 pixels above and below.
    ``context``
        The colour and appearance of the neighbours and of the whole image.

    Parameters
    ----------
    position : bool, default=True
        Turn it off for aerial and microscope images, where up means nothing.
    backbone : "photos" or path, default="photos"
        The shipped network, or an ONNX file as :class:`~.features.Backbone` describes.
        With the same two settings, the merger before shares its pass over each image.
    backbone_pixels : int, default=320 * 240
        The backbone sees a larger working image shrunk to about this many pixels.
    normalize_exposure : bool, default=False
        Brighten an image that has no bright pixels, up to fourfold, before measuring
        colour. Good for photos; bad where brightness itself tells the class.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.

    Attributes
    ----------
    backbone_ : Backbone
        The network. It needs no `fit`, which only keeps it from changing.

    Examples
    --------
    >>> import pandas as pd
    >>> from skimage.data import coffee
    >>> from sklearn_segclass import RegionFeatures, Segmentation, segment
    >>> regions = Segmentation(coffee(), segment(coffee(), n_regions=9))
    >>> (regions,) = RegionFeatures().transform([regions])
    >>> table = pd.DataFrame(regions.features, columns=regions.feature_names)
    >>> table.filter(like="shape").columns.tolist()
    ['shape_area', 'shape_width', 'shape_height', 'shape_compactness']
    """

    saved = _state.table(backbone_=_state.having("maps"))

    def __init__(
        self,
        position: bool = True,
        *,
        backbone: BackboneName = "photos",
        backbone_pixels: int = PHOTO_PIXELS,
        normalize_exposure: bool = False,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.position = position
        self.backbone = backbone
        self.backbone_pixels = backbone_pixels
        self.normalize_exposure = normalize_exposure
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def check_parameters(self) -> None:
        check_count(self.backbone_pixels, "backbone_pixels")

    def learn(self, batch: Batch, y: Any) -> None:
        self.backbone_: MapMaker = Backbone.load(self.backbone)

    def saved_state(self) -> dict[str, Any]:
        """Return the fitted attributes, with the backbone even if there was no fit."""
        return super().saved_state() | {"backbone_": self._network()}

    def check_state(self) -> None:
        """Require a backbone that runs."""
        self.backbone_.maps(np.zeros((1, 1, 3), np.uint8), 1)

    def _network(self) -> MapMaker:
        return getattr(self, "backbone_", None) or Backbone.load(self.backbone)

    def transform_one(self, record: Segmentation) -> Segmentation:
        image = record.image
        if self.normalize_exposure:
            image = stretch(image, 0, level_range(image)[1])
        labels, n = record.working_labels, record.n_regions
        sums, borders = position_sums(labels, n), border_lengths(labels, n)
        areas, (x, y, xx, yy) = sums[:, 0], (sums[:, 1:] / sums[:, :1]).T
        adjacency = record.adjacency
        shared = adjacency.sum(axis=1)
        outline = shared + borders.sum(axis=1)

        _, maps = with_maps(record, self._network(), self.backbone_pixels)
        appearance, means = appearance_of(maps), RegionMeans(labels, areas)
        columns = _colors_and_gradients(image, labels, n)
        for name, found in maps.items():
            name = APPEARANCE if found is appearance else name
            columns[f"texture_{name}"] = means.of_map(found)
        columns |= {
            "shape_area": np.log(areas / labels.size),
            "shape_width": np.log(12 * (xx - x * x).clip(1e-12)) / 2,
            "shape_height": np.log(12 * (yy - y * y).clip(1e-12)) / 2,
            "shape_compactness": np.log(16 * areas / outline**2),
        }
        if self.position:
            columns |= {
                "position_x": x,
                "position_y": y,
                "position_off_center": abs(x - 0.5),
            }
            for side, lengths in zip(
                ("top", "bottom", "sides"), borders.T, strict=True
            ):
                columns[f"position_{side}"] = lengths / outline
            leading = Map(appearance.values[:_N_CONTEXT], appearance.stride)
            cells = leading.on_grid(labels.shape, CELL)
            for side, step in (("above", -_REACH), ("below", _REACH)):
                shifted = cells.take(np.arange(len(cells)) + step, axis=0, mode="clip")
                columns[f"position_{side}"] = means.of_cells(shifted)
        for name in ("color_lab", "texture_appearance"):
            own, short = columns[name], name.partition("_")[2]
            # One pixel of its own keeps a lone region's neighbourhood defined.
            columns[f"context_neighbors_{short}"] = (adjacency @ own + own) / (
                shared + 1
            )[:, None]
            columns[f"context_image_{short}"] = np.tile(
                areas @ own / labels.size, (n, 1)
            )
        table = np.concatenate(
            [c.reshape(n, -1) for c in columns.values()], 1, dtype="f"
        )
        # The maps are larger than the rest of the record, and have served their turn.
        return record.with_notes({}).with_features(
            table, _names(columns), circular_features=[0]
        )


def _colors_and_gradients(image: Array, labels: Array, n_regions: int) -> _Columns:
    colors, gradients = {}, {}
    for name, column in zip(
        HSV_FEATURES, hsv_features(image, labels, n_regions).T, strict=True
    ):
        if name.startswith("gradient"):
            gradients[f"texture_{name}"] = np.log1p(column)
        else:
            colors[f"color_{name}"] = column
    lab = rgb_to_lab(image).reshape(-1, 3)
    means, _ = group_means(lab, labels.ravel() - 1, np.ones(len(lab)), n_regions)
    return colors | {"color_lab": means} | gradients


def _names(columns: _Columns) -> list[str]:
    names = []
    for name, values in columns.items():
        if values.ndim == 1:
            names.append(name)
        else:
            parts = "lab" if name.endswith("lab") else range(values.shape[1])
            names += [f"{name}_{part}" for part in parts]
    return names
