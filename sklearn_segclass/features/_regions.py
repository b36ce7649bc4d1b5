"""Named features of regions in their context."""

import functools
import math
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from sklearn_segclass._core import state
from sklearn_segclass._core.rows import group_means
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_count, check_option
from sklearn_segclass.color import rgb_to_lab
from sklearn_segclass.features._backbone import Backbone, BackboneName
from sklearn_segclass.features._background import Background
from sklearn_segclass.features._band_statistics import (
    band_labels,
    describe_by_bands,
    needs_bands,
    usual_background,
)
from sklearn_segclass.features._hsv import HSV_FEATURES, hsv_features
from sklearn_segclass.features._maps import (
    APPEARANCE,
    PHOTO_PIXELS,
    POOLING_CELL,
    Map,
    MapMaker,
    RegionMeans,
    appearance_of,
    with_maps,
)
from sklearn_segclass.grid.geometry import border_lengths, position_sums
from sklearn_segclass.image import (
    Batch,
    Cache,
    ImageTransformer,
    Item,
    Segmentation,
    as_record,
    level_range,
    spread_levels,
)
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters import MOST_COLOR_BANDS

_KINDS = ("photo", "bands")
_N_CONTEXT = 16  # the leading components of appearance, which describe surroundings
_REACH = 4  # cells to what lies above and below

_Columns = dict[str, Array]  # a 2-D entry is numbered: name_0, name_1, ...


