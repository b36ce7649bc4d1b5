"""Descriptions of blocks, regions and whole images."""

from sklearn_segclass.features._backbone import SHIPPED, Backbone, BackboneName
from sklearn_segclass.features._band_statistics import band_moments, has_band_features
from sklearn_segclass.features._bands import (
    Channels,
    check_has_data,
    for_model,
    for_training,
    has_physical_values,
    read_channels,
    read_strips,
    sample_pixels,
    sample_sizes,
    with_bands,
)
from sklearn_segclass.features._blocks import HSVBlockFeatures
from sklearn_segclass.features._defaults import described
from sklearn_segclass.features._exposure import (
    NOISE_RANGE,
    Exposure,
    Levels,
    Spread,
    uneven_light,
)
from sklearn_segclass.features._filter_bank import FilterBank
from sklearn_segclass.features._maps import (
    APPEARANCE,
    PHOTO_PIXELS,
    Map,
    MapMaker,
    Maps,
    MapsOf,
    RegionMeans,
    appearance_of,
    with_maps,
)
from sklearn_segclass.features._memory import ImageMemory
from sklearn_segclass.features._onnx_file import contents, numbers
from sklearn_segclass.features._pixels import GRID, PixelDescriber, PixelFeatures
from sklearn_segclass.features._pooler import RegionPooler
from sklearn_segclass.features._regions import RegionFeatures
from sklearn_segclass.features._slabs import Slab, SlabReader
from sklearn_segclass.features._spread import measure_spread
from sklearn_segclass.features._table import RegionTable
from sklearn_segclass.features._transformer import RegionTransformer
from sklearn_segclass.features._view import (
    View,
    metres_of,
    missing_in,
    plane_step_of,
    planes_per_step,
    shape_at,
    usual_size,
)

__all__ = [
    "Backbone",
    "FilterBank",
    "HSVBlockFeatures",
    "PixelDescriber",
    "PixelFeatures",
    "RegionFeatures",
    "RegionPooler",
    "RegionTable",
    "RegionTransformer",
]
