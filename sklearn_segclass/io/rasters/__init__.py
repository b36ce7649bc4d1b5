"""Images: their samples, and what their files say of them."""

from sklearn_segclass.io.rasters._arrays import ArrayRaster
from sklearn_segclass.io.rasters._axes import (
    UNNAMED,
    Picking,
    check_axes,
    check_not_a_stack,
    ends_in_bands,
)
from sklearn_segclass.io.rasters._band_names import check_bands, find_bands
from sklearn_segclass.io.rasters._extent import Extent, extent_of, kind_of
from sklearn_segclass.io.rasters._levels import FIXED_BY_TYPE, LevelScale, learn_levels
from sklearn_segclass.io.rasters._limits import MAX_BYTES, MAX_PIXELS, check_whole
from sklearn_segclass.io.rasters._names import (
    IMAGE_SUFFIXES,
    MASK_SUFFIXES,
    RAW_SUFFIXES,
    VENDOR_SUFFIXES,
    Reference,
    is_file,
    suffix_of,
    zarr_headers,
)
from sklearn_segclass.io.rasters._opening import decoding, needs_path
from sklearn_segclass.io.rasters._pictures import PictureRaster
from sklearn_segclass.io.rasters._pixel_size import PixelSize
from sklearn_segclass.io.rasters._previews import blank_pixels, preview, thinned
from sklearn_segclass.io.rasters._raster import Alpha, Raster
from sklearn_segclass.io.rasters._references import gap_among, natural_key, picked
from sklearn_segclass.io.rasters._rgb import MOST_COLOR_BANDS, check_colors
from sklearn_segclass.io.rasters._samples import OpenImage, survey_windows
from sklearn_segclass.io.rasters._sidecars import header_of
from sklearn_segclass.io.rasters._stack_writing import Form, write_stack
from sklearn_segclass.io.rasters._turn import Turn
from sklearn_segclass.io.rasters._vendors import has_reader
from sklearn_segclass.io.rasters._vrt import files_of
from sklearn_segclass.io.rasters._writing import write_png, write_tiff
from sklearn_segclass.io.rasters._zarr import ZarrRaster
from sklearn_segclass.io.rasters._zarr_writing import write_zarr
