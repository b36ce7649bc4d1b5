"""Colour image segmentation and segment classification as scikit-learn estimators.

The public names, which ``__init__.pyi`` lists, are imported on first use.
"""

import lazy_loader

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
