"""Training a pixel labeler: draw pixels, fit the first pass, and then the second."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from tqdm import tqdm

from sklearn_segclass._core.nested import fit_nested, seeded_clone
from sklearn_segclass._core.rows import standardization
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features._backbone import Backbone
from sklearn_segclass.features._bands import Channels
from sklearn_segclass.features._filter_bank import FilterBank
from sklearn_segclass.features._pixels import PixelFeatures
from sklearn_segclass.grid.tiles import side_by_side
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Source
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling.pixels._examples import (
    Describer,
    Sample,
    TrainingSet,
    is_sparse,
    plan_visits,
    pool,
)
from sklearn_segclass.labeling.pixels._levelling import choose_exposure
from sklearn_segclass.labeling.pixels._scores import log_probabilities
from sklearn_segclass.labeling.pixels._second_pass import (
    surroundings_at,
    train_second_pass,
)
from sklearn_segclass.labeling.pixels._stopping import ShouldStop, stop_if_asked
from sklearn_segclass.labeling.pixels._survey import Survey
from sklearn_segclass.labeling.pixels._tiles import PixelModel
from sklearn_segclass.labeling.pixels._weights import UNLABELLED
from sklearn_segclass.neural._perceptron import draw_rows
from sklearn_segclass.neural._pixel_network import (
    FOR_MASKS,
    Recipe,
    for_scribbles,
    train_pixel_network,
)

DETAIL_SIGMA = 5  # wider scales are context
_NETWORK_ROWS, _CLASSIFIER_ROWS = 200_000, 20_000
_MOST_PIXELS = 2**26  # that are described for the sample, copies included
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
    verbose: bool
    n_jobs: int | None
    rng: np.random.Generator
    should_stop: ShouldStop | None

    def run(
        self, data: LabelledImages, sources: list[Source]
    ) -> tuple[Array, PixelModel]:
        """Return the (n_classes,) classes, and the model that tells them apart.

        `sources` hold the pixels of the images, as the earlier steps left them.
        """
        unread = self._progress(sources, "reading masks", len(sources))
        survey = Survey.of_headers(sources).with_labels(data, unread, self.rng)
        patches = survey.patches
        classes = np.unique(data.joined_classes([patch.classes for patch in patches]))
        sparse = is_sparse(patches)
        exposure = choose_exposure(survey, self.exposure, self.rng)
        pixels = [
            exposure.levels(seen.spread).apply(seen.pixels) if exposure else seen.pixels
            for seen in survey.images.values()
        ]
        self.bank.learn_pixels(np.concatenate(pixels), survey.dtype)
        examples = TrainingSet(data, survey, self.bank, exposure)

        def draw(describe: Describer, n_rows: int, most_pixels: int) -> Sample:
            plan = plan_visits(
                patches, classes, n_rows, most_pixels, self.augment, self.rng
            )
            drawn = side_by_side(examples.visits(plan, describe, self.rng), self.n_jobs)
            return pool(
                self._progress(drawn, "describing pixels", plan.visits.sum()),
                plan.counts ** (0 if sparse else 1 - self.balance),
            )

        usual_rows = _NETWORK_ROWS if self.classifier is None else _CLASSIFIER_ROWS
        n_rows = self.max_samples or usual_rows
        describe = partial(_features_at, self.bank, self.backbone)
        recipe = for_scribbles(len(survey.images)) if sparse else FOR_MASKS
        model = self._first_pass(draw(describe, n_rows, _MOST_PIXELS), recipe)
        if self.classifier is None and not sparse:
            describe = partial(_surroundings_at, model)
            sample = draw(describe, n_rows // 4, _MOST_PIXELS // 4)
            model = model._replace(second_pass=train_second_pass(sample, self.rng))
        return classes, model._replace(
            exposure=list(exposure or []), pixel_size=survey.pixel_size
        )

    def _first_pass(self, sample: Sample, recipe: Recipe) -> PixelModel:
        """Train the network or the classifier. The rows are standardised in place."""
        (rows, codes, weights), rng = sample, self.rng
        moments = standardization(rows[draw_rows(weights, _MOMENT_ROWS, rng)])
        mean, scale = np.array(moments, np.float32)
        rows -= mean
        rows *= scale
        labelled = codes != UNLABELLED
        classifier, coefs = None, []
        if self.classifier is None:
            n_detail = self.bank.count(DETAIL_SIGMA)
            network = train_pixel_network(rows, n_detail, codes, weights, recipe, rng)
            coefs, scores_of = list(network.for_raw(mean, scale)), network.logits
        else:
            classifier = fit_nested(
                seeded_clone(self.classifier, int(rng.integers(2**31))),
                rows[labelled],
                codes[labelled],
                weights=weights[labelled],
            )
            scores_of = partial(log_probabilities, classifier)
        offsets = np.zeros(codes.max() + 1, np.float32)
        if not labelled.all():
            # The classes were taught as equally common; these pixels lie anywhere.
            shares = softmax(scores_of(rows[~labelled]), axis=1).mean(axis=0)
            offsets += (1 - self.balance) * np.log(shares + _LEAST_SHARE)
        return PixelModel(
            self.bank, self.backbone, classifier, coefs, mean, scale, offsets, []
        )

    def _progress(self, items: Iterable[Any], stage: str, total: int) -> Iterator[Any]:
        if self.verbose:
            items = tqdm(items, stage, total, leave=False, delay=_QUIET_SECONDS)
        for item in items:
            stop_if_asked(self.should_stop)
            yield item


def _features_at(
    bank: FilterBank, backbone: Backbone | None, channels: Channels, y: Array, x: Array
) -> Array:
    """Return the first pass's (n, n_features) inputs at n pixels."""
    window = whole(channels.values.shape[1:])
    return PixelFeatures.of(channels, window, bank, backbone).at(y, x)


def _surroundings_at(
    model: PixelModel, channels: Channels, y: Array, x: Array
) -> Array:
    """Return the second pass's (n, 5 * n_classes) inputs at n pixels."""
    scores = model.scores(channels, whole(channels.values.shape[1:]))
    return surroundings_at(scores, y, x)
