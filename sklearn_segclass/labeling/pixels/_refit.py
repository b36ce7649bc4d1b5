"""Fitting again after a stroke, from the last fit's features and weights.

Each round trains briefly on all the strokes, old and new. Weights remember strokes that
were taken back, so it goes on from the last ones that never saw those, or starts anew.
"""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import Exposure, ImageMemory
from sklearn_segclass.image import fingerprint
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters import survey_windows
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling.pixels._looking import Look
from sklearn_segclass.labeling.pixels._model import PixelModel
from sklearn_segclass.labeling.pixels._stopping import stop_if_asked
from sklearn_segclass.labeling.pixels._stroke_rows import (
    Painted,
    RowSampler,
    StrokeRows,
    draw_anywhere,
    draw_labelled,
)
from sklearn_segclass.labeling.pixels._survey import (
    Survey,
    find_patches,
    is_sparse,
    result_shape_of,
)
from sklearn_segclass.labeling.pixels._training import (
    PixelTraining,
    class_offsets,
    classes_in,
    recipe_for,
    standardize,
)
from sklearn_segclass.neural import PixelNetwork, train_pixel_network

_ROUND_ROWS, _MOMENT_ROWS, _ANYWHERE_ROWS = 5000, 500, 1500
_KEPT_ROWS = 40_000  # that newly painted patches share
_LEAST_ROWS, _MOST_ROWS = 300, 2400  # of one patch
_MOST_PATCHES, _MOST_PIXELS = 400, 2**24
_MOST_STAGES = 16
_SAME_LEVELS = 0.1  # of the span; copies differ by more

_Place = tuple[int | bytes | None, ...]  # an image's digest and number, and a corner
_RowsByPlace = dict[_Place, StrokeRows]


class _Stage(NamedTuple):
    """A network on standardised features, and all that it has been taught."""

    network: PixelNetwork
    classes: Array
    strokes: dict[_Place, tuple[bytes | None, Painted]]  # with the key of the features

    @classmethod
    def of(cls, network: PixelNetwork, classes: Array, drawn: _RowsByPlace) -> Self:
        strokes = {place: (x.key, x.painted) for place, x in drawn.items()}
        return cls(network, classes, strokes)

    def still_holds(self, classes: Array, drawn: _RowsByPlace) -> bool:
        """Tell whether nothing that it was taught has been taken back."""
        return np.array_equal(classes, self.classes) and all(
            place in drawn
            and drawn[place].key == key
            and drawn[place].painted.includes(painted)
            for place, (key, painted) in self.strokes.items()
        )


class Session(NamedTuple):
    """What a fit from strokes leaves for the next."""

    settings: bytes | None  # all that bears on the features, but for the images
    images: list[bytes | None]  # the digests of those with strokes
    model: PixelModel
    seed: int
    drawn: _RowsByPlace
    stages: list[_Stage]  # of the last rounds, each gone on from the one before
    n_rounds: int = 0

    def may_level_otherwise(self, images: list[bytes | None], classes: Array) -> bool:
        """Tell whether a fresh fit might. With several images, labels have a say."""
        has_same_classes = np.array_equal(classes, self.stages[-1].classes)
        return images != self.images or (len(images) > 1 and not has_same_classes)

    def rng(self) -> np.random.Generator:
        """Return a generator that gives other draws in each round."""
        return np.random.default_rng([self.seed, 1 + self.n_rounds])


class _Image(NamedTuple):
    """An image that has strokes."""

    position: int  # in the batch
    source: Source
    digest: bytes | None
    painted: list[Painted]


def refit(
    training: PixelTraining,
    data: LabelledImages,
    sources: list[Source],
    session: Session | None,
) -> tuple[Array, PixelModel, Session | None]:
    """Do what ``training.run`` does, going on from a session if that still holds."""
    headers = Survey.of_headers(sources)
    images = _painted_images(training, data, sources, headers.pixel_size)
    if images is None:
        return *training.run(data, sources), None
    patches = [painted.patch for image in images for painted in image.painted]
    classes = classes_in(data, patches)
    if not is_sparse(patches):
        return *training.run(data, sources), None

    options = training.bank, training.backbone, training.augment, training.exposure
    settings, digests = fingerprint(options, headers), [x.digest for x in images]
    if session is not None and (settings is None or session.settings != settings):
        session = None
    if session is None or session.may_level_otherwise(digests, classes):
        survey, exposure = training.survey(data, sources)
        if session is None or not _can_take_in(session, digests, survey, exposure):
            _, model = training.train(data, survey, exposure)
            session = Session(settings, digests, model, training.seed, {}, [])
            drawn = _draw_patches(training, data, images, session)
            network = PixelNetwork(*model.coefs).for_standard(model.mean, model.scale)
            stages = [_Stage.of(network, classes, drawn)]
            return classes, model, session._replace(drawn=drawn, stages=stages)

    drawn = _draw_patches(training, data, images, session)
    session = _round(training, classes, drawn, session._replace(images=digests))
    return classes, session.model, session


