"""Painting on images, and seeing the answer at once. Only ``window`` needs napari."""

from sklearn_segclass.painting._project import Project
from sklearn_segclass.painting._screen import check_window
from sklearn_segclass.painting._session import Session

__all__ = ["Project", "Session", "check_window"]
