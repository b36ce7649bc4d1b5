"""The regions of any image: by the photos' segmenter, or else by its bands."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sklearn_segclass._core.typing import Progress
from sklearn_segclass.features import band_moments
from sklearn_segclass.grid.label_maps import renumber_inside
from sklearn_segclass.image import Segmentation, outlined
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters import MOST_COLOR_BANDS, blank_pixels
from sklearn_segclass.results._jobs import Job, Outcome
from sklearn_segclass.results._legends import NUMBERS, PALETTE, Legend
from sklearn_segclass.results._mask_types import mask_type, narrowed
from sklearn_segclass.segmentation import BandRegionMerger


@dataclass(frozen=True)
class Segmenting(Job):
    """Find an image's regions, and describe them if they are to be polygons."""

    n_regions: int | None
    merger: BandRegionMerger | None = None  # for what is no photo
    merges_photos: bool = False  # by that one too
    command: ClassVar[str] = "segment"
    has_tables: ClassVar[bool] = False

    def takes_tiles_of(self, source: Source) -> bool:
        """Tell whether an image is read by windows."""
        return self.merger is not None and (self.merges_photos or not is_photo(source))

    def share_tiles(self, n_jobs: int) -> None:
        """Have the tiles of one image run side by side."""
        if self.merger is not None:
            self.merger.set_params(n_jobs=n_jobs)

    def __call__(
        self, source: Source, parts: Collection[str], progress: Progress = id
    ) -> Outcome:
        if self.merger is not None and self.takes_tiles_of(source):
            outcome = _merged(self.merger, source, progress)
        else:
            outcome = self._by_model(source, parts)
        if "polygons" in parts or "geopackage" in parts:
            return outcome._replace(attributes=band_moments(source, outcome.mask))
        return outcome

    def _by_model(self, source: Source, parts: Collection[str]) -> Outcome:
        photo = Segmentation(source)
        (regions,) = self.model.transform([photo])
        if self.n_regions:
            regions = regions.at_most(self.n_regions)
        labels, n_regions = regions.labels, regions.n_regions
        blank = blank_pixels(source)
        if blank is not None:
            labels, n_regions = renumber_inside(labels, blank)
        drawn = outlined(photo.image, labels) if "overlay" in parts else None
        mask = labels.astype(mask_type(n_regions))
        return Outcome(mask, Legend({}, PALETTE, 0), {}, drawn)


def is_photo(source: Source) -> bool:
    """Tell whether a file states nothing that marks it as a measurement."""
    with source.open(shown=True) as image:
        raster = image.raster
        return not (
            image.n_bands > MOST_COLOR_BANDS
            or image.dtype != np.uint8
            or raster.no_data
            or raster.read_gdal_mask
            or image.place
            or image.pixel_size
        )


def _merged(merger: BandRegionMerger, source: Source, progress: Progress) -> Outcome:
    labels, n_regions = merger.predict_by_tiles(source, progress)
    return Outcome(narrowed(labels, mask_type(n_regions)), NUMBERS, {}, None)
