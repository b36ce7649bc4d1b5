"""Settings that have to be in place before SciPy, Matplotlib and BLAS are imported."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # without it, scikit-learn skips one check
os.environ["MPLBACKEND"] = "Agg"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # tests run side by side
