"""The networks that `fit` trains, on NumPy. That for pixels can be used on its own."""

from sklearn_segclass.neural._adam import AdamW
from sklearn_segclass.neural._arrays import check_range
from sklearn_segclass.neural._convnet import ConvNet, input_planes
from sklearn_segclass.neural._graph import Node, forward
from sklearn_segclass.neural._perceptron import (
    REDUNDANT_INPUTS,
    Perceptron,
    Schedule,
    draw_rows,
    train_perceptron,
)
from sklearn_segclass.neural._pixel_network import (
    FOR_DIRECTED_MASKS,
    FOR_MASKS,
    FOR_STACK_MASKS,
    PixelNetwork,
    Recipe,
    for_scribbles,
    train_pixel_network,
)
from sklearn_segclass.neural._planes import interior, shrink

__all__ = ["PixelNetwork", "Recipe", "train_pixel_network"]
