"""Reading images, masks and class tables. No other layer opens such files."""

from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.geo._polygons import Polygons
from sklearn_segclass.io.masks._masks import read_mask
from sklearn_segclass.io.rasters._limits import MAX_PIXELS as MAX_PIXELS
from sklearn_segclass.io.rasters._pixel_size import PixelSize
from sklearn_segclass.io.rasters._reading import Reading as Reading
from sklearn_segclass.io.rasters._references import ImageFile, Joined
from sklearn_segclass.io.rasters._samples import Samples
from sklearn_segclass.io.rasters._source import Source, read_image, read_samples

__all__ = [
    "ImageFile",
    "Joined",
    "PixelSize",
    "Place",
    "Polygons",
    "Samples",
    "Source",
    "read_image",
    "read_mask",
    "read_samples",
]
