"""One class for each pixel, at the image's own size."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from sklearn_segclass import _state
from sklearn_segclass._nested import fit_nested, fixed_seed, seeded_clone
from sklearn_segclass._rows import standardization
from sklearn_segclass._typing import Array, Seed, Window
from sklearn_segclass._validation import check_count, check_number
from sklearn_segclass.features import FilterBank
from sklearn_segclass.features._backbone import Backbone, BackboneName
from sklearn_segclass.features._bands import Channels
from sklearn_segclass.features._pixels import GRID, PixelFeatures, reach_of
from sklearn_segclass.image import Batch, ImageStep, reading_of
from sklearn_segclass.image._tiles import side_by_side
from sklearn_segclass.io import Source
from sklearn_segclass.io._mask_colors import ColorTable
from sklearn_segclass.io._masks import with_value
from sklearn_segclass.io._raster import whole
from sklearn_segclass.io._targets import MaskRules
from sklearn_segclass.io._windows import grown, tiles_of, within
from sklearn_segclass.labeling._pixel_examples import (
    UNLABELLED,
    Describer,
    Sample,
    TrainingSet,
    is_sparse,
    plan_visits,
    pool,
)
from sklearn_segclass.labeling._pixel_scores import (
    best_classes,
    classifier_scores,
    log_probabilities,
    network_scores,
)
from sklearn_segclass.labeling._second_pass import (
    REACH,
    revise,
    second_pass_shapes,
    surroundings_at,
    train_second_pass,
)
from sklearn_segclass.metrics import pixel_accuracy_scorer
from sklearn_segclass.neural._perceptron import draw_rows
from sklearn_segclass.neural._pixel_network import (
    FOR_MASKS,
    FOR_SCRIBBLES,
    PixelNetwork,
    train_pixel_network,
)

_NETWORK_ROWS, _CLASSIFIER_ROWS = 200_000, 20_000
_MOST_PIXELS = 2**26  # that are described for the sample, copies included
_MOMENT_ROWS = 4000
_LEAST_SHARE = 1e-3
_DETAIL_SIGMA = 5  # wider scales are context
_QUIET_SECONDS = 2  # a stage that is over sooner shows no progress


class Tile(NamedTuple):
    """The answer for one window of an image.

    Attributes
    ----------
    window : (slice, slice)
        Its rows and columns in the image.
    codes : ndarray of shape (h, w)
        Indices into ``classes_``, in the smallest unsigned type.
    missing : bool ndarray of shape (h, w) or None
        The pixels without data, if there are any. Their codes mean nothing.
    probabilities : float32 ndarray of shape (h, w, n_classes) or None
        If they were asked for. They are 0 for missing pixels.
    """

    window: Window
    codes: Array
    missing: Array | None
    probabilities: Array | None


def _has_probabilities(labeler: "PixelLabeler") -> bool:
    return labeler.classifier is None or hasattr(labeler.classifier, "predict_proba")


def _none_or(saved: _state.Saved) -> _state.Saved:
    return saved._replace(accepts=lambda x, sizes: x is None or saved.accepts(x, sizes))


class PixelLabeler(ImageStep):
    """Learn classes from masks or scribbles, and give each pixel its class.

    A pixel is described by a :class:`FilterBank` on all bands, and by a backbone's
    maps of the image and of a half-size copy. Images of any size are read by windows,
    in `fit` too, and the answer does not depend on the tiling. Missing pixels teach
    nothing and come out as `ignore_label`.

    `y` holds, for each image, a mask that may be only partly labelled, or one value
    for the whole image. If under a fifth is labelled, the masks are taken for
    scribbles, and how common each class is gets estimated from the images [1]_.

    Parameters
    ----------
    classifier : classifier or None, default=None
        Classifies the standardised features. None means a small network, which is
        many times faster than any other, as it never needs all features of a pixel.
    filter_bank : FilterBank or None, default=None
        None means ``FilterBank()``.
    backbone : "textures", path of an ONNX file, or None, default="textures"
        A fixed network. If its maps depend on pixels more than about 110 away, as
        those of "photos" do, the answer depends a little on `tile_size`.
    max_samples : int or None, default=None
        About how many pixels `fit` draws. None means 200,000 for the network, and
        20,000 for a `classifier`.
    balance : float, default=0.1
        From 0 to 1: how far rare classes are weighted up towards the common ones.
    augment : bool, default=True
        Also learn from turned and mirrored copies of slightly other brightness. Turn
        it off where direction or the exact value tells the classes apart.
    ignore_label : default=-1
        The value of unlabelled pixels.
    color_table : dict or None, default=None
        The class of each ``(r, g, b)``, for masks drawn in colour.
    class_names : dict or None, default=None
        The name of each class value, for legends and for the command's tables.
    upright : bool, default=True
        Apply a file's orientation tag.
    bands : sequence of int or None, default=None
        The bands to use, counted from 0. None means all.
    tile_size : int, default=1024
        The side of a tile. Smaller ones need less memory and more time.
    verbose : bool, default=False
        Show the progress of a long `fit`.
    random_state : int, RandomState or None, default=0
        Seeds the sampling and the classifier.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Tiles to work on at once.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    filter_bank_ : FilterBank
    backbone_ : Backbone or None
    classifier_ : classifier or None
    coefs_ : list of ndarray
        The network's weights and biases; empty if there is a `classifier`.
    mean_, scale_ : ndarray of shape (n_features,)
        What standardises the features.
    second_pass_ : list of ndarray
        The weights and bias that revise scores by those around them. They are learnt
        only for the network, and only from masks.
    class_offsets_ : ndarray of shape (n_classes,)
        Added to the log-probabilities, to undo the class shares of scribbles.

    References
    ----------
    .. [1] M. Saerens, P. Latinne and C. Decaestecker, "Adjusting the outputs of a
       classifier to new a priori probabilities", Neural Computation 14(1), 2002.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage.data import coins
    >>> from sklearn_segclass import PixelLabeler
    >>> scribbles = np.full(coins().shape, -1)
    >>> scribbles[[85, 160], :], scribbles[[55, 125], 30:60] = 0, 1  # cloth, coins
    >>> (mask,) = PixelLabeler().fit([coins()], [scribbles]).predict([coins()])
    >>> print(mask[230, 80], mask[195, 45])
    0 1
    """

    works_on_color = False
    saved = _state.table(
        classes_=_state.classes(),
        filter_bank_=_state.having("components_"),
        backbone_=_none_or(_state.having("run")),
        classifier_=_none_or(_state.having("classes_")),
        coefs_=_state.arrays(),
        second_pass_=_state.arrays(),
        mean_=_state.numbers("pixel features"),
        scale_=_state.numbers("pixel features"),
        class_offsets_=_state.numbers("classes"),
    )

    def __init__(
        self,
        classifier: BaseEstimator | None = None,
        *,
        filter_bank: FilterBank | None = None,
        backbone: BackboneName | None = "textures",
        max_samples: int | None = None,
        balance: float = 0.1,
        augment: bool = True,
        ignore_label: Any = -1,
        color_table: ColorTable | None = None,
        class_names: Mapping[Any, str] | None = None,
        upright: bool = True,
        bands: Sequence[int] | None = None,
        tile_size: int = 1024,
        verbose: bool = False,
        random_state: Seed = 0,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.classifier = classifier
        self.filter_bank = filter_bank
        self.backbone = backbone
        self.max_samples = max_samples
        self.balance = balance
        self.augment = augment
        self.ignore_label = ignore_label
        self.color_table = color_table
        self.class_names = class_names
        self.upright = upright
        self.bands = bands
        self.tile_size = tile_size
        self.verbose = verbose
        self.random_state = random_state
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Array:
        """Return each image's mask of classes, at its size, in a 1-D object array."""
        return self._maps(X, probabilities=False)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return each image's probabilities, as float32 of shape (H, W, n_classes)."""
        return self._maps(X, probabilities=True)

    def predict_tiles(
        self, image: Any, *, probabilities: bool = False
    ) -> Iterator[Tile]:
        """Label one image of any size, holding only a few tiles at a time.

        The calling process reads the image, so workers need no access to it.

        Parameters
        ----------
        image : path, array-like or Source
            TIFF files, memory maps, and Zarr and Dask arrays are read by window.
        probabilities : bool, default=False
            Give each class's probability too.

        Returns
        -------
        iterator of Tile
            Named tuples of ``window``, ``codes``, ``missing`` and ``probabilities``,
            row by row. All but the last of a row or column are `tile_size` large.
        """
        check_is_fitted(self)
        self.check_parameters()
        if not isinstance(image, Source):
            image = Source.of(image, reading=reading_of(self))
        return side_by_side(self._tile_tasks([image], probabilities), self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of labelled pixels whose class is right."""
        return pixel_accuracy_scorer(self, X, y, sample_weight)

    def check_parameters(self) -> None:
        """Raise if a parameter is out of range."""
        check_count(self.max_samples, "max_samples", optional=True)
        check_number(self.balance, "balance", most=1)
        check_count(self.tile_size, "tile_size", least=16)

    def check_state(self) -> None:
        """Require layers that lead from the features to the classes."""
        n_features, n_classes = len(self.mean_), len(self.classes_)
        if self.classifier_ is None:
            n_detail = self.filter_bank_.count(_DETAIL_SIGMA)
            is_whole = PixelNetwork(*self.coefs_).fits(n_detail, n_features, n_classes)
        else:
            is_whole = len(self.classifier_.classes_) == n_classes
        shapes = [layer.shape for layer in self.second_pass_]
        if not is_whole or shapes not in ([], second_pass_shapes(n_classes)):
            raise ValueError("The layers of PixelLabeler do not fit together.")

    def learn(self, batch: Batch, y: Any) -> None:
        """Draw a bounded sample of the labelled pixels, and train on it."""
        backbone = None if self.backbone is None else Backbone.load(self.backbone)
        sources, targets = batch.sources, batch.targets(y)
        rules = MaskRules(self.color_table, self.ignore_label).settled(
            targets, sources, self.class_names or ()
        )
        bank = FilterBank() if self.filter_bank is None else clone(self.filter_bank)
        data = TrainingSet(sources, targets, rules, bank.fit(sources))
        indices = self._progress(range(len(sources)), "reading masks", len(sources))
        if not (patches := [p for i in indices for p in data.patches_of(i)]):
            raise ValueError(
                "y has not one labelled pixel that holds data: every mask is all "
                f"ignore_label={self.ignore_label!r}."
            )
        rng = np.random.default_rng(fixed_seed(self.random_state))
        sparse = is_sparse(patches)

        def draw(describe: Describer, n_rows: int, most_pixels: int) -> Sample:
            plan = plan_visits(patches, n_rows, most_pixels, self.augment, rng)
            self.classes_ = plan.classes
            drawn = side_by_side(data.visits(patches, plan, describe, rng), self.n_jobs)
            return pool(
                self._progress(drawn, "describing pixels", plan.visits.sum()),
                plan.counts ** (0 if sparse else 1 - self.balance),
            )

        n_rows = _NETWORK_ROWS if self.classifier is None else _CLASSIFIER_ROWS
        n_rows = self.max_samples or n_rows
        self.filter_bank_, self.backbone_ = bank, backbone
        describe = partial(_features_at, bank, backbone)
        self._train(draw(describe, n_rows, _MOST_PIXELS), sparse, rng)
        self.second_pass_ = []
        if self.classifier is None and not sparse:
            sample = draw(self._surroundings_at, n_rows // 4, _MOST_PIXELS // 4)
            self.second_pass_ = train_second_pass(sample, rng)

    def _train(self, sample: Sample, sparse: bool, rng: np.random.Generator) -> None:
        """Train the network or the classifier. The rows are standardised in place."""
        rows, codes, weights = sample
        moments = standardization(rows[draw_rows(weights, _MOMENT_ROWS, rng)])
        self.mean_, self.scale_ = np.array(moments, np.float32)
        rows -= self.mean_
        rows *= self.scale_
        labelled = codes != UNLABELLED
        if self.classifier is None:
            n_detail = self.filter_bank_.count(_DETAIL_SIGMA)
            recipe = FOR_SCRIBBLES if sparse else FOR_MASKS
            network = train_pixel_network(rows, n_detail, codes, weights, recipe, rng)
            self.classifier_ = None
            self.coefs_ = list(network.for_raw(self.mean_, self.scale_))
            scores_of = network.logits
        else:
            self.classifier_ = fit_nested(
                seeded_clone(self.classifier, int(rng.integers(2**31))),
                rows[labelled],
                codes[labelled],
                weights=weights[labelled],
            )
            self.coefs_ = []
            scores_of = partial(log_probabilities, self.classifier_)
        self.class_offsets_ = np.zeros(len(self.classes_), np.float32)
        if not labelled.all():
            # The classes were taught as equally common; these pixels lie anywhere.
            shares = softmax(scores_of(rows[~labelled]), axis=1).mean(axis=0)
            self.class_offsets_ += (1 - self.balance) * np.log(shares + _LEAST_SHARE)

    def _progress(self, items: Iterable[Any], stage: str, total: int) -> Iterator[Any]:
        if not self.verbose:
            return iter(items)
        return iter(tqdm(items, stage, total, leave=False, delay=_QUIET_SECONDS))

    def _maps(self, X: Any, probabilities: bool) -> Array:
        batch = self.check_batch(X)
        # A tile with its margins is as large as this, so dividing would save nothing.
        tasks = self._tile_tasks(batch.sources, probabilities, 1.5 * self.tile_size)
        images: list[list[list[Array]]] = []
        for (rows, columns), codes, missing, shares in side_by_side(tasks, self.n_jobs):
            if rows.start == columns.start == 0:
                images.append([])
            if columns.start == 0:
                images[-1].append([])
            images[-1][-1].append(
                self._classes(codes, missing) if shares is None else shares
            )
        return batch.collect([_joined(images.pop(0)) for _ in batch.items])

    def _classes(self, codes: Array, missing: Array | None) -> Array:
        classes = self.classes_.take(codes)
        if missing is None:
            return classes
        return with_value(
            classes, missing, MaskRules(None, self.ignore_label).unlabelled
        )

    def _tile_tasks(
        self, sources: Iterable[Source], probabilities: bool, whole_up_to: float = 0
    ) -> Iterator[Callable[[], Tile]]:
        """Read each tile with its margin, and bind it into a task.

        Bound in, it is not scattered by Dask, which would lose it with a worker.
        """
        margin = reach_of(self.filter_bank_, self.backbone_)
        margin += REACH if self.second_pass_ else 0
        for source in sources:
            with source.open() as image:
                self.filter_bank_.check_scale(source, image)
                sides = (n if n <= whole_up_to else self.tile_size for n in image.shape)
                for window in tiles_of(whole(image.shape), *sides):
                    outer = grown(window, margin, image.shape, GRID)
                    channels = self.filter_bank_.read(image, outer)
                    yield partial(self._label, channels, window, outer, probabilities)

    def _label(
        self, channels: Channels, window: Window, outer: Window, probabilities: bool
    ) -> Tile:
        """Label a window, given the channels of `outer`."""
        inner = within(window, outer)
        margin = REACH if self.second_pass_ else 0
        scored = grown(inner, margin, channels.values.shape[1:], GRID)
        scores = self._scores(channels, scored)
        if self.second_pass_:
            scores = revise(scores, *self.second_pass_)
        scores += self.class_offsets_[:, None, None]
        own = within(inner, scored)
        missing = None
        if channels.missing is not None and channels.missing[inner].any():
            missing = channels.missing[inner].copy()
        shares = None
        if probabilities:
            shares = np.moveaxis(softmax(scores[:, *own], axis=0), 0, -1).copy()
            if missing is not None:
                shares[missing] = 0
        return Tile(window, best_classes(scores)[own].copy(), missing, shares)

    def _scores(self, channels: Channels, window: Window) -> Array:
        """Return the first pass's (n_classes, h, w) scores in a window."""
        features = PixelFeatures.of(channels, window, self.filter_bank_, self.backbone_)
        if self.classifier_ is None:
            return network_scores(PixelNetwork(*self.coefs_), features)
        return classifier_scores(self.classifier_, self.mean_, self.scale_, features)

    def _surroundings_at(self, channels: Channels, y: Array, x: Array) -> Array:
        scores = self._scores(channels, whole(channels.values.shape[1:]))
        return surroundings_at(scores, y, x)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.target_tags.required = True
        return tags


def _features_at(
    bank: FilterBank, backbone: Backbone | None, channels: Channels, y: Array, x: Array
) -> Array:
    window = whole(channels.values.shape[1:])
    return PixelFeatures.of(channels, window, bank, backbone).at(y, x)


def _joined(tiles: list[list[Array]]) -> Array:
    """Join rows of (h, w, ...) tiles."""
    return np.concatenate([np.concatenate(row, axis=1) for row in tiles])
