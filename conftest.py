"""Settings that have to be in place before SciPy, Matplotlib and BLAS are imported."""

import importlib.util
import os

os.environ["SCIPY_ARRAY_API"] = "1"  # without it, scikit-learn skips one check
os.environ["MPLBACKEND"] = "Agg"
os.environ["NAPARI_CONFIG"] = ""  # so that the user's settings stay as they are
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # tests run side by side

if not importlib.util.find_spec("napari"):  # its modules are imported for doctests
    collect_ignore = ["sklearn_segclass/painting/window"]
