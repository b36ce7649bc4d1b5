"""One class for each pixel, at the image's own size."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from sklearn_segclass._core import state
from sklearn_segclass._core.nested import fixed_seed
from sklearn_segclass._core.typing import Array, Seed, Window
from sklearn_segclass._core.validation import check_count, check_number, check_option
from sklearn_segclass.features import (
    Backbone,
    BackboneName,
    FilterBank,
    ImageMemory,
    for_model,
    for_training,
)
from sklearn_segclass.grid.tiles import side_by_side
from sklearn_segclass.image import Batch, Cache, ImageStep, Segmentation
from sklearn_segclass.io.masks import ColorTable, MaskRules, with_value
from sklearn_segclass.io.rasters import OpenImage
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling.pixels._levelling import EXPOSURES
from sklearn_segclass.labeling.pixels._looking import Look
from sklearn_segclass.labeling.pixels._model import PixelModel
from sklearn_segclass.labeling.pixels._refit import refit
from sklearn_segclass.labeling.pixels._stopping import ShouldStop
from sklearn_segclass.labeling.pixels._tiles import Tile, Tiling
from sklearn_segclass.labeling.pixels._training import PixelTraining
from sklearn_segclass.metrics import pixel_accuracy_scorer


def _has_probabilities(labeler: "PixelLabeler") -> bool:
    return labeler.classifier is None or hasattr(labeler.classifier, "predict_proba")


class PixelLabeler(ImageStep):
    """Learn classes from masks or scribbles, and give each pixel its class.

    A pixel is described by a :class:`FilterBank` on all bands, and by a backbone's
    maps of the image and of a half-size copy. In a stack, filters in three dimensions
    join those of each plane. Images of any size are read by windows, in `fit` too, and
    the answer does not depend on the tiling. Missing pixels teach nothing and come out
    as `ignore_label`.

    `y` holds, for each image, a mask that may be only partly labelled, or one value
    for the whole image. If under a fifth is labelled, the masks are taken for
    scribbles, and how common each class is gets estimated from the images [1]_. In
    fuller masks, the outlines of objects and the gaps between them weigh more [2]_.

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
        Also learn from turned and mirrored copies of other brightness. Turn
        it off where direction or the exact value tells the classes apart.
    exposure : {"auto", "relative", "absolute"}, default="auto"
        "relative" levels each band of each image, so that exposure, offset and bit
        depth change nothing. "absolute" keeps the values. "auto" keeps those of
        calibrated images and maps and levels the rest, unless the labels of several
        images clearly call for the other way.
    ignore_label : default=-1
        The value of unlabelled pixels.
    color_table : dict or None, default=None
        The class of each ``(r, g, b)``, for masks drawn in colour.
    class_names : dict or None, default=None
        The name of each class value, for legends and for the command's tables.
    upright : bool, default=True
        Apply a file's orientation tag.
    bands : sequence of int or str, or None, default=None
        The bands to use, by name or counted from 0. None means all.
    pixel_size : float, tuple, str or None, default=None
        The size of a pixel in µm, or with its unit, in place of what files state.
    axes : str or None, default=None
        The order of the axes, such as "ZYX" or "TYXC", in place of what files state.
    tile_size : int, default=1024
        The side of a tile. Smaller ones need less memory and more time.
    warm_start : bool, default=False
        Let the network go on from the last `fit`, if that was to strokes on the same
        images. With a `cache`, that is quick enough to follow each stroke. What was
        erased since is forgotten.
    verbose : bool, default=False
        Show the progress of a long `fit`.
    random_state : int, RandomState or None, default=0
        Seeds the sampling and the classifier.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Tiles to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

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
    exposure_ : list of ndarray
        What the levelling knows of the training images; empty if values are kept.
    pixel_size_ : ndarray of shape (2,) or None
        The height and width of a pixel in metres, if the training images stated them.
        An image that states others is labelled at this size.
    plane_step_ : float or None
        How many pixels apart the planes lie, if all training images were stacks. None
        means a model of planes, which labels a stack plane by plane.
    is_directed_ : bool
        Whether a model of stacks tells directions apart, as it does with masks of eight
        or more stacks, or without `augment`.

    References
    ----------
    .. [1] M. Saerens, P. Latinne and C. Decaestecker, "Adjusting the outputs of a
       classifier to new a priori probabilities", Neural Computation 14(1), 2002.
    .. [2] O. Ronneberger, P. Fischer and T. Brox, "U-Net: convolutional networks for
       biomedical image segmentation", MICCAI 2015.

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
    takes_stacks = True
    _should_stop: ShouldStop | None = None  # during a fit
    former_defaults = MappingProxyType({"exposure": "absolute"})
    saved = state.table(
        classes_=state.classes(),
        filter_bank_=state.having("components_"),
        backbone_=state.none_or(state.having("run")),
        classifier_=state.none_or(state.having("classes_")),
        coefs_=state.arrays(),
        second_pass_=state.arrays(),
        mean_=state.numbers("pixel features"),
        scale_=state.numbers("pixel features"),
        class_offsets_=state.numbers("classes"),
        exposure_=state.arrays(),
        pixel_size_=state.none_or(state.numbers("sides")),
        plane_step_=state.optional(
            state.Saved("a distance", lambda x, _: x is None or 0.1 < x < np.inf)
        ),
        is_directed_=state.optional(
            state.Saved("True or False", lambda x, _: isinstance(x, bool))
        ),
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
        exposure: str = "auto",
        ignore_label: Any = -1,
        color_table: ColorTable | None = None,
        class_names: Mapping[Any, str] | None = None,
        upright: bool = True,
        bands: Sequence[int | str] | None = None,
        pixel_size: Any = None,
        axes: str | None = None,
        tile_size: int = 1024,
        warm_start: bool = False,
        verbose: bool = False,
        random_state: Seed = 0,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.classifier = classifier
        self.filter_bank = filter_bank
        self.backbone = backbone
        self.max_samples = max_samples
        self.balance = balance
        self.augment = augment
        self.exposure = exposure
        self.ignore_label = ignore_label
        self.color_table = color_table
        self.class_names = class_names
        self.upright = upright
        self.bands = bands
        self.pixel_size = pixel_size
        self.axes = axes
        self.tile_size = tile_size
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def fit(
        self, X: Any, y: Any = None, *, should_stop: ShouldStop | None = None
    ) -> Self:
        """Learn the classes. If that fails or is cancelled, the model stays as it was.

        Parameters
        ----------
        X : sequence of images
            Arrays, paths or records, of any sizes.
        y : sequence
            For each image a mask, :class:`~sklearn_segclass.labeling.Strokes`, or one
            class for all of it.
        should_stop : callable or None, default=None
            Called often, without arguments. If it returns true, `fit` raises
            :class:`~sklearn_segclass.labeling.FitCancelled`.

        Returns
        -------
        self
        """
        # Another thread may predict meanwhile, so the work is done on a copy.
        draft = object.__new__(type(self))
        draft.__dict__ = dict(vars(self))
        draft._should_stop = should_stop
        draft._fit_batch(X, y)
        del draft._should_stop
        self.__dict__ = draft.__dict__
        return self

    def predict(self, X: Any) -> Array:
        """Return each image's mask of classes, at its size, in a 1-D object array."""
        return self._maps(X, probabilities=False)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return each image's float32 probabilities, with a last axis of classes."""
        return self._maps(X, probabilities=True)

    def predict_tiles(
        self, image: Any, *, probabilities: bool = False, window: Window | None = None
    ) -> Iterator[Tile]:
        """Label one image of any size, holding only a few tiles at a time.

        The calling process reads the image, so workers need no access to it.

        Parameters
        ----------
        image : path, array-like, Source or Segmentation
            TIFF files, memory maps, and Zarr and Dask arrays are read by window.
        probabilities : bool, default=False
            Give each class's probability too.
        window : tuple of slices, or None, default=None
            Yield only the tiles that cover this part of the image. They may reach past
            its rows and columns, but not past its planes.

        Returns
        -------
        iterator of Tile
            Named tuples of ``window``, ``codes``, ``missing`` and ``probabilities``,
            row by row. All but the last of a row or column are `tile_size` large, or
            about as large at the model's pixel size. Those of a stack are blocks of up
            to 64 planes.
        """
        batch = self.check_batch([image])
        if len(batch.items) > 1:
            raise ValueError(
                f"{batch.sources[0].name} is a time series, and predict_tiles takes "
                "one frame at a time. Source.frames() gives them."
            )
        tasks = self._tile_tasks(batch, probabilities, window=window)
        return side_by_side(tasks, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of labelled pixels whose class is right."""
        return pixel_accuracy_scorer(self, X, y, sample_weight)

    def check_parameters(self) -> None:
        """Raise if a parameter is out of range."""
        check_count(self.max_samples, "max_samples", optional=True)
        check_number(self.balance, "balance", most=1)
        check_option(self.exposure, "exposure", EXPOSURES)
        check_count(self.tile_size, "tile_size", least=16)

    def check_state(self) -> None:
        """Require layers that lead from the features to the classes."""
        if not self._model().is_whole(len(self.classes_)):
            raise ValueError("The layers of PixelLabeler do not fit together.")

    def learn(self, batch: Batch, y: Any) -> None:
        """Draw a bounded sample of the labelled pixels, and train on it."""
        if self.warm_start:
            self._train(batch, y)
        else:
            self.__dict__.pop("_session", None)
            self.learn_once(batch, y, self._train, but=("tile_size", "_should_stop"))

    def _train(self, batch: Batch, y: Any) -> None:
        data = LabelledImages.of(self, batch, y)
        seed = fixed_seed(self.random_state)
        training = PixelTraining(
            bank=FilterBank() if self.filter_bank is None else clone(self.filter_bank),
            backbone=None if self.backbone is None else Backbone.load(self.backbone),
            classifier=self.classifier,
            max_samples=self.max_samples,
            balance=self.balance,
            augment=self.augment,
            exposure="absolute" if batch.strips else self.exposure,
            warm_start=self.warm_start,
            verbose=self.verbose,
            n_jobs=self.n_jobs,
            cache=self.cache,
            seed=seed,
            rng=np.random.default_rng(seed),
            should_stop=self._should_stop,
        )
        sources = for_training(self.sources_of(batch))
        session = self.__dict__.pop("_session", None)
        if self.warm_start and self.classifier is None:
            self.classes_, model, self._session = refit(
                training, data, sources, session
            )
        else:
            self.classes_, model = training.run(data, sources)
        for name, value in model._asdict().items():
            setattr(self, f"{name}_", value)

    def _model(self) -> PixelModel:
        # Older models lack these two, and are all of planes.
        fitted: Any = {"plane_step_": None, "is_directed_": False} | vars(self)
        return PixelModel(*(fitted[f"{name}_"] for name in PixelModel._fields))

    def _tile_tasks(
        self,
        batch: Batch,
        probabilities: bool,
        whole_up_to: float = 0,
        window: Window | None = None,
    ) -> Iterator[Callable[[], Tile]]:
        model = self._model()
        optics = model.optics(self.cache, self.warm_start)
        for item, source in zip(batch.items, self.sources_of(batch), strict=True):
            source = for_model(source, len(model.filter_bank.mean_))
            with source.open() as image:
                self._check_axes(image)
                self._check_scale(image)
                shape = item.shape if isinstance(item, Segmentation) else image.shape
                look = Look(optics, ImageMemory(self.cache, source, image), shape)
                tiling = Tiling(model, look, self.tile_size, whole_up_to)
                yield from tiling.tasks(window, probabilities)

    def _check_axes(self, image: OpenImage) -> None:
        is_flat = len(image.shape) == 2 or image.shape[0] == 1
        if is_flat and self._model().plane_step is not None:
            raise ValueError(
                f"{image.name} is read as a single plane, but the model learnt from "
                "stacks and looks at the planes above and below. If it is a stack, say "
                "so, as in axes='ZYX' or --axes ZYX; if not, train a model on "
                "planes."
            )

    def _check_scale(self, image: OpenImage) -> None:
        """Refuse values far from those that the model keeps; an old one only warns."""
        message = None if self.exposure_ else self.filter_bank_.other_scale(image)
        if message and hasattr(self, "former_reading_"):
            warnings.warn(message, stacklevel=2)
        elif message:
            raise ValueError(message)

    def _maps(self, X: Any, probabilities: bool) -> Array:
        batch = self.check_batch(X)
        # A tile with its margins is as large as this, so dividing would save nothing.
        whole_up_to = 1.5 * self.tile_size
        tasks = self._tile_tasks(batch, probabilities, whole_up_to)
        maps: list[Array] = []
        tiles: list[Tile] = []
        for tile in side_by_side(tasks, self.n_jobs):
            if tiles and not any(span.start for span in tile.window):
                maps.append(self._map_of(tiles))
                tiles = []
            tiles.append(tile)
        return batch.collect([*maps, self._map_of(tiles)])

    def _map_of(self, tiles: list[Tile]) -> Array:
        """Join an image's probabilities or, if the tiles have none, its classes."""
        windows, codes, missing, shares = zip(*tiles, strict=True)
        if shares[0] is not None:
            return _joined(windows, shares)
        classes = self.classes_[_joined(windows, codes)]
        if all(part is None for part in missing):
            return classes
        unlabelled = MaskRules(None, self.ignore_label).unlabelled
        return with_value(classes, _joined(windows, missing), unlabelled)

    def __getstate__(self) -> dict[str, Any]:
        # What a warm start goes on from is large, and a fresh fit brings it back.
        state = super().__getstate__()
        state.pop("_session", None)
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.target_tags.required = True
        return tags


def _joined(windows: Sequence[Window], parts: Sequence[Array | None]) -> Array:
    """Put the parts of all tiles together; one that is None holds zeros."""
    given = [(w, x) for w, x in zip(windows, parts, strict=True) if x is not None]
    first = given[0][1]
    if len(windows) == 1:
        return first
    shape = [span.stop for span in windows[-1]]
    joined = np.zeros((*shape, *first.shape[len(shape) :]), first.dtype)
    for window, part in given:
        joined[window] = part
    return joined
