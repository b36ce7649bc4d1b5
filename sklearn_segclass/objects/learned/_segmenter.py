"""One number for each object, with or without training."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core import state
from sklearn_segclass._core.nested import fixed_seed
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Progress, Seed
from sklearn_segclass._core.validation import check_count, check_number, check_option
from sklearn_segclass.features import Backbone
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.image import (
    Batch,
    Cache,
    ImageTransformer,
    Segmentation,
    reading_of,
)
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import MaskRules, are_numbered, is_mask, painted_images
from sklearn_segclass.io.rasters import OpenImage, check_not_a_stack, check_whole
from sklearn_segclass.labeling import stop_if_asked
from sklearn_segclass.metrics import object_f1_scorer
from sklearn_segclass.objects.learned._examples import (
    MarkedObjects,
    common_diameter,
    gather_examples,
    pixel_side,
)
from sklearn_segclass.objects.learned._finding import Finder
from sklearn_segclass.objects.learned._looking import Eye, Subject
from sklearn_segclass.objects.learned._sizing import size_up_plane, size_up_stack
from sklearn_segclass.objects.learned._tuning import Tuning

_MOST_STEPS, _STEPS_PER_OBJECT = 500, 5
_ONLY_FOR_PREDICTING = "diameter", "threshold", "find_crowds", "tile_size"


class ObjectSegmenter(ImageTransformer):
    """Find and number objects that may touch: nuclei, cells, grains or particles.

    A small network points from each pixel to the centre of its object [1]_. It works
    as shipped, on any exposure, and finds the size of each image's objects by looking
    at it from near and far. Images of any size are read by tiles. In a stack,
    it looks at sections across all three axes.

    `fit` adapts all of the network to masks in which each object has a number of its
    own, to Fiji's ROI sets, or to files of outlines. Not every object need be marked,
    and pixels of `ignore_label` teach nothing. Within a pipeline whose masks hold
    classes for a later step, the shipped network stays as it is.

    Parameters
    ----------
    diameter : float or None, default=None
        The width of a typical object, in pixels; in a stack, those of a plane. None
        finds it for each image.
    threshold : float, default=0.55
        From 0 to 1: how well an object's pixels must agree on its centre. Higher
        gives fewer objects.
    find_crowds : bool, default=True
        Whether to look for small objects that are packed so densely that they pass for
        noise, or for one object. Turn it off if it takes a fine grain for objects.
    partial : bool or "auto", default="auto"
        Whether the background of the masks may hide objects that were not marked.
        Those that the network sees there then teach nothing. "auto" decides for each
        image; False teaches it to leave out a kind of object.
    n_steps : int or None, default=None
        The steps of training. None means five for each marked object, up to 500.
    ignore_label : default=-1
        The value of pixels about which nothing is known.
    upright : bool, default=True
        Apply a file's orientation tag.
    bands : sequence of int or str, or None, default=None
        The bands to use, by name or counted from 0. None means all. Three are taken
        as colours; any other number is averaged, until `fit` learns how to mix them.
    pixel_size : float, tuple, str or None, default=None
        The size of a pixel in µm, or with its unit, in place of what files state. A
        stack has ``(z, y, x)``; without any, its objects are taken to be round.
    axes : str or None, default=None
        The order of the axes, such as "ZYX" or "TYXC", in place of what files state.
    tile_size : int, default=1024
        The side of a tile, as the network sees it. That of a stack's blocks is a
        quarter of it, or less.
    verbose : bool, default=False
        Show the progress of `fit`.
    random_state : int, RandomState or None, default=0
        Seeds the crops that `fit` learns from.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images, or the tiles of one, to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Attributes
    ----------
    network_ : Backbone
    mixture_ : ndarray of shape (n_bands, 3) or None
        From the levelled bands to the network's colours, if it was adapted.
    diameter_, diameter_in_metres_ : float or None
        The size of the marked objects, if all images agree on it. It is tried first.

    References
    ----------
    .. [1] C. Stringer, T. Wang, M. Michaelos and M. Pachitariu, "Cellpose: a generalist
       algorithm for cellular segmentation", Nature Methods 18, 2021.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_segclass import ObjectSegmenter
    >>> ObjectSegmenter().transform([coins()])[0]
    <Segmentation of 303x384 pixels in 24 regions>
    """

    network_: Backbone
    diameter_: float | None
    diameter_in_metres_: float | None

    takes_stacks = True
    works_on_color = False
    former_defaults = MappingProxyType({"find_crowds": False})
    saved = state.table(
        network_=state.having("run"),
        mixture_=state.none_or(state.numbers("bands", "colours")),
        diameter_=state.none_or(state.number()),
        diameter_in_metres_=state.none_or(state.number()),
    )

    def __init__(
        self,
        diameter: float | None = None,
        *,
        threshold: float = 0.55,
        find_crowds: bool = True,
        partial: bool | str = "auto",
        n_steps: int | None = None,
        ignore_label: Any = -1,
        upright: bool = True,
        bands: Sequence[int | str] | None = None,
        pixel_size: Any = None,
        axes: str | None = None,
        tile_size: int = 1024,
        verbose: bool = False,
        random_state: Seed = 0,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.diameter = diameter
        self.threshold = threshold
        self.find_crowds = find_crowds
        self.partial = partial
        self.n_steps = n_steps
        self.ignore_label = ignore_label
        self.upright = upright
        self.bands = bands
        self.pixel_size = pixel_size
        self.axes = axes
        self.tile_size = tile_size
        self.verbose = verbose
        self.random_state = random_state
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def fit(
        self, X: Any, y: Any = None, *, should_stop: Callable[[], bool] | None = None
    ) -> Self:
        """Adapt the network to the marked objects, if there are any.

        Parameters
        ----------
        X : sequence of images
            Planes, stacks or time series.
        y : sequence or None, default=None
            The objects of each image. In a stack, a few marked planes will do.
        should_stop : callable or None, default=None
            Called at each step, without arguments. If it returns true, `fit` raises
            :class:`~sklearn_segclass.labeling.FitCancelled` and changes nothing.

        Returns
        -------
        self
        """
        # Another thread may predict meanwhile, so the work is done on a copy.
        draft = copy.copy(self)
        draft._adapt(draft._fit_batch(X, y), y, should_stop)
        self.__dict__ = draft.__dict__
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit and transform. Masks that are not numbered are left to later steps."""
        batch, rules = self._fit_batch(X, y), MaskRules(None, self.ignore_label)
        if y is not None and not batch.strips:
            is_ours = are_numbered(batch.targets(y), batch.sources, rules)
            self._adapt(batch, y if is_ours else None)
        return self._indexed_like(X, self._transform_batch(batch))

    def predict(self, X: Any) -> Array:
        """Return each image's objects, 1..n and 0 outside, in a 1-D object array."""
        batch = self.check_batch(X)
        n_jobs = self.n_jobs if len(batch.items) == 1 else 1
        return batch.collect(
            self.map_items(partial(self._predict_one, n_jobs), batch.items)
        )

    def transform_one(self, record: Segmentation) -> Segmentation:
        """Return the record with its objects as regions, and label 0 outside."""
        self._check_axes(record.source)
        return record.with_objects(self._held(record.working_source, 1))

    def number_objects(self, image: Any, progress: Progress = id) -> tuple[Plane, int]:
        """Number the objects of one image of any size, holding a few tiles at a time.

        Parameters
        ----------
        image : path, array-like or Source
            TIFF files, memory maps, and Zarr and Dask arrays are read by window.
        progress : callable, default=id
            Is called with the window of each tile that is done.

        Returns
        -------
        numbers : int32 array-like of shape ([Z,] H, W)
            If it is large, it lies in a temporary file, and is read by a slice for each
            axis.
        n_objects : int
        """
        if not isinstance(image, Source):
            image = Source.of(image, reading=reading_of(self))
        self._check_axes(image)
        source, *later = self.check_batch([image]).working_sources
        if later:
            raise ValueError(
                f"{source.name} is a time series. Pass it to predict, or pass each of "
                "its Source's frames() here."
            )
        with source.open() as opened:
            return self._number(opened, self.n_jobs, progress)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the F1 of the objects that match marked ones at an IoU above 0.5."""
        return object_f1_scorer(self, X, y, sample_weight)

    def check_parameters(self) -> None:
        """Raise if a parameter is out of range."""
        if self.diameter is not None:
            check_number(self.diameter, "diameter", positive=True)
        check_number(self.threshold, "threshold", most=1)
        check_option(self.find_crowds, "find_crowds", (True, False))
        check_option(self.partial, "partial", ("auto", True, False))
        check_count(self.n_steps, "n_steps", least=0, optional=True)
        check_count(self.tile_size, "tile_size", least=16)

    def check_state(self) -> None:
        """Require a mixture that gives colours, and sizes above 0."""
        sizes = [s for s in (self.diameter_, self.diameter_in_metres_) if s is not None]
        is_mixture = self.mixture_ is None or self.mixture_.shape[1] == 3
        if not is_mixture or min(sizes, default=1) <= 0:
            raise ValueError("The parts of ObjectSegmenter do not fit together.")

    def saved_state(self) -> dict[str, Any]:
        """Return the fitted attributes; if there are none, with the shipped network."""
        return _unadapted() | super().saved_state()

    def learn(self, batch: Batch, y: Any) -> None:
        """Start from the shipped network."""
        self.__dict__.update(_unadapted())

    def _adapt(
        self, batch: Batch, y: Any, should_stop: Callable[[], bool] | None = None
    ) -> None:
        train = partial(self._train, partial(stop_if_asked, should_stop))
        self.learn_once(batch, y, train, but=_ONLY_FOR_PREDICTING)

    def _train(self, poll: Callable[[], None], batch: Batch, y: Any) -> None:
        targets = [] if y is None or batch.strips else batch.targets(y)
        if self.n_steps == 0 or not any(map(is_mask, targets)):
            return
        parts = list(zip(batch.sources, batch.working_sources, targets, strict=True))
        painted = painted_images(targets, batch.sources, self.ignore_label)
        images = [MarkedObjects.of(*parts[i], self.ignore_label) for i in painted]
        n_objects = sum(len(image.numbers) for image in images)
        if not n_objects:
            raise ValueError("y has not one marked object.")
        rng = np.random.default_rng(fixed_seed(self.random_state))
        examples = gather_examples(images, self.ignore_label, Eye(self.network_), rng)
        n_steps = self.n_steps or min(_STEPS_PER_OBJECT * n_objects, _MOST_STEPS)
        tuning = Tuning(self.network_, examples[0].image.shape[2], n_steps, rng, poll)
        tuning.run(examples, self.partial, self.verbose)
        self.network_, self.mixture_ = tuning.network, tuning.mixture
        self.diameter_, self.diameter_in_metres_ = common_diameter(images)

    def _predict_one(self, n_jobs: int | None, item: Source | Segmentation) -> Array:
        if isinstance(item, Segmentation):
            return self.transform_one(item).labels
        self._check_axes(item)
        return self._held(item, n_jobs)

    def _check_axes(self, source: Source) -> None:
        """Take no bare stack for many bands, unless they were chosen or learnt."""
        if source.reading.bands or getattr(self, "mixture_", None) is not None:
            return
        with source.open() as image:
            if image.raster.is_bare:
                check_not_a_stack(image.raster.shape, source.name)

    def _held(self, source: Source, n_jobs: int | None) -> Array:
        with source.open() as image:
            check_whole(image.shape, source.name)
            return self._number(image, n_jobs, id)[0][whole(image.shape)]

    def _number(
        self, image: OpenImage, n_jobs: int | None, progress: Progress
    ) -> tuple[Plane, int]:
        learnt = self.saved_state()
        eye, expected = Eye(learnt["network_"], self.cache), learnt["diameter_"]
        side = pixel_side(image)
        if side and learnt["diameter_in_metres_"]:
            expected = learnt["diameter_in_metres_"] / side
        subject = Subject(image, learnt["mixture_"], self.find_crowds)
        is_adapted = learnt["mixture_"] is not None
        if len(image.shape) == 3:
            subject, zoom = size_up_stack(
                subject, eye, self.diameter, expected, is_adapted
            )
        else:
            # An adapted network knows only the levels that it was trained on.
            seeks_crowds = self.find_crowds and not is_adapted
            subject, zoom = size_up_plane(
                subject, eye, self.diameter, expected, seeks_crowds
            )
        finder = Finder(eye, self.threshold, self.tile_size, n_jobs)
        return finder.number(subject, zoom, progress)


def _unadapted() -> dict[str, Any]:
    """Return the fitted attributes of a segmenter that has learnt nothing."""
    learnt = dict.fromkeys(["mixture_", "diameter_", "diameter_in_metres_"])
    return {"network_": Backbone.load("objects"), **learnt}