class RegionFeatures(ImageTransformer):
    """Describe each region by its looks in a photo, or by its values in any bands.

    A feature's name starts with its group. For the regions of a photo, those are:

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

    For objects, for the regions of :class:`BandRegionMerger`, and for images with more
    than three bands or with missing data:

    ``band``
        Each band's ``mean``, ``std``, ``min`` and ``max``, under its name or its
        number from 1, as in ``band_DAPI_mean``. See `exposure`.
    ``size``
        The area and the two axes, as logarithms, in full-size pixels. After `fit`, an
        image of another stated pixel size is measured in the pixels met there.
    ``shape``
        The elongation, how well the region fills its ellipse, and the compactness, as
        logarithms.

    Parameters
    ----------
    position : bool, default=True
        Turn it off for aerial and microscope images, where up means nothing.
    kind : {"auto", "photo", "bands"}, default="auto"
        Which of the two sets to give. "auto" takes the second if any image in `fit`
        calls for it; without a fit, it decides for each image. `position`, the
        backbone and `normalize_exposure` bear only on the first.
    exposure : {"auto", "absolute"}, default="auto"
        For the bands of objects. "auto" brings each image to the gain and offset met
        in `fit`, as the background's level and noise show them. It keeps the values of
        calibrated images and maps, as "absolute" does for all.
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
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Attributes
    ----------
    kind_ : {"photo", "bands"}
    backbone_ : Backbone or None
        The network for photos. It needs no `fit`, which only keeps it from changing.
    band_labels_ : list of str
        For bands: what they are called in the features' names.
    background_ : ndarray of shape (3, n_bands)
        If images are levelled: the usual level, noise and contrast.
    unit_length_ : float
        For bands: the side in metres of a pixel in `fit`, if that was known.

    References
    ----------
    M. Mostajabi, P. Yadollahpour and G. Shakhnarovich, "Feedforward semantic
    segmentation with zoom-out features", CVPR 2015.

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

    takes_any_bands = True
    saved = state.table(
        backbone_=state.none_or(state.having("maps")),
        kind_=state.optional(state.Saved("a kind", lambda x, _: x in _KINDS)),
        band_labels_=state.optional(state.names("bands")),
        background_=state.optional(state.numbers("measures", "bands")),
        unit_length_=state.optional(state.number()),
    )
    former_defaults = MappingProxyType({"kind": "photo"})

    def __init__(
        self,
        position: bool = True,
        *,
        kind: str = "auto",
        exposure: str = "auto",
        backbone: BackboneName = "photos",
        backbone_pixels: int = PHOTO_PIXELS,
        normalize_exposure: bool = False,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.position = position
        self.kind = kind
        self.exposure = exposure
        self.backbone = backbone
        self.backbone_pixels = backbone_pixels
        self.normalize_exposure = normalize_exposure
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def check_parameters(self) -> None:
        check_option(self.kind, "kind", ("auto", *_KINDS))
        check_option(self.exposure, "exposure", ("auto", "absolute"))
        check_count(self.backbone_pixels, "backbone_pixels")

    def learn(self, batch: Batch, y: Any) -> None:
        for name in ("band_labels_", "background_", "unit_length_"):
            self.__dict__.pop(name, None)
        self.kind_ = self.kind
        if self.kind == "auto":
            self.kind_ = "bands" if any(map(_calls_for_bands, batch.items)) else "photo"
        self.backbone_: MapMaker | None = None
        if self.kind_ == "photo":
            self.backbone_ = Backbone.load(self.backbone)
            return
        first = as_record(batch.items[0])
        names = getattr(self, "band_names_", None)
        self.band_labels_ = band_labels(names, first.n_bands)
        sides = first.pixel_size and first.pixel_size.in_metres()
        if sides:
            self.unit_length_ = math.sqrt(math.prod(sides))
        records = [item for item in batch.items if isinstance(item, Segmentation)]
        usual = usual_background(records) if self.exposure == "auto" else None
        if usual:
            self.background_ = np.array(usual)

    def saved_state(self) -> dict[str, Any]:
        """Return the fitted attributes, with the backbone even if there was no fit."""
        if self._kind() == "bands":
            return super().saved_state()
        return super().saved_state() | {"backbone_": self._network()}

    def check_state(self) -> None:
        """Require a whole background; and a backbone that runs, if one is needed."""
        self._background()
        if self._kind() != "bands":
            backbone: Any = self.backbone_
            backbone.maps(np.zeros((1, 1, 3), np.uint8), 1)

    def transform_one(self, record: Segmentation) -> Segmentation:
        kind = self._kind()
        if kind == "bands" or (kind == "auto" and needs_bands(record)):
            names = getattr(self, "band_labels_", None)
            unit_length = getattr(self, "unit_length_", None)
            return describe_by_bands(record, names, unit_length, self._background())
        labels = record.working_labels
        if record.has_outside and not labels.all():
            # The outside is their context, as a first region that is then dropped.
            table, columns = self._photo_features(record.with_labels(labels))
            table = table[1:]
        else:
            table, columns = self._photo_features(record)
        # The maps are larger than the rest of the record, and have served their turn.
        return record.with_notes({}).with_features(table, columns, [0])

    def _kind(self) -> str:
        return getattr(self, "kind_", self.kind)

    def _background(self) -> Background | None:
        return Background(*self.background_) if hasattr(self, "background_") else None

    def _network(self) -> MapMaker:
        return getattr(self, "backbone_", None) or Backbone.load(self.backbone)

    def _photo_features(self, record: Segmentation) -> tuple[Array, tuple[str, ...]]:
        """Return the table and its columns' names. The first is the hue, an angle."""
        image = record.image
        if self.normalize_exposure:
            image = spread_levels(image, 0, level_range(image)[1])
        labels, n, adjacency = record.working_labels, record.n_regions, record.adjacency
        geometry = _Geometry.of(labels, adjacency)
        _, maps = with_maps(record, self._network(), self.backbone_pixels, self.cache)
        appearance, means = appearance_of(maps), RegionMeans(labels, geometry.areas)

        columns = _colors_and_gradients(image, labels, n)
        for name, found in maps.items():
            name = APPEARANCE if found is appearance else name
            columns[f"texture_{name}"] = means.of_map(found)
        columns |= geometry.shapes()
        if self.position:
            columns |= geometry.positions()
            columns |= _above_and_below(appearance, means, labels.shape)
        columns |= _context("lab", columns["color_lab"], adjacency, geometry)
        columns |= _context(
            APPEARANCE, columns["texture_appearance"], adjacency, geometry
        )

        table = np.hstack([c.reshape(n, -1) for c in columns.values()], dtype="f")
        names = _names(*((name, c.shape[1:]) for name, c in columns.items()))
        return table, names


