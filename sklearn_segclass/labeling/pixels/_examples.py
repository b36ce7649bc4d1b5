"""From images and masks of any number and size to a bounded table of pixels."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features._bands import Channels
from sklearn_segclass.features._exposure import Exposure
from sklearn_segclass.features._filter_bank import FilterBank
from sklearn_segclass.features._view import View, missing_in, shape_at
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import shape_of, within
from sklearn_segclass.io.rasters._raster import Turn
from sklearn_segclass.labeling._labelled import LabelledImages, MaskReader
from sklearn_segclass.labeling.pixels._survey import Patch, Survey
from sklearn_segclass.labeling.pixels._weights import UNLABELLED, emphasis_of, novelty
from sklearn_segclass.neural._perceptron import draw_rows

Describer = Callable[[Channels, Array, Array], Array]  # the rows of pixels (y, x)

_PIXELS_PER_LABEL = 3000
_QUICK_PIXELS = 2**20
_MOST_COPIES = 8
SPARSE_SHARE = 0.2
_N_UNLABELLED = 4000
_LEAST_SHARE = 0.002  # of the weight; a class with less would hardly ever be drawn


class Plan(NamedTuple):
    """How often each patch is visited, and what is drawn from it."""

    classes: Array  # (n_classes,)
    counts: Array  # (n_classes,) labelled pixels in all
    visits: Array  # (n_patches,)
    rates: Array  # (n_patches, n_classes): a labelled pixel's chance in one visit
    n_unlabelled: Array  # (n_patches,) pixels drawn anywhere, in the first visit
    sparse: bool


class Sample(NamedTuple):
    """Pixels to train on. Those that are `UNLABELLED` have no weight."""

    rows: Array  # (n, n_features)
    codes: Array
    weights: Array


class Drawn(NamedTuple):
    """What one visit gives: a `Sample`, and the (n,) emphasis within its weights."""

    rows: Array
    codes: Array
    weights: Array
    emphasis: Array


class _Jitter(NamedTuple):
    """The spreads of a copy's changes, in standard deviations of the channels."""

    gain: float
    offset: float
    tint: float


_SLIGHT = _Jitter(0.08, 0.1, 0.02)
_WIDE = _Jitter(0.2, 0.25, 0.06)  # as an image's levels depend on what it shows


class _Example(NamedTuple):
    """A patch with its margin: channels on the model's grid, the rest on the mask's."""

    channels: Channels
    codes: Array  # (h, w)
    emphasis: Array  # (h, w)


class TrainingSet(NamedTuple):
    """Images with their targets, and the means to read them."""

    data: LabelledImages
    survey: Survey
    bank: FilterBank  # fitted
    exposure: Exposure | None

    def visits(
        self, plan: Plan, describe: Describer, rng: np.random.Generator
    ) -> Iterator[Callable[[], Drawn]]:
        """Read each patch, and yield a task for each visit that the plan makes."""
        patches = self.survey.patches
        jitter = _SLIGHT if self.exposure is None else _WIDE
        visited = np.flatnonzero(plan.visits)
        images = np.array([patches[i].image for i in visited])
        for index in np.unique(images):
            with self._open(index) as (view, read_mask):
                for i in visited[images == index]:
                    example = self._read(patches[i], view, read_mask, plan)
                    draw = partial(_draw, describe, example, jitter, plan, i)
                    for copy, own_rng in enumerate(rng.spawn(plan.visits[i])):
                        yield partial(draw, copy, own_rng)

    def _read(
        self, patch: Patch, view: View, read_mask: MaskReader, plan: Plan
    ) -> _Example:
        channels = view.read(view.to_result.reversed().matching(patch.outer))
        values = read_mask(patch.window)
        codes = np.full(shape_of(patch.outer), UNLABELLED, np.int32)
        labelled = self.data.rules.is_labelled(values)
        inner = codes[within(patch.window, patch.outer)]
        inner[labelled] = plan.classes.searchsorted(values[labelled])
        missing = channels.missing
        if view.is_resampled:
            missing = missing_in(view.image, patch.outer, view.result_shape)
        if missing is not None:
            codes[missing] = UNLABELLED
        emphasis = np.ones(codes.shape, np.uint8) if plan.sparse else emphasis_of(codes)
        return _Example(channels, codes, emphasis)

    @contextlib.contextmanager
    def _open(self, index: int) -> Iterator[tuple[View, MaskReader]]:
        seen = self.survey.images[index]
        levels = self.exposure and self.exposure.levels(seen.spread)
        with seen.source.open() as image, self.data.open_target(index) as read_mask:
            read = partial(self.bank.read, image, levels=levels)
            shape = shape_at(image, self.survey.pixel_size)
            yield View(image, read, shape, seen.result_shape), read_mask


def is_sparse(patches: list[Patch]) -> bool:
    """Tell scribbles, which say nothing about how common each class is, from masks."""
    n_labelled = sum(patch.counts.sum() for patch in patches)
    return bool(n_labelled < SPARSE_SHARE * sum(patch.n_pixels for patch in patches))


