"""Places on the map, and files of polygons."""
