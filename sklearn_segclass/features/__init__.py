"""Descriptions of blocks, regions and whole images."""

from sklearn_segclass.features._backbone import Backbone
from sklearn_segclass.features._blocks import HSVBlockFeatures
from sklearn_segclass.features._filter_bank import FilterBank
from sklearn_segclass.features._pooler import RegionPooler
from sklearn_segclass.features._regions import RegionFeatures

__all__ = [
    "Backbone",
    "FilterBank",
    "HSVBlockFeatures",
    "RegionFeatures",
    "RegionPooler",
]
