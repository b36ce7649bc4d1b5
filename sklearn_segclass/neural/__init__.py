"""The networks that `fit` trains, on NumPy. That for pixels can be used on its own."""

from sklearn_segclass.neural._adam import AdamW
from sklearn_segclass.neural._arrays import check_range, named, numbered
from sklearn_segclass.neural._convnet import ConvNet, Trace, input_planes
from sklearn_segclass.neural._graph import Node, forward
from sklearn_segclass.neural._perceptron import (
    REDUNDANT_INPUTS,
    Perceptron,
    Schedule,
    draw_rows,
    random_perceptron,
    train_perceptron,
)
from sklearn_segclass.neural._pixel_network import PixelNetwork
from sklearn_segclass.neural._pixel_training import train_pixel_network
from sklearn_segclass.neural._planes import interior, new_planes, shrink
from sklearn_segclass.neural._recipes import (
    FOR_DIRECTED_MASKS,
    FOR_MASKS,
    FOR_STACK_MASKS,
    Recipe,
    for_scribbles,
)
from sklearn_segclass.neural._sides import Side

__all__ = ["PixelNetwork", "Recipe", "train_pixel_network"]
