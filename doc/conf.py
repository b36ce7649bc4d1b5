"""Sphinx settings. Build with ``sphinx-build -W doc doc/_build``."""

import sklearn_segclass

project = "sklearn-segclass"
author = "the sklearn-segclass developers"
copyright = f"2027, {author}"
release = sklearn_segclass.__version__

extensions = [
    "matplotlib.sphinxext.plot_directive",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"
autodoc_typehints = "none"
numpydoc_show_class_members = False
plot_formats = [("png", 110)]
plot_html_show_formats = plot_html_show_source_link = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
}

html_static_path = ["_static"]
html_css_files = ["tables.css"]
html_theme_options = {
    "description": "Image segmentation and labelling as scikit-learn estimators",
    "page_width": "1200px",
    "show_powered_by": False,
}

# scikit-learn adds these to every estimator, with links into its own manual.
_ROUTING = ("get_metadata_routing", "set_output")


def _skip_member(app, what, name, obj, skip, options):
    """Leave out those, and what a named tuple has only for being one."""
    is_routing = name in _ROUTING or name.endswith("_request")
    is_field = (obj.__doc__ or "").startswith("Alias for field number")
    is_of_tuple = obj is tuple.count or obj is tuple.index
    return is_routing or is_field or is_of_tuple or None


def setup(app):
    app.connect("autodoc-skip-member", _skip_member)