def _calls_for_bands(item: Item) -> bool:
    """Tell what "auto" makes of an image, without decoding a photo for it."""
    if isinstance(item, Source):
        with item.open(shown=True) as image:
            if image.n_bands <= MOST_COLOR_BANDS and image.dtype == np.uint8:
                return False
    return needs_bands(as_record(item))


class _Geometry(NamedTuple):
    """Each region's size, place and outline."""

    areas: Array  # (n,)
    moments: Array  # (4, n): the means of x, y, x² and y², as shares of the image
    borders: Array  # (n, 3): pixels along the top, the bottom and the sides
    shared: Array  # (n,): the length of the outline towards other regions

    @classmethod
    def of(cls, labels: Array, adjacency: csr_array) -> Self:
        """Measure (h, w) labels, given the (n, n) lengths of their boundaries."""
        n = adjacency.shape[0]
        sums, borders = position_sums(labels, n), border_lengths(labels, n)
        areas = sums[:, 0]
        return cls(areas, sums[:, 1:].T / areas, borders, adjacency.sum(axis=1))

    @property
    def outline(self) -> Array:
        return self.shared + self.borders.sum(axis=1)

    def shapes(self) -> _Columns:
        x, y, xx, yy = self.moments
        return {
            "shape_area": np.log(self.areas / self.areas.sum()),
            "shape_width": np.log(12 * (xx - x * x).clip(1e-12)) / 2,
            "shape_height": np.log(12 * (yy - y * y).clip(1e-12)) / 2,
            "shape_compactness": np.log(16 * self.areas / self.outline**2),
        }

    def positions(self) -> _Columns:
        (x, y, _, _), (top, bottom, sides) = self.moments, self.borders.T / self.outline
        return {
            "position_x": x,
            "position_y": y,
            "position_off_center": abs(x - 0.5),
            "position_top": top,
            "position_bottom": bottom,
            "position_sides": sides,
        }


def _above_and_below(
    appearance: Map, means: RegionMeans, shape: tuple[int, ...]
) -> _Columns:
    """Return the (n, _N_CONTEXT) appearance at a distance from each region."""
    cells = Map(appearance.values[:_N_CONTEXT], appearance.stride).on_grid(
        shape, POOLING_CELL
    )
    rows = np.arange(len(cells))
    return {
        f"position_{side}": means.of_cells(cells.take(rows + step, 0, mode="clip"))
        for side, step in (("above", -_REACH), ("below", _REACH))
    }


def _context(
    name: str, own: Array, adjacency: csr_array, geometry: _Geometry
) -> _Columns:
    """Average (n, k) features over each region's neighbours, and over the image."""
    # One pixel of its own keeps a lone region's neighbourhood defined.
    around = (adjacency @ own + own) / (geometry.shared + 1)[:, None]
    overall = geometry.areas @ own / geometry.areas.sum()
    return {
        f"context_neighbors_{name}": around,
        f"context_image_{name}": np.broadcast_to(overall, own.shape),
    }


def _colors_and_gradients(image: Array, labels: Array, n_regions: int) -> _Columns:
    """Measure an (h, w, 3) image within (h, w) labels."""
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


@functools.lru_cache(maxsize=8)
def _names(*groups: tuple[str, tuple[int, ...]]) -> tuple[str, ...]:
    """Name each column, given each entry's name and the shape of one of its rows."""
    names = []
    for name, shape in groups:
        if shape:
            parts = "lab" if name.endswith("lab") else range(shape[0])
            names += [f"{name}_{part}" for part in parts]
        else:
            names.append(name)
    return tuple(names)
