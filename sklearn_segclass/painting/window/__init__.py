"""The napari plugin. It shows a `Session`, and decides nothing itself."""

from sklearn_segclass.painting.window._opening import open_window, run_window
from sklearn_segclass.painting.window._widget import PaintingWidget

__all__ = ["PaintingWidget", "open_window", "run_window"]
