"""The job that finds a photo's classes."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from joblib import effective_n_jobs

from sklearn_segclass._core.spool import Plane, scratch
from sklearn_segclass._core.typing import Array, Progress
from sklearn_segclass.image import tinted
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters import preview, thinned
from sklearn_segclass.labeling import is_tiled, predicted_tiles
from sklearn_segclass.results._jobs import Job, Outcome
from sklearn_segclass.results._legends import Legend, legend_of
from sklearn_segclass.results._mask_types import mask_type
from sklearn_segclass.results._overlays import preview_step

# Many cores get smaller tiles, which need less memory, but more time for the margins.
_FEW_CORES, _SMALL_TILE = 2, 640


@dataclass(frozen=True)
class Labelling(Job):
    """Find a photo's classes."""

    command: ClassVar[str] = "label"

    @property
    def is_tiled(self) -> bool:
        """Whether the model reads an image by windows."""
        return is_tiled(self.model)

    @property
    def names(self) -> dict[Any, str]:
        """The name of each class value, in the model's order."""
        known = self.model[-1].class_names or {}
        return {c: str(known.get(c, c)) for c in self.model[-1].classes_.tolist()}

    @cached_property
    def legend(self) -> Legend:
        """The stored values, with the colours of the training masks if they had any."""
        return legend_of(self.model[-1], self.names)

    def share_tiles(self, n_jobs: int) -> None:
        """Have the tiles of one image run side by side, and small enough for that."""
        super().share_tiles(n_jobs)
        labeler = self.model[-1]
        is_chosen = labeler.tile_size != type(labeler)().tile_size
        if effective_n_jobs(n_jobs) > _FEW_CORES and not is_chosen:
            labeler.set_params(tile_size=_SMALL_TILE)

    def __call__(
        self, source: Source, parts: Collection[str], progress: Progress = id
    ) -> Outcome:
        names, _, no_data = self.legend
        shape, n_classes = source.shape(), len(names)
        values: Array = np.array([*names, no_data], mask_type(max(*names, no_data)))
        no_data_code = np.min_scalar_type(n_classes).type(n_classes)
        mask = scratch(shape, values.dtype)
        counts = np.zeros(n_classes + 1, int)
        n_with_data = math.prod(shape)  # also those outside all objects
        is_wanted = "probabilities" in parts
        probabilities = scratch((*shape, n_classes), np.float32) if is_wanted else None
        tiles = predicted_tiles(self.model, source, is_wanted)
        for window, codes, blank, shares in tiles:
            if blank is not None:
                n_with_data -= int(np.count_nonzero(blank))
                codes = np.where(blank, no_data_code, codes)
            mask[window] = values[codes]
            for rows in np.array_split(codes, 16):  # bincount widens what it is given
                counts += np.bincount(rows.ravel(), minlength=len(counts))
            if probabilities is not None and shares is not None:
                if blank is not None:
                    shares = np.where(blank[..., None], np.nan, shares)
                probabilities[window] = shares
            progress(window)
        cover = (counts[:-1] / max(n_with_data, 1)).tolist()
        draws = "overlay" in parts and len(shape) == 2
        return Outcome(
            mask,
            self.legend,
            dict(zip(names.values(), cover, strict=True)),
            self._overlay(source, mask) if draws else None,
            probabilities,
        )

    def _overlay(self, source: Source, mask: Plane) -> Array:
        step = preview_step(mask.shape) if self.is_tiled else 1
        values = thinned(mask.__getitem__, mask.shape, step)
        return tinted(preview(source, step), values, self.legend.palette)
