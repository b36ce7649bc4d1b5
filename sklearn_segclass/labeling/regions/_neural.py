"""The scene labeler's classifier: a small neural network in plain arrays."""

from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils import gen_batches

from sklearn_segclass._core import state
from sklearn_segclass._core.nested import fixed_seed
from sklearn_segclass._core.typing import Array, Seed
from sklearn_segclass._core.validation import check_count, check_number
from sklearn_segclass.labeling.regions._base import RowClassifier
from sklearn_segclass.neural import (
    REDUNDANT_INPUTS,
    Perceptron,
    Schedule,
    train_perceptron,
)

_BATCH = 256
_LEAST_STEPS = (100, 600)  # for a table of no rows, and of 500 or more


class NeuralSegmentClassifier(RowClassifier):
    """A multilayer perceptron with dropout, which needs no scaling of its inputs.

    It trains for a fixed number of passes, drawing rows by their weight, and keeps
    nothing but plain arrays.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(256,)
        The rectified units in each layer.
    n_epochs : int, default=12
        Passes over the distinct rows. A small table gets more: 100 to 600 steps.
    learning_rate : float, default=0.003
        The peak of AdamW's rate, which then falls to zero.
    weight_decay : float, default=0.1
        The share of each weight that a step takes off, in units of the rate.
    dropout : float or "auto", default="auto"
        The share of hidden units dropped in training, and of inputs if there are 64
        or more. "auto" is 0.2; with that many inputs it rises to 0.8 as the table
        shrinks from 150 rows for each input to 10. Like the trees of a forest, the
        network then cannot lean on a few inputs that fit some scribbles by chance.
    circular_features : array-like of int, str or bool, default=None
        Columns that hold angles in degrees; they enter as cosine and sine.
    random_state : int, RandomState or None, default=None
        Seeds the start, the draws and the dropout.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coefs_, intercepts_ : list of ndarray
        Each layer's weights, as (inputs, outputs), and biases.
    data_min_, data_max_ : ndarray of shape (n_inputs,)
        Inputs are clipped to the range seen in `fit`, so that one which hardly varied
        there cannot outvote all others.

    References
    ----------
    N. Srivastava et al., "Dropout: a simple way to prevent neural networks from
    overfitting", Journal of Machine Learning Research 15, 2014.

    I. Loshchilov and F. Hutter, "Decoupled weight decay regularization", ICLR 2019.

    Examples
    --------
    >>> from sklearn_segclass import NeuralSegmentClassifier
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "not", "not"]
    >>> NeuralSegmentClassifier(random_state=0).fit(X, y).score(X, y)
    1.0
    """

    saved = state.table(
        coefs_=state.arrays(),
        intercepts_=state.arrays(),
        data_min_=state.numbers("inputs"),
        data_max_=state.numbers("inputs"),
    )

    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...] = (256,),
        *,
        n_epochs: int = 12,
        learning_rate: float = 0.003,
        weight_decay: float = 0.1,
        dropout: float | str = "auto",
        circular_features: ArrayLike | None = None,
        random_state: Seed = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.circular_features = circular_features
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train the network. A weight counts as that many repetitions."""
        hidden = np.atleast_1d(self.hidden_layer_sizes).tolist()
        for width in hidden:
            check_count(width, "hidden_layer_sizes")
        check_count(self.n_epochs, "n_epochs")
        check_number(self.learning_rate, "learning_rate", positive=True)
        check_number(self.weight_decay, "weight_decay")
        if self.dropout != "auto":
            check_number(self.dropout, "dropout", most=0.9)
        rows, codes, weights = self._samples(X, y, sample_weight)
        self.data_min_, self.data_max_ = rows.min(axis=0), rows.max(axis=0)
        targets = np.zeros((len(rows), len(self.classes_)), np.float32)
        targets[np.arange(len(rows)), codes] = weights / weights.max()
        least_steps = min(_LEAST_STEPS[0] + len(rows), _LEAST_STEPS[1])
        dropout = _dropout_for(*rows.shape) if self.dropout == "auto" else self.dropout
        schedule = Schedule(
            max(self.n_epochs * len(rows) // _BATCH, least_steps),
            min(_BATCH, len(rows)),
            self.learning_rate,
            self.weight_decay,
            float(dropout),
        )
        rng = np.random.default_rng(fixed_seed(self.random_state))
        self.coefs_, self.intercepts_ = train_perceptron(
            rows, targets, hidden, schedule, rng
        )
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's probability."""
        return softmax(self._scores(self._rows(X)), axis=1)

    def check_state(self) -> None:
        """Require layers that fit together."""
        widths = [len(self.data_min_), *map(len, self.intercepts_)]
        shapes = [layer.shape for layer in (*self.coefs_, *self.intercepts_)]
        if shapes != [*pairwise(widths), *zip(widths[1:])]:
            raise ValueError(
                "The layers of NeuralSegmentClassifier do not fit together."
            )
        super().check_state()

    def _scores(self, rows: Array) -> Array:
        """Return the (n_rows, n_classes) logits of (n_rows, n_inputs) embedded rows."""
        network = Perceptron(self.coefs_, self.intercepts_)
        parts = (rows[part] for part in gen_batches(len(rows), _BATCH))
        low, high = self.data_min_, self.data_max_
        return np.concatenate([network.logits(part.clip(low, high)) for part in parts])


def _dropout_for(n_rows: int, n_inputs: int) -> float:
    """Return the share that ``dropout="auto"`` stands for."""
    rows_per_input = n_rows / n_inputs if n_inputs >= REDUNDANT_INPUTS else np.inf
    return float(np.interp(np.log(rows_per_input), np.log([10, 150]), [0.8, 0.2]))
