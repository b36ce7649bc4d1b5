"""The band segmenter beside SLIC, which is handed bands that are standardised."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from skimage.segmentation import slic

from benchmarks.band_quality import (
    FIELDS,
    by_ours,
    n_regions_for,
    read_cuts,
    standardised,
)
from benchmarks.timing import Case

LARGE_SIDE = 3000


def cases(data: Path) -> Iterator[Case]:
    images = {x: next(read_cuts(data / "fields" / x / "test"))[0] for x in FIELDS}
    margins = [(0, LARGE_SIDE - side) for side in images["landsat"].shape[:2]]
    images["landsat mirrored"] = np.pad(
        images["landsat"], [*margins, (0, 0)], "reflect"
    )
    for name, bands in images.items():
        n_regions = n_regions_for(bands)
        peer = partial(slic, standardised(bands), n_regions, 0.3, convert2lab=False)
        size = f"{name} {'x'.join(map(str, bands.shape))}"
        yield Case("make_band_segmenter", size, partial(by_ours, bands), "slic", peer)