def _painted_images(
    training: PixelTraining,
    data: LabelledImages,
    sources: list[Source],
    pixel_size: Array | None,
) -> list[_Image] | None:
    """Find the strokes; return None if they are too many to hold."""
    images, n_patches, n_pixels = [], 0, 0
    for position, source in enumerate(sources):
        stop_if_asked(training.should_stop)
        with _opened(training, source) as memory:
            painted = []
            for patch, values, labelled in find_patches(
                data, position, memory, pixel_size
            ):
                pixels = np.flatnonzero(labelled)
                painted.append(Painted(patch, pixels, values.take(pixels)))
                n_patches, n_pixels = n_patches + 1, n_pixels + len(pixels)
                if n_patches > _MOST_PATCHES or n_pixels > _MOST_PIXELS:
                    return None
            if painted:
                digest = memory.digest(survey_windows(memory.image.shape))
                images.append(_Image(position, source, digest, painted))
    return images


def _can_take_in(
    session: Session,
    images: list[bytes | None],
    survey: Survey,
    exposure: Exposure | None,
) -> bool:
    """Tell whether images were only added, and a fresh fit would level all alike."""
    model = session.model
    if not set(session.images) <= set(images):
        return False
    if exposure is None or not model.exposure:
        return exposure is None and not model.exposure
    for seen in survey.images.values():
        new, old = (
            x.levels(seen.spread) for x in (exposure, Exposure(*model.exposure))
        )
        if (abs(np.subtract(new, old)) > _SAME_LEVELS * new.span).any():
            return False
    return True


def _draw_patches(
    training: PixelTraining,
    data: LabelledImages,
    images: list[_Image],
    session: Session,
) -> _RowsByPlace:
    """Return the rows of each patch, keeping those of the session that still hold."""
    n_patches = sum(len(image.painted) for image in images)
    n_rows = int(np.clip(_KEPT_ROWS // n_patches, _LEAST_ROWS, _MOST_ROWS))
    sampler = RowSampler(
        n_rows, training.augment, session.seed, session.rng(), training.should_stop
    )
    optics = session.model.optics(training.cache, is_live=True)
    drawn: _RowsByPlace = {}
    for number, (position, source, digest, patches) in enumerate(images):
        n_twins = sum(image.digest == digest for image in images[:number])
        with _opened(training, source) as memory:
            look = Look(optics, memory, result_shape_of(data, position, memory))
            for painted in patches:
                place = digest, n_twins, *(span.start for span in painted.patch.window)
                earlier = session.drawn.get(place)
                drawn[place] = sampler.rows_of(painted, len(drawn), look, earlier)
    return drawn


def _round(
    training: PixelTraining, classes: Array, drawn: _RowsByPlace, session: Session
) -> Session:
    """Train on all patches' rows, from the last network that knows nothing else."""
    stages = list(session.stages)
    while stages and not stages[-1].still_holds(classes, drawn):
        stages.pop()
    start = stages[-1].network if stages else None
    describer = session.model.describer
    recipe = recipe_for([x.painted.patch for x in drawn.values()], describer)
    is_brief = bool(stages) and stages[-1].strokes.keys() == drawn.keys()

    rng = session.rng()
    rows, codes, weights = draw_labelled(
        list(drawn.values()), classes, _ROUND_ROWS, rng
    )
    mean, scale = standardize(rows, weights, _MOMENT_ROWS, rng)
    network = train_pixel_network(
        rows,
        describer.n_detail,
        codes,
        weights,
        recipe.for_round(is_brief),
        rng,
        start,
        on_step=partial(stop_if_asked, training.should_stop),
    )
    raw = network.for_raw(mean, scale)
    anywhere, areas = draw_anywhere(list(drawn.values()), _ANYWHERE_ROWS, rng)
    offsets = class_offsets(raw.logits(anywhere), training.balance, areas)
    model = session.model._replace(
        coefs=list(raw), mean=mean, scale=scale, class_offsets=offsets
    )
    stages = [*stages, _Stage.of(network, classes, drawn)][-_MOST_STAGES:]
    return session._replace(
        model=model, drawn=drawn, stages=stages, n_rounds=session.n_rounds + 1
    )


@contextlib.contextmanager
def _opened(training: PixelTraining, source: Source) -> Iterator[ImageMemory]:
    with source.open() as image:
        yield ImageMemory(training.cache, source, image)
