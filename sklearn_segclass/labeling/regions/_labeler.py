"""The last step of a labeler: from described regions to class masks."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from sklearn_segclass._core import state
from sklearn_segclass._core.nested import (
    fit_nested,
    fixed_seed,
    pass_angles,
    rows_for,
    seeded_clone,
)
from sklearn_segclass._core.typing import Array, Seed
from sklearn_segclass._core.validation import check_count, check_number, check_option
from sklearn_segclass.features import described, has_band_features
from sklearn_segclass.grid.enlarge import nearest_cells, resize_nearest
from sklearn_segclass.grid.label_maps import paint
from sklearn_segclass.image import Batch, Cache, ImageStep, Segmentation, remembered
from sklearn_segclass.io.masks import ColorTable, MaskRules, with_value
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling.regions._agreement import agree, can_agree
from sklearn_segclass.labeling.regions._examples import (
    Examples,
    choose_examples,
    pool_examples,
)
from sklearn_segclass.labeling.regions._one_vs_all import OneVsAllSegmentClassifier
from sklearn_segclass.labeling.regions._smoothing import smooth
from sklearn_segclass.metrics import labelled_overlaps, pixel_accuracy_scorer

_BLOCK_RULES = ("majority", "median")


class _Classified(NamedTuple):
    """One image's regions, as the classifier reads them and as they are labelled."""

    rows: Array  # (n_regions, n_features)
    codes: Array  # (n_regions,) indices into `classes_`
    agreed: Array | None = None  # (n_regions, n_classes) probabilities, if smoothed


_ValuesOf = Callable[[_Classified], Array]


def _has_probabilities(labeler: "SegmentLabeler") -> bool:
    return hasattr(getattr(labeler, "classifier_", labeler.classifier), "predict_proba")


