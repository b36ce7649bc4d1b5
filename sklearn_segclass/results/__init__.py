"""What the front ends write: legends, tables, maps and stamps, for whole folders."""

from sklearn_segclass.results._polygons import write_polygons

__all__ = ["write_polygons"]
