"""Training a pixel labeler: draw pixels, fit the first pass, and then the second."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from tqdm import tqdm

from sklearn_segclass._core.nested import fit_nested, seeded_clone
from sklearn_segclass._core.rows import standardization
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features import Backbone, Exposure, FilterBank, PixelDescriber
from sklearn_segclass.grid.tiles import side_by_side
from sklearn_segclass.image import Cache
from sklearn_segclass.io import Source
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling.pixels._copies import N_TURNS
from sklearn_segclass.labeling.pixels._examples import (
    Describe,
    Sample,
    features_at,
    pool,
)
from sklearn_segclass.labeling.pixels._levelling import choose_exposure
from sklearn_segclass.labeling.pixels._looking import Optics, Piece
from sklearn_segclass.labeling.pixels._model import PixelModel
from sklearn_segclass.labeling.pixels._plan import (
    count_labels,
    first_pass_pixels,
    plan_visits,
    second_pass_pixels,
)
from sklearn_segclass.labeling.pixels._scores import log_probabilities
from sklearn_segclass.labeling.pixels._second_pass import (
    second_pass_shapes,
    surroundings_at,
    train_second_pass,
)
from sklearn_segclass.labeling.pixels._stopping import ShouldStop, stop_if_asked
from sklearn_segclass.labeling.pixels._survey import Patch, Survey, is_sparse
from sklearn_segclass.labeling.pixels._visits import TrainingSet
from sklearn_segclass.labeling.pixels._weights import UNLABELLED
from sklearn_segclass.neural import (
    FOR_DIRECTED_MASKS,
    FOR_MASKS,
    FOR_STACK_MASKS,
    Recipe,
    draw_rows,
    for_scribbles,
    train_pixel_network,
)

_NETWORK_ROWS, _CLASSIFIER_ROWS = 200_000, 20_000
_MANY_STACKS = 8
_MOMENT_ROWS = 4000
_LEAST_SHARE = 1e-3
_QUIET_SECONDS = 2  # a stage that is over sooner shows no progress


class PixelTraining(NamedTuple):
    """One fit, with the parameters that `PixelLabeler` describes."""

    bank: FilterBank  # which the run fits
    backbone: Backbone | None
    classifier: Any
    max_samples: int | None
    balance: float
    augment: bool
    exposure: str
    warm_start: bool
    verbose: bool
    n_jobs: int | None
    cache: Cache | None
    seed: int
    rng: np.random.Generator  # from that seed
    should_stop: ShouldStop | None

    def run(
        self, data: LabelledImages, sources: list[Source]
    ) -> tuple[Array, PixelModel]:
        """Return the (n_classes,) classes, and the model that tells them apart.

        `sources` hold the pixels of the images, as the earlier steps left them.
        """
        return self.train(data, *self.survey(data, sources))

    def survey(
        self, data: LabelledImages, sources: list[Source]
    ) -> tuple[Survey, Exposure | None]:
        """Find the labels, and settle how images are levelled."""
        unread = self._progress(sources, "reading masks", len(sources))
        survey = Survey.of_headers(sources)
        survey = survey.with_labels(data, unread, self.cache, self.rng)
        classes_in(data, survey.patches)  # which refuses to go on without any
        return survey, choose_exposure(survey, self.exposure, self.rng)

    def train(
        self, data: LabelledImages, survey: Survey, exposure: Exposure | None
    ) -> tuple[Array, PixelModel]:
        """Do the rest of the run."""
        classes = classes_in(data, survey.patches)
        sparse = is_sparse(survey.patches)
        optics = self._optics(survey, exposure)
        training_set = TrainingSet(data, survey, optics, classes, sparse)

        usual_rows = _NETWORK_ROWS if self.classifier is None else _CLASSIFIER_ROWS
        n_rows = self.max_samples or usual_rows
        n_pixels = first_pass_pixels(survey, len(self.bank.components_))
        sample = self._draw(training_set, features_at, lambda _: 0, n_rows, n_pixels)
        model = self._first_pass(training_set, sample)
        del sample  # which is large, and has served
        if self.classifier is None and not sparse:
            model = self._with_second_pass(training_set, model, n_rows // 4)
        return classes, model

    def _optics(self, survey: Survey, exposure: Exposure | None) -> Optics:
        """Learn the channels, and settle which filters there are."""
        pixels = [
            exposure.levels(seen.spread).apply(seen.pixels) if exposure else seen.pixels
            for seen in survey.images.values()
        ]
        self.bank.learn_pixels(np.concatenate(pixels), survey.dtype)
        is_directed = survey.plane_step is not None and self._heeds_direction(survey)
        describer = PixelDescriber(
            self.bank, self.backbone, survey.plane_step, is_directed
        )
        return Optics(
            describer, exposure, survey.pixel_size, self.cache, self.warm_start
        )

    def _heeds_direction(self, survey: Survey) -> bool:
        """Tell whether stacks are learnt only as they lie, and not from turned copies.

        Scans of a body all lie alike, which says much about the classes. The masks of
        many stacks show for themselves whether it does; frames of a series count once.
        """
        n_stacks = len({id(seen.source.data) for seen in survey.images.values()})
        are_many = n_stacks >= _MANY_STACKS and not is_sparse(survey.patches)
        return are_many or not self.augment

    def _draw(
        self,
        training_set: TrainingSet,
        describe: Describe,
        depth_of: Callable[[float], int],
        n_rows: int,
        n_pixels: int,
    ) -> Sample:
        """Draw about `n_rows`, describing about `n_pixels` at most."""
        patches, n_copies = training_set.survey.patches, N_TURNS if self.augment else 1
        table = count_labels(patches, training_set.classes)
        plan = plan_visits(patches, table, n_rows, n_pixels, n_copies, self.rng)
        visits = training_set.visits(plan, describe, depth_of, self.rng)
        drawn = side_by_side(visits, self.n_jobs)
        power = 0 if training_set.is_sparse else 1 - self.balance
        shares = table.sum(axis=0) ** power
        samples = self._progress(drawn, "describing pixels", plan.visits.sum())
        return pool(samples, plan.most_rows, shares)

    def _first_pass(self, training_set: TrainingSet, sample: Sample) -> PixelModel:
        """Train the network or the classifier. The rows are standardised in place."""
        rows, codes, weights, _ = sample
        optics, rng = training_set.optics, self.rng
        describer = optics.describer
        mean, scale = standardize(rows, weights, _MOMENT_ROWS, rng)
        labelled = codes != UNLABELLED
        classifier, coefs = None, []
        if self.classifier is None:
            recipe = recipe_for(training_set.survey.patches, describer)
            on_step = partial(stop_if_asked, self.should_stop)
            network = train_pixel_network(
                rows, describer.n_detail, codes, weights, recipe, rng, on_step=on_step
            )
            coefs, scores_of = list(network.for_raw(mean, scale)), network.logits
        else:
            classifier = fit_nested(
                seeded_clone(self.classifier, int(rng.integers(2**31))),
                rows[labelled],
                codes[labelled],
                weights=weights[labelled],
            )
            scores_of = partial(log_probabilities, classifier)
        offsets = np.zeros(len(training_set.classes), np.float32)
        if not labelled.all():
            offsets = class_offsets(scores_of(rows[~labelled]), self.balance)
        return PixelModel(
            filter_bank=describer.bank,
            backbone=describer.backbone,
            plane_step=describer.plane_step,
            is_directed=describer.is_directed,
            exposure=list(optics.exposure or []),
            pixel_size=optics.pixel_size,
            classifier=classifier,
            coefs=coefs,
            mean=mean,
            scale=scale,
            class_offsets=offsets,
            second_pass=[],
        )

    def _with_second_pass(
        self, training_set: TrainingSet, model: PixelModel, n_rows: int
    ) -> PixelModel:
        n_classes = len(training_set.classes)
        shapes = second_pass_shapes(n_classes, model.plane_step is not None)
        model = model._replace(second_pass=[np.zeros(shape) for shape in shapes])
        n_pixels = second_pass_pixels(training_set.survey, model.depth(1))
        describe = partial(_surroundings_at, model)
        sample = self._draw(training_set, describe, model.depth, n_rows, n_pixels)
        second_pass = train_second_pass(sample, n_classes, self.rng)
        return model._replace(second_pass=second_pass)

    def _progress(self, items: Iterable[Any], stage: str, total: int) -> Iterator[Any]:
        if self.verbose:
            items = tqdm(items, stage, total, leave=False, delay=_QUIET_SECONDS)
        for item in items:
            stop_if_asked(self.should_stop)
            yield item


def classes_in(data: LabelledImages, patches: list[Patch]) -> Array:
    """Return the (n_classes,) classes that the patches hold."""
    return np.unique(data.joined_classes([patch.classes for patch in patches]))


def recipe_for(patches: list[Patch], describer: PixelDescriber) -> Recipe:
    """Return how to train the network."""
    if is_sparse(patches):
        planes = {(x.image, *(span.start for span in x.window[:-2])) for x in patches}
        return for_scribbles(len({patch.image for patch in patches}), len(planes))
    if describer.plane_step is None:
        return FOR_MASKS
    return FOR_DIRECTED_MASKS if describer.is_directed else FOR_STACK_MASKS


def standardize(
    rows: Array, weights: Array, n_drawn: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Standardise rows in place, by n of them; return the mean and the scale."""
    moments = standardization(rows[draw_rows(weights, n_drawn, rng)])
    mean, scale = np.array(moments, np.float32)
    rows -= mean
    rows *= scale
    return mean, scale


def class_offsets(scores: Array, balance: float, weights: Array | None = None) -> Array:
    """Return what to add to the scores of classes that were taught as equally common.

    The (n, n_classes) `scores` are of pixels that lie anywhere.
    """
    shares = np.average(softmax(scores, axis=1), axis=0, weights=weights)
    return ((1 - balance) * np.log(shares + _LEAST_SHARE)).astype(np.float32)


def _surroundings_at(
    model: PixelModel, piece: Piece, z: int, window: Window, y: Array, x: Array
) -> Array:
    """Return the (n, n_inputs) inputs of the second pass."""
    (layers,) = model.layers(piece, range(z, z + 1), window)
    return surroundings_at(layers, y, x)
