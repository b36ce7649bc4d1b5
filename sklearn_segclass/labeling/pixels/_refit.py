"""Fitting again after a stroke, from the last fit's features and weights.

Each round trains briefly on all the strokes, old and new. If some were taken back, it
starts from new weights, as the old ones would remember them.
"""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.rows import standardization
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features._exposure import Exposure
from sklearn_segclass.features._memory import ImageMemory
from sklearn_segclass.image._fingerprint import fingerprint
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters._samples import survey as surveyed_windows
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling.pixels._lessons import Lesson, Painted, Table, Teacher
from sklearn_segclass.labeling.pixels._looking import Look
from sklearn_segclass.labeling.pixels._model import PixelModel
from sklearn_segclass.labeling.pixels._stopping import stop_if_asked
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
)
from sklearn_segclass.neural._perceptron import draw_rows
from sklearn_segclass.neural._pixel_network import PixelNetwork, train_pixel_network

_WARM_STEPS, _ANEW_STEPS, _WARM_RATE, _ANEW_RATE = 50, 120, 0.008, 0.02
_WARM_DECAY, _ANEW_DECAY = 2, 1.5
_ROUND_ROWS, _MOMENT_ROWS, _ANYWHERE_ROWS = 5000, 500, 1500
_KEPT_ROWS, _LESSON_ROWS = 40_000, (300, 3000)  # in all; and the least and most of one
_MOST_PATCHES, _MOST_PIXELS = 400, 2**24
_SAME_LEVELS = 0.1  # of the span; copies differ by more

_Place = tuple[int | bytes | None, ...]  # an image's digest and number, and a corner


class Session(NamedTuple):
    """What a fit from strokes leaves for the next."""

    settings: bytes | None  # all that bears on the features, but for the images
    images: list[bytes | None]  # the digests of those with strokes
    classes: Array
    model: PixelModel
    network: PixelNetwork | None  # on standardised features
    lessons: dict[_Place, Lesson]
    n_rounds: int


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
    if session is None or session.images != digests:
        survey, exposure = training.survey(data, sources)
        has_all = session is not None and set(session.images) <= set(digests)
        if not (session and has_all and _levels_alike(survey, exposure, session.model)):
            classes, model = training.train(data, survey, exposure)
            network = PixelNetwork(*model.coefs).for_standard(model.mean, model.scale)
            session = Session(settings, digests, classes, model, network, {}, 0)
            lessons = _lessons(training, data, images, session)
            return classes, model, session._replace(lessons=lessons)

    lessons = _lessons(training, data, images, session)
    if not _only_adds(lessons, classes, session):
        session = session._replace(network=None)
    session = session._replace(images=digests, classes=classes, lessons=lessons)
    session = _round(training, session)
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
                digest = memory.digest(surveyed_windows(memory.image.shape))
                images.append(_Image(position, source, digest, painted))
    return images


def _levels_alike(survey: Survey, exposure: Exposure | None, model: PixelModel) -> bool:
    """Tell whether a model levels each image much as a new `exposure` would."""
    if exposure is None or not model.exposure:
        return exposure is None and not model.exposure
    for seen in survey.images.values():
        new, old = (
            x.levels(seen.spread) for x in (exposure, Exposure(*model.exposure))
        )
        if (abs(np.subtract(new, old)) > _SAME_LEVELS * new.span).any():
            return False
    return True


def _lessons(
    training: PixelTraining,
    data: LabelledImages,
    images: list[_Image],
    session: Session,
) -> dict[_Place, Lesson]:
    """Return the lesson of each patch, keeping those of the session that still hold."""
    n_patches = sum(len(image.painted) for image in images)
    n_rows = int(np.clip(_KEPT_ROWS // n_patches, *_LESSON_ROWS))
    rng = _rng_of(training, session)
    teacher = Teacher(n_rows, training.augment, rng, training.should_stop)
    optics, lessons = session.model.optics(training.cache, is_live=True), {}
    for number, (position, source, digest, patches) in enumerate(images):
        n_twins = sum(image.digest == digest for image in images[:number])
        with _opened(training, source) as memory:
            look = Look(optics, memory, result_shape_of(data, position, memory))
            for painted in patches:
                place = digest, n_twins, *(span.start for span in painted.patch.window)
                earlier = session.lessons.get(place)
                lessons[place] = teacher.lesson(painted, look, earlier)
    return lessons


def _only_adds(lessons: dict[_Place, Lesson], classes: Array, session: Session) -> bool:
    """Tell whether all that the session's weights learnt is still to be learnt."""
    return np.array_equal(classes, session.classes) and all(
        place in lessons
        and lessons[place].key == earlier.key
        and lessons[place].painted.includes(earlier.painted)
        for place, earlier in session.lessons.items()
    )


def _round(training: PixelTraining, session: Session) -> Session:
    """Train on the session's lessons: from its network, or anew if it has none."""
    lessons, rng = list(session.lessons.values()), _rng_of(training, session)
    codes = session.classes.searchsorted(np.concatenate([x.classes for x in lessons]))
    weights = np.concatenate([x.weights for x in lessons])
    weights /= np.bincount(codes, weights)[codes]  # the classes are equally common
    rows, chosen, weights = Table([x.rows for x in lessons], weights).draw(
        _ROUND_ROWS, rng
    )
    moments = standardization(rows[draw_rows(weights, _MOMENT_ROWS, rng)])
    mean, scale = np.array(moments, np.float32)
    rows -= mean
    rows *= scale

    recipe = recipe_for([x.painted.patch for x in lessons], is_directed=False)
    steps, rate, decay = (
        (_WARM_STEPS, _WARM_RATE, _WARM_DECAY)
        if session.network
        else (_ANEW_STEPS, _ANEW_RATE, _ANEW_DECAY)
    )
    recipe = recipe._replace(
        schedule=recipe.schedule._replace(
            n_steps=steps, rate=rate, decay=decay * recipe.schedule.decay
        )
    )
    network = train_pixel_network(
        rows,
        session.model.describer.n_detail,
        codes[chosen],
        weights,
        recipe,
        rng,
        start=session.network,
        on_step=partial(stop_if_asked, training.should_stop),
    )
    raw = network.for_raw(mean, scale)
    anywhere, _, areas = Table.anywhere(lessons).draw(_ANYWHERE_ROWS, rng)
    offsets = class_offsets(raw.logits(anywhere), training.balance, areas)
    model = session.model._replace(
        coefs=list(raw), mean=mean, scale=scale, class_offsets=offsets
    )
    return session._replace(model=model, network=network, n_rounds=session.n_rounds + 1)


def _rng_of(training: PixelTraining, session: Session) -> np.random.Generator:
    """Return a generator that gives other draws in each round."""
    return np.random.default_rng([training.rng.integers(2**32), session.n_rounds])


@contextlib.contextmanager
def _opened(training: PixelTraining, source: Source) -> Iterator[ImageMemory]:
    with source.open() as image:
        yield ImageMemory(training.cache, source, image)
