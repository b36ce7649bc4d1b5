"""The networks that `fit` trains, on NumPy. That for pixels can be used on its own."""

from sklearn_segclass.neural._pixel_network import (
    PixelNetwork,
    Recipe,
    train_pixel_network,
)

__all__ = ["PixelNetwork", "Recipe", "train_pixel_network"]
