"""Places on the map, and files of polygons."""

from sklearn_segclass.io.geo._crs_sidecar import sidecar_of, update_sidecar
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.geo._polygons import Polygons, is_vector, layer_of, version_of
from sklearn_segclass.io.geo._writing import (
    Feature,
    check_geopackage,
    write_geojson,
    write_geopackage,
)