def plan_visits(
    patches: list[Patch],
    classes: Array,
    n_rows: int,
    most_pixels: int,
    augment: bool,
    rng: np.random.Generator,
) -> Plan:
    """Spread about `n_rows` draws over the classes, and visits over the patches.

    The visits describe about `most_pixels` at most, copies included. A class gets rows
    by the root of its count. Half of the visits are spread evenly, and half go where
    the rows are, so that a rare class is seen in many copies.
    """
    table = np.zeros((len(patches), len(classes)))
    for row, patch in zip(table, patches, strict=True):
        row[classes.searchsorted(patch.classes)] = patch.counts
    counts = table.sum(axis=0)
    rates = n_rows / np.sqrt(counts) / np.sqrt(counts).sum()
    demand = 1 + len(table) * (table @ rates) / n_rows

    costs = np.array([patch.cost for patch in patches])
    budget = min(_PIXELS_PER_LABEL * counts.sum(), most_pixels)
    if (sparse := is_sparse(patches)) and len(patches) == 1:
        budget = min(budget, _QUICK_PIXELS)  # such a fit is repeated with each stroke
    expected = demand * budget / (demand @ costs)
    expected = expected.clip(costs.sum() <= most_pixels, _MOST_COPIES if augment else 1)
    best = table.argmax(axis=0)
    expected[best] = expected[best].clip(min=1)  # so that no class is lost
    ends = np.floor(np.cumsum([rng.random(), *expected]))
    visits = np.diff(ends).astype(int)

    n_pixels = np.array([patch.n_pixels for patch in patches]) * (visits > 0)
    n_unlabelled = np.ceil(_N_UNLABELLED * n_pixels / n_pixels.sum()).astype(int)
    rates = rates / np.where(expected < 1, expected, visits)[:, None]
    return Plan(classes, counts, visits, rates, sparse * n_unlabelled, sparse)


def pool(drawn: Iterable[Drawn], shares: Array) -> Sample:
    """Join what the visits drew, and give the classes about these (n_classes,) shares.

    Each share grows by its class's mean emphasis, or small objects would shrink.
    """
    parts, *others = map(list, zip(*drawn, strict=True))
    codes, weights, emphasis = map(np.concatenate, others)
    rows = np.empty((end := len(codes), parts[0].shape[1]), np.float32)
    while parts:  # each is freed at once, so that the rows are held only once
        part = parts.pop()
        rows[end - len(part) : end] = part
        end -= len(part)
    labelled = codes != UNLABELLED
    totals, plain_totals = (
        np.bincount(codes[labelled], w[labelled]) for w in (weights, weights / emphasis)
    )
    shares = shares * (totals / plain_totals)
    shares = shares.clip(min=_LEAST_SHARE * shares.sum())
    weights *= (shares / totals)[codes]
    return Sample(rows, codes, weights / weights[labelled].mean())


def _draw(
    describe: Describer,
    example: _Example,
    jitter: _Jitter,
    plan: Plan,
    patch: int,
    copy: int,
    rng: np.random.Generator,
) -> Drawn:
    """Make one visit to a patch; the first sees it as it is."""
    channels, codes, emphasis = example
    if copy:
        # The patches take the eight turns in different orders.
        turn = Turn.of(1 + copy * (2 * patch + 1) % _MOST_COPIES)
        channels = _changed(channels, turn, jitter, rng)
        codes, emphasis = turn.apply(codes), turn.apply(emphasis)
    to_model = Resampling(codes.shape, channels.values.shape[1:])
    flat = codes.ravel()
    labelled = np.flatnonzero(flat != UNLABELLED)
    pixels, weights = [], []
    for code, rate in enumerate(plan.rates[patch]):
        own = labelled[flat[labelled] == code]
        n_drawn = min(int(np.ceil(rate * len(own))), len(own))
        chosen, weight = _by_emphasis(emphasis.take(own), n_drawn, rng)
        pixels.append(own[chosen])
        weights.append(novelty(own[chosen], codes.shape) if plan.sparse else weight)
    anywhere = rng.integers(flat.size, size=0 if copy else plan.n_unlabelled[patch])
    if channels.missing is not None:
        places = to_model.nearest(*np.divmod(anywhere, codes.shape[1]))
        anywhere = anywhere[~channels.missing[places]]
    chosen = np.concatenate([*pixels, anywhere])
    order = chosen.argsort(kind="stable")
    weight = np.concatenate([*weights, np.zeros(len(anywhere))])[order]
    y, x = np.divmod(chosen[order], codes.shape[1])
    found = np.where(weight > 0, codes[y, x], UNLABELLED)
    rows = describe(channels, *to_model.nearest(y, x))
    return Drawn(rows, found, weight, emphasis[y, x])


def _by_emphasis(
    emphasis: Array, n_drawn: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw among n pixels by their (n,) emphasis; return distinct ones, and weights."""
    if n_drawn == len(emphasis) or (emphasis == 1).all():
        chosen = rng.choice(len(emphasis), n_drawn, replace=False, shuffle=False)
        return chosen, emphasis[chosen].astype(float)
    chosen, times = np.unique(draw_rows(emphasis, n_drawn, rng), return_counts=True)
    return chosen, times * emphasis.mean()


def _changed(
    channels: Channels, turn: Turn, jitter: _Jitter, rng: np.random.Generator
) -> Channels:
    """Return a turned copy, with other contrast, brightness and tint."""
    values, missing = channels
    tints = rng.normal(0, jitter.tint, (2, len(values), 1, 1))
    gain = np.exp(rng.normal(0, jitter.gain) + tints[0]).astype(np.float32)
    values = np.stack([turn.apply(plane) for plane in values]) * gain
    values += (rng.normal(0, jitter.offset) + tints[1]).astype(np.float32)
    return Channels(values, None if missing is None else turn.apply(missing))