class SegmentLabeler(ImageStep):
    """Learn classes from masks, and give each segment of an image its class.

    `y` holds, for each image, a mask that may be only partly labelled, or one value
    for the whole image. Images without a labelled pixel are skipped.

    It sorts objects too: a dab on a few of each kind is enough. Marks outside the
    regions teach nothing, and those pixels come out as `ignore_label`, with scores and
    probabilities of 0.

    Parameters
    ----------
    classifier : classifier or None, default=None
        Classifies the regions' features. None means
        :class:`OneVsAllSegmentClassifier`, with ``weigh_features`` for the features of
        bands. If it takes ``sample_weight``, a region weighs the root of its labelled
        area.
    train_on : {"auto", "blocks", "segments"}, default="auto"
        Learn from the blocks that the segments were clustered from, or from the
        segments. "auto" takes the blocks if there are any.
    max_samples_per_class : int or None, default=3000
        A class with more examples is sampled at random.
    balance : float, default=0.0
        From 0 to 1: how far rare classes are weighted up towards the common ones.
    smoothing : {"majority", "median", "alike", None}, default="majority"
        The first two are rules over 3x3 blocks, and do nothing without a whole grid of
        blocks. The median, the paper's choice, depends on the order of the classes.
        With "alike", regions of like colour and grain pull each other to one class,
        which trims the halos around objects. It does nothing without a classifier that
        gives probabilities, and the features that :class:`RegionFeatures` gives photos.
    ignore_label : default=-1
        The value of unlabelled pixels; None if there are none. While it is -1, a 255
        beside the classes 0, 1, 2 is refused as ambiguous.
    color_table : dict or None, default=None
        The class of each ``(r, g, b)``, for masks drawn in colour.
    class_names : dict or None, default=None
        The name of each class value, for legends and for the command's tables.
    random_state : int, RandomState or None, default=0
        Seeds the sampling and `classifier`.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    classifier_ : classifier
    region_features_ : list of str
        The features that it was trained on.

    References
    ----------
    I. Lj. Sopovska and Z. A. Ivanovski, "Fast image segmentation and classification".

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass import HSVBlockFeatures, SegmentLabeler
    >>> sky = np.full((6, 6, 3), (90, 150, 255))
    >>> grass = np.full((6, 6, 3), (40, 160, 40))
    >>> labeler = SegmentLabeler(smoothing=None).fit([sky, grass], ["sky", "grass"])
    >>> blocks = HSVBlockFeatures().transform([np.vstack([sky, grass])])
    >>> labeler.predict(blocks)[0][::6, 0].tolist()
    ['sky', 'grass']
    """

    takes_any_bands = True
    saved = state.table(
        classes_=state.classes(),
        classifier_=state.having("classes_"),
        region_features_=state.names("region features"),
    )

    def __init__(
        self,
        classifier: BaseEstimator | None = None,
        *,
        train_on: str = "auto",
        max_samples_per_class: int | None = 3000,
        balance: float = 0.0,
        smoothing: str | None = "majority",
        ignore_label: Any = -1,
        color_table: ColorTable | None = None,
        class_names: Mapping[Any, str] | None = None,
        random_state: Seed = 0,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.classifier = classifier
        self.train_on = train_on
        self.max_samples_per_class = max_samples_per_class
        self.balance = balance
        self.smoothing = smoothing
        self.ignore_label = ignore_label
        self.color_table = color_table
        self.class_names = class_names
        self.random_state = random_state
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def predict(self, X: Any) -> Array:
        """Return each image's mask of classes, at its size, in a 1-D object array."""
        return self._maps(
            X, self._classes, MaskRules(None, self.ignore_label).unlabelled
        )

    def decision_function(self, X: Any) -> Array:
        """Return each image's class scores, as float32 of shape (H, W, n_classes).

        They are the classifier's decision values. If it has none, or the smoothing is
        "alike", they are probabilities.
        """
        return self._maps(X, self._decision_values)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return each image's probabilities, as float32 of shape (H, W, n_classes)."""
        return self._maps(X, self._probabilities)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of labelled pixels whose class is right."""
        return pixel_accuracy_scorer(self, X, y, sample_weight)

    def check_parameters(self) -> None:
        check_option(self.train_on, "train_on", ("auto", "blocks", "segments"))
        check_count(self.max_samples_per_class, "max_samples_per_class", optional=True)
        check_number(self.balance, "balance", most=1)
        check_option(self.smoothing, "smoothing", (*_BLOCK_RULES, "alike", None))

    def check_state(self) -> None:
        """Require a classifier of these classes and features."""
        if not np.array_equal(self.classes_, self.classifier_.classes_) or (
            hasattr(self.classifier_, "circular_features")
            and self.classifier_.n_features_in_ != len(self.region_features_)
        ):
            raise ValueError(
                "SegmentLabeler's classifier has other classes or features."
            )

    def learn(self, batch: Batch, y: Any) -> None:
        self.learn_once(batch, y, self._train, but=("smoothing",))

    def _train(self, batch: Batch, y: Any) -> None:
        data = LabelledImages.of(self, batch, y)
        teach = partial(self._examples, data.rules)
        taught = self.map_records(teach, batch, data.targets)
        first = taught[0][0]
        for record, _ in taught:
            if record.feature_names != first.feature_names:
                raise ValueError(_other_features(record))
        images = [examples for _, examples in taught]
        if first.has_outside and not any(len(image.rows) for image in images):
            raise ValueError("y has not one labelled pixel that lies in a region.")
        seed = fixed_seed(self.random_state)
        rows, classes, weights = pool_examples(
            images,
            data.joined_classes([examples.classes for examples in images]),
            self.max_samples_per_class,
            self.balance,
            np.random.default_rng(seed),
        )
        template = self.classifier
        if template is None:
            weighs = has_band_features(first)
            template = OneVsAllSegmentClassifier(weigh_features=weighs)
        classifier = seeded_clone(template, seed)
        rows = pass_angles(classifier, rows, first.circular_features)
        self.classifier_ = fit_nested(classifier, rows, classes, weights=weights)
        self.classes_ = self.classifier_.classes_
        self.region_features_ = list(first.feature_names)

    def _examples(
        self, rules: MaskRules, record: Segmentation, target: Any
    ) -> tuple[Segmentation, Examples]:
        regions = self._training_regions(record)
        teach = partial(self._taught_by, rules, regions, target)
        inputs = record, record.name, target, rules, self.train_on
        return remembered(self.cache, teach, "examples", *inputs)

    def _taught_by(
        self, rules: MaskRules, record: Segmentation, target: Any
    ) -> tuple[Segmentation, Examples]:
        record, features = described(record)
        working = record.working_labels
        labels = resize_nearest(working, record.shape)
        table = labelled_overlaps(target, labels, record.source, rules)
        return record, choose_examples(features, table, working.size / labels.size)

    def _training_regions(self, record: Segmentation) -> Segmentation:
        if self.train_on == "segments":
            return record
        blocks: Segmentation | None = record
        while blocks is not None and not blocks.is_grid:
            blocks = blocks.base
        if (
            blocks is not None
            and blocks.feature_names == described(record)[0].feature_names
        ):
            return blocks
        if self.train_on == "blocks":
            raise ValueError(
                "train_on='blocks' needs segments that are made of the blocks of "
                "HSVBlockFeatures, and have the same features."
            )
        return record

    def _maps(self, X: Any, values_of: _ValuesOf, outside: Any = 0) -> Array:
        batch = self.check_batch(X)
        map_one = partial(self._map_one, values_of, outside)
        return batch.collect(self.map_records(map_one, batch))

    def predict_codes(self, record: Segmentation) -> Array:
        """Return one image's mask as indices into `classes_`, in the smallest dtype.

        Pixels outside the regions get ``len(classes_)``.
        """
        n_classes = len(self.classes_)
        dtype = np.min_scalar_type(n_classes)
        return self._map_one(lambda found: found.codes.astype(dtype), n_classes, record)

    def _classify(self, record: Segmentation, features: Array) -> _Classified:
        columns = _columns(record, self.region_features_)
        if record.n_regions == 0:  # a row that no pixel gets, as classifiers need one
            features = np.zeros((1, features.shape[1]))
        is_angle = record.circular_features[columns]
        rows = rows_for(self.classifier_, features[:, columns], is_angle)
        if self.smoothing == "alike" and _has_probabilities(self) and can_agree(record):
            agreed = agree(record, self.classifier_.predict_proba(rows))
            return _Classified(rows, agreed.argmax(axis=1), agreed)
        classes = self.classifier_.predict(rows)
        return _Classified(rows, self.classes_.searchsorted(classes))

    def _map_one(
        self, values_of: _ValuesOf, outside: Any, record: Segmentation
    ) -> Array:
        record, features = described(record)
        found = self._classify(record, features)
        values = values_of(found)
        if record.has_outside:
            table = np.concatenate([values[:1], values])
            is_outside = np.zeros(table.shape, bool)
            is_outside[0] = True
            return with_value(table, is_outside, outside).take(record.labels, axis=0)
        size = record.block_size
        if not size or self.smoothing not in _BLOCK_RULES:
            return paint(record.labels, values)
        blocks = record.working_labels[::size, ::size] - 1
        segments = smooth(blocks, found.codes, self.smoothing)
        y, x = map(nearest_cells, record.working_shape, record.shape)
        return values[segments].take(x // size, axis=1).take(y // size, axis=0)

    def _classes(self, found: _Classified) -> Array:
        """Return the (n_regions,) classes."""
        return self.classes_[found.codes]

    def _decision_values(self, found: _Classified) -> Array:
        """Return the (n_regions, n_classes) scores."""
        has_own = hasattr(self.classifier_, "decision_function")
        if found.agreed is not None or not has_own:
            return self._probabilities(found)
        values = self.classifier_.decision_function(found.rows).astype(np.float32)
        return np.column_stack([-values, values]) if values.ndim == 1 else values

    def _probabilities(self, found: _Classified) -> Array:
        """Return the (n_regions, n_classes) probabilities."""
        if found.agreed is not None:
            return found.agreed
        return self.classifier_.predict_proba(found.rows).astype(np.float32)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.target_tags.required = True
        return tags


def _columns(record: Segmentation, names: Sequence[str]) -> slice | list[int]:
    """Find the features by their names, wherever they stand among the record's."""
    if record.feature_names == tuple(names):
        return slice(None)
    place = {name: i for i, name in enumerate(record.feature_names)}
    if not place.keys() >= set(names):
        raise ValueError(_other_features(record))
    return [place[name] for name in names]


def _other_features(record: Segmentation) -> str:
    return (
        f"The regions of {record.name} have other features than the first image in "
        "fit. Pass all images through the same steps."
    )
