"""Descriptions of blocks, regions and whole images."""

from sklearn_segclass.features._backbone import Backbone
from sklearn_segclass.features._blocks import HSVBlockFeatures
from sklearn_segclass.features._filter_bank import FilterBank
from sklearn_segclass.features._pixels import PixelDescriber, PixelFeatures
from sklearn_segclass.features._pooler import RegionPooler
from sklearn_segclass.features._regions import RegionFeatures
from sklearn_segclass.features._table import RegionTable
from sklearn_segclass.features._transformer import RegionTransformer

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
