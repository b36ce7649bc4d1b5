"""Region merging by a criterion learnt from people's segmentations."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
from joblib import cpu_count, effective_n_jobs
from sklearn.utils import Tags

from sklearn_segclass import _weights
from sklearn_segclass._core import state
from sklearn_segclass._core.nested import fixed_seed
from sklearn_segclass._core.typing import Array, Seed
from sklearn_segclass._core.validation import check_count, check_number, check_option
from sklearn_segclass.features import (
    PHOTO_PIXELS,
    Backbone,
    BackboneName,
    MapMaker,
    with_maps,
)
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.grid.label_maps import renumber
from sklearn_segclass.image import (
    Batch,
    Cache,
    MergeTree,
    Segmentation,
    Stage,
    with_key,
)
from sklearn_segclass.io.masks import MaskRules, each_map, is_mask
from sklearn_segclass.neural import check_range
from sklearn_segclass.segmentation._base import Segmenter, mergeable_colors
from sklearn_segclass.segmentation.learned._appearance import learn_appearance_axes
from sklearn_segclass.segmentation.learned._boundary_training import (
    CROPS_PER_STEP,
    train_boundaries,
)
from sklearn_segclass.segmentation.learned._criterion import (
    criterion_arrays,
    criterion_from,
    merge_all,
)
from sklearn_segclass.segmentation.learned._criterion_training import (
    Labelled,
    train_criterion,
)
from sklearn_segclass.segmentation.learned._evidence import gather_evidence
from sklearn_segclass.segmentation.learned._settings import Settings

# The attributes that hold each set of networks.
_FOR_PHOTOS = "backbone_", "weights_"
_FOR_THUMBNAILS = "thumbnail_backbone_", "thumbnail_weights_"
_CUT_PARAMETERS = "threshold", "n_regions"  # they do not bear on the tree
_THRESHOLD = 0.425
_LEAST_VIEW = 64 * 64  # of a thumbnail, of which the backbone sees half the pixels


class LearnedRegionMerger(Segmenter):
    """Merge the adjacent regions that people would least often keep apart.

    One small network finds boundaries in the image and the backbone's maps of it.
    Another reads them, with the colour, appearance, shape and place of two regions, and
    gives the chance that people part the two. The pair with the least chance merges
    first. The tree goes on to one region: see :meth:`Segmentation.cut` and its
    ``boundary_strength``.

    Parameters
    ----------
    threshold : float or None, default=None
        The chance up to which regions merge. Higher gives coarser regions. None means
        0.425, unless `n_regions` is given.
    n_regions : int or None, default=None
        Merge down to this many regions. There are fewer if the input has fewer, or if
        a `threshold` is given too, and merges more.
    min_size : int, default=30
        The smallest region, in working pixels.
    model : {"photos", None}, default="photos"
        The shipped weights, which need no `fit`, or None to learn from `y`: for each
        image, a label map or a list of them, with -1 for unlabelled pixels.
    backbone : "photos" or path, default="photos"
        The shipped network or, with ``model=None``, an ONNX file as
        :class:`~.features.Backbone` describes. It stays fixed in `fit`.
    backbone_pixels : int, default=320 * 240
        The backbone sees a larger working image shrunk to about this many pixels.
    thumbnail_pixels : int, default=0
        With the shipped weights, a working image of up to this many pixels goes to a
        second set. That learnt from thumbnails and reads the small ``"textures"``
        backbone. Up to about 160 * 160, it is faster and better.
    random_state : int, RandomState or None, default=0
        Seeds the training.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once. With None, training still uses up to four threads,
        as a BLAS would; the result does not depend on their number.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Attributes
    ----------
    weights_ : dict of ndarray
        The two small networks, and the settings under which they are applied.
    backbone_ : Backbone
    thumbnail_weights_, thumbnail_backbone_ : dict of ndarray, Backbone
        The same for thumbnails, if the shipped weights are used on any.

    References
    ----------
    J. Nunez-Iglesias, R. Kennedy, T. Parag, J. Shi and D. B. Chklovskii,
    "Machine learning of hierarchical clustering to segment 2D and 3D images",
    PLoS ONE 8(8), 2013.

    P. Arbeláez, M. Maire, C. Fowlkes and J. Malik, "Contour detection and
    hierarchical image segmentation", IEEE Transactions on Pattern Analysis and
    Machine Intelligence 33(5), 2011.

    Examples
    --------
    >>> from skimage.data import coffee
    >>> from sklearn_segclass import ColorBinSegmenter, LearnedRegionMerger
    >>> atoms = ColorBinSegmenter().transform([coffee()])
    >>> (regions,) = LearnedRegionMerger(n_regions=12).transform(atoms)
    >>> regions.n_regions, regions.cut(3).n_regions
    (12, 3)
    """

    saved = state.table(
        backbone_=state.having("maps"),
        weights_=state.arrays(),
        thumbnail_backbone_=state.optional(state.having("maps")),
        thumbnail_weights_=state.optional(state.arrays()),
    )
    former_defaults = MappingProxyType({"thumbnail_pixels": 0})

    def __init__(
        self,
        threshold: float | None = None,
        n_regions: int | None = None,
        *,
        min_size: int = 30,
        model: str | None = "photos",
        backbone: BackboneName = "photos",
        backbone_pixels: int = PHOTO_PIXELS,
        thumbnail_pixels: int = 0,
        random_state: Seed = 0,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.threshold = threshold
        self.n_regions = n_regions
        self.min_size = min_size
        self.model = model
        self.backbone = backbone
        self.backbone_pixels = backbone_pixels
        self.thumbnail_pixels = thumbnail_pixels
        self.random_state = random_state
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def check_parameters(self) -> None:
        if self.threshold is not None:
            check_number(self.threshold, "threshold", most=1)
        check_count(self.n_regions, "n_regions", optional=True)
        check_count(self.min_size, "min_size", least=0)
        check_count(self.backbone_pixels, "backbone_pixels")
        check_count(self.thumbnail_pixels, "thumbnail_pixels", least=0)
        check_option(self.model, "model", ("photos", None))

    def learn(self, batch: Batch, y: Any) -> None:
        for name in _FOR_THUMBNAILS:
            self.__dict__.pop(name, None)
        if self.model is not None:
            self.__dict__.update(self._shipped())
        else:
            self.learn_once(batch, y, self._train, but=_CUT_PARAMETERS)

    def _train(self, batch: Batch, y: Any) -> None:
        examples = self.map_records(_with_working_labels, batch, batch.targets(y))
        examples = [(record, people) for record, people in examples if people]
        if not examples:
            raise ValueError(
                "y has not one labelled pixel, so there is nothing to learn."
            )
        backbone = Backbone.load(self.backbone)
        maps_of = partial(backbone.maps, max_pixels=self.backbone_pixels)
        rng = np.random.default_rng(fixed_seed(self.random_state))
        n_threads = min(cpu_count(), CROPS_PER_STEP)
        with ThreadPoolExecutor(effective_n_jobs(self.n_jobs or n_threads)) as threads:
            photos = [(record.image, people) for record, people in examples]
            weights = train_boundaries(photos, maps_of, rng, threads).to_arrays()
            weights |= learn_appearance_axes(photos, maps_of)
            criterion = train_criterion(examples, maps_of, weights, rng, threads)
        weights |= criterion_arrays(criterion) | Settings().to_arrays()
        self.backbone_, self.weights_ = backbone, weights

    def saved_state(self) -> dict[str, Any]:
        """Return the fitted attributes, or else the shipped networks."""
        if self.model is None and not hasattr(self, "weights_"):
            return {}
        return super().saved_state() | self._networks()

    def check_state(self) -> None:
        """Require networks that work together."""
        probe = Segmentation([[0, 255]])
        for backbone, weights in (_FOR_PHOTOS, _FOR_THUMBNAILS):
            if hasattr(self, backbone) or hasattr(self, weights):
                check_range(getattr(self, weights))
                self._merged(probe, getattr(self, backbone), 1, getattr(self, weights))

    def transform_one(self, record: Segmentation) -> Segmentation:
        return self._cut(self.build_tree(record))

    def item_transformer(self) -> Stage:
        """Keep the tree in the cache, so that it is built once for all its cuts."""
        if type(self).transform_one is not LearnedRegionMerger.transform_one:
            return super().item_transformer()  # a subclass does more than these stages
        build = self.stage(self.build_tree, but=_CUT_PARAMETERS)
        return partial(self._build_and_cut, build)

    def _build_and_cut(self, build: Stage, item: Any) -> Segmentation:
        return self._cut(build(item))

    def build_tree(self, record: Segmentation) -> Segmentation:
        """Return the finest regions, with the tree of all their merges."""
        networks = self._networks()
        n_pixels = mergeable_colors(record)[..., 0].size
        names, view = _FOR_PHOTOS, self.backbone_pixels
        if n_pixels <= self.thumbnail_pixels and _FOR_THUMBNAILS[0] in networks:
            names = _FOR_THUMBNAILS
            view = min(view, max(n_pixels // 2, _LEAST_VIEW))
        backbone, weights = (networks[name] for name in names)
        return self._merged(record, backbone, view, weights)

    def _merged(
        self,
        record: Segmentation,
        backbone: MapMaker,
        backbone_pixels: int,
        weights: dict[str, Array],
    ) -> Segmentation:
        record, maps = with_maps(record, backbone, backbone_pixels, self.cache)
        settings = Settings.from_arrays(weights)
        atom_size = int(min(self.min_size, settings.atom_size))
        settings = settings._replace(atom_size=atom_size)
        leaves, evidence = gather_evidence(record, maps, settings, weights)
        tree, _ = merge_all(evidence, criterion_from(weights), settings, self.min_size)
        n_small = int(np.count_nonzero(tree.heights < 0))
        if n_small:
            groups, tree = tree.above(tree.n_leaves - n_small)
            leaves = leaves.with_groups(groups)
        return leaves.with_tree(tree, tree.n_leaves)

    def _cut(self, merged: Segmentation) -> Segmentation:
        tree: Any = merged.tree
        level = self._level(tree)
        return with_key(merged.cut(level), merged, "cut", level)

    def _level(self, tree: MergeTree) -> int:
        """Return the number of regions at which the tree is cut."""
        if self.threshold is None and self.n_regions is None:
            return tree.n_regions_at(_THRESHOLD)
        most = min(self.n_regions or tree.n_leaves, tree.n_leaves)
        if self.threshold is None:
            return most
        return min(most, tree.n_regions_at(self.threshold))

    def _networks(self) -> dict[str, Any]:
        """Return the backbones and the weights, by the names of their attributes."""
        if not hasattr(self, "weights_"):
            return self._shipped()
        names = _FOR_PHOTOS + _FOR_THUMBNAILS
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    def _shipped(self) -> dict[str, Any]:
        backbone = Backbone.load(self.backbone)
        if backbone.shipped_name != "photos":
            raise ValueError(
                "The shipped weights work only with the shipped backbone. For another, "
                "set model=None and fit on label maps, or give it to RegionFeatures."
            )
        networks = {"backbone_": backbone, "weights_": _weights.load("photos")}
        if self.thumbnail_pixels:
            networks["thumbnail_backbone_"] = Backbone.load("textures")
            networks["thumbnail_weights_"] = _weights.load("thumbnails")
        return networks

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.target_tags.required = self.model is None
        return tags


def _with_working_labels(record: Segmentation, target: Any) -> Labelled:
    """Return each person's labels at working size, from 1, with 0 for unlabelled."""
    people: list[Array] = []
    shape = mergeable_colors(record).shape[:2]
    for mask in each_map(target, record.source):
        if not is_mask(mask):
            raise ValueError(f"{record.name} needs a label map in y, not one value.")
        values = MaskRules().read(mask, record.source, record.shape)
        values = resize_nearest(values, shape)
        labelled = MaskRules().is_labelled(values)
        if labelled.any():
            labels, n = renumber(values)
            people.append((labels * labelled).astype(np.min_scalar_type(n)))
    return record, people
