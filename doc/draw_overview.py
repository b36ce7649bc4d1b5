"""Redraw the README's picture: ``python doc/draw_overview.py``."""

import runpy
from pathlib import Path

import matplotlib

matplotlib.use("Agg")
doc = Path(__file__).parent
example = runpy.run_path(doc.parent / "examples/plot_0_three_kinds_of_image.py")
example["figure"].savefig(doc / "_static/overview.jpg", pil_kwargs={"quality": 85})
