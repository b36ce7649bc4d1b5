"""From the user's images, masks and parameters to a fitted model."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from sklearn_segclass._core.validation import check_option
from sklearn_segclass.choosing._evidence import choice_by_trial, choice_without_trial
from sklearn_segclass.choosing._keeping import (
    sharing_a_cache,
    with_masks_decoded,
    with_pictures_decoded,
)
from sklearn_segclass.choosing._object_trial import try_on_held_back
from sklearn_segclass.image import Batch, check_mask_sizes, is_table, reading_of
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import (
    OBJECT_CLASSES,
    MaskRules,
    are_numbered,
    as_two_classes,
    is_roi_set,
    painted_images,
)
from sklearn_segclass.labeling import LabelledImages, Trial, score, split
from sklearn_segclass.pipelines import (
    make_block_labeler,
    make_object_segmenter,
    make_pixel_labeler,
    make_scene_labeler,
)

_FACTORIES: dict[str, Callable[..., Pipeline]] = {
    "pixels": make_pixel_labeler,
    "scene": make_scene_labeler,
    "blocks": make_block_labeler,
    "objects": make_object_segmenter,
}
METHODS = ("auto", *_FACTORIES)
_CANDIDATES = ("pixels", "scene", "objects")  # of "auto"
_OF_CLASSES = ("class_names", "color_table")


class Trained(NamedTuple):
    """A fitted model, and how it was chosen.

    Attributes
    ----------
    model : Pipeline
        Fitted to all the data.
    method : {"pixels", "scene", "blocks", "objects"}
    reason : str
        A clause that can follow "because".
    held_out : dict or None
        The ``pixel_accuracy`` and ``mean_iou`` of a trial fit, on whole images, strokes
        or polygons that it did not see. None if there are too few to hold any back.
        For objects: ``object_f1``, ``object_precision``, ``object_recall`` and
        ``count_error`` on whole images, and the ``untrained_f1`` on the same.
    """

    model: Pipeline
    method: str
    reason: str
    held_out: dict[str, float] | None


def train_labeler(
    images: Any,
    masks: Any,
    *,
    method: str = "auto",
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> Pipeline:
    """Return a fitted model of the kind that suits the images and their masks.

    Parameters
    ----------
    images : sequence of images
        Paths, arrays or PIL images, of any sizes.
    masks : sequence
        For each image a mask, scribbles, outlines, or one class for all of it.
    method : {"auto", "pixels", "scene", "blocks", "objects"}, default="auto"
        :func:`make_pixel_labeler`, :func:`make_scene_labeler`,
        :func:`make_block_labeler` or :func:`make_object_segmenter`. "auto" takes the
        last for masks that number their objects, and for Fiji's ROI sets; of those, a
        labeler learns just "background" and "object". For other masks it tries the
        first two on a quarter of the data that it holds back, and trains the better one
        on all. It takes the pixel labeler at once for stacks, for other images that
        only it can read or that are very large, and if nothing can be held back. Under
        twelve scribbled images get the scene labeler if they look like everyday photos
        whose regions keep the strokes' classes apart, and else the pixel labeler.
    n_jobs : int or None, default=None
        Images or tiles to work on at once.
    verbose : bool, default=False
        Show the progress of long fits.
    **params
        Any ``step__name`` of the pipeline. A bare name, such as `ignore_label`,
        `color_table`, `class_names`, `upright`, `axes` or `bands`, goes to the last
        step or else the first. "auto" considers only models that have all of them.

    Returns
    -------
    Pipeline

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_segclass import train_labeler
    >>> top, bottom = coins()[:160], coins()[160:]
    >>> labeler = train_labeler([top], [top > 120])
    >>> type(labeler[-1]).__name__, labeler.predict([bottom])[0].shape
    ('PixelLabeler', (143, 384))
    """
    models = _candidates(method, n_jobs, verbose, params)
    return _train(models, images, masks, method, always_score=False).model


def choose_and_train(
    images: Any,
    masks: Any,
    *,
    method: str = "auto",
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> Trained:
    """Do what :func:`.train_labeler` does; also say why, and score the result.

    Returns
    -------
    Trained
        A named tuple of ``model``, ``method``, ``reason`` and ``held_out``.
    """
    models = _candidates(method, n_jobs, verbose, params)
    return _train(models, images, masks, method, always_score=True)


def _candidates(
    method: str, n_jobs: int | None, verbose: bool, params: dict[str, Any]
) -> dict[str, Pipeline]:
    """Return the unfitted pipelines that `method` allows and that take the params."""
    check_option(method, "method", METHODS)
    models, refusals = {}, []
    for name in _CANDIDATES if method == "auto" else (method,):
        model = _FACTORIES[name](n_jobs=n_jobs)
        if hasattr(model[-1], "verbose"):
            model[-1].set_params(verbose=verbose)
        try:
            # Sorted, so that an estimator is in place before its own parameters.
            for key, value in sorted(params.items()):
                if value is not None or key not in _OF_CLASSES:
                    _set(model, key, clone(value, safe=False))
        except KeyError as error:
            refusals.append(f"method {name!r} has no parameter {error}")
        else:
            models[name] = model
    if not models:
        raise ValueError(f"Invalid parameter: {', and '.join(refusals)}.")
    return models


def _set(model: Pipeline, name: str, value: Any) -> None:
    """Set a parameter of the last step, of the first, or of the pipeline."""
    known = model.get_params()
    for key in (f"label__{name}", f"{model.steps[0][0]}__{name}", name):
        if key in known:
            model.set_params(**{key: value})
            return
    raise KeyError(name)


def _train(
    models: dict[str, Pipeline],
    images: Any,
    masks: Any,
    method: str,
    always_score: bool,
) -> Trained:
    labelers = {name: model for name, model in models.items() if name != "objects"}
    first = next(iter(models.values()))
    batch = _checked(first, images)
    targets = batch.targets(masks)
    sources = with_pictures_decoded(batch.sources)
    batch = Batch([*sources], strips=False)  # in which each frame is a sample
    reason = "it was asked for" if method != "auto" else "only it has those parameters"
    if not labelers:
        return _train_objects(first, sources, targets, reason, always_score)

    labeler = first[-1]
    rules = MaskRules(labeler.color_table, labeler.ignore_label, labeler.class_names)
    has_objects = are_numbered(targets, sources, rules)
    if has_objects is None and "objects" in models:
        raise ValueError(
            "Each value in the masks is one patch, so it could be an object's number "
            "or a class. If they number objects, pass --method objects or set "
            "method='objects'; if they are classes, name them with --classes or "
            "class_names, or choose another method."
        )
    if has_objects and "objects" in models:
        reason = "the masks give each object a number"
        if any(map(is_roi_set, targets)):
            reason = "each ROI outlines one object"
        return _train_objects(models["objects"], sources, targets, reason, always_score)
    if has_objects:
        pairs = zip(targets, sources, strict=True)
        targets = [as_two_classes(target, source, rules) for target, source in pairs]
        _learn_two_classes(labelers, rules)
    check_mask_sizes(batch, targets)
    data = with_masks_decoded(LabelledImages.of(labeler, batch, targets))
    trained = _train_labeler(labelers, data, reason, always_score)
    note = "; the masks mark single objects, so it learnt them all as one class"
    return trained._replace(reason=trained.reason + note) if has_objects else trained


def _train_objects(
    model: Pipeline,
    sources: list[Source],
    targets: list[Any],
    reason: str,
    always_score: bool,
) -> Trained:
    painted = painted_images(targets, sources, model[-1].ignore_label)
    sources, targets = [sources[i] for i in painted], [targets[i] for i in painted]
    held_out = try_on_held_back(model, sources, targets) if always_score else None
    return Trained(model.fit(sources, targets), "objects", reason, held_out)


def _learn_two_classes(labelers: dict[str, Pipeline], rules: MaskRules) -> None:
    if rules.ignore_label == 0:
        raise ValueError(
            "The masks mark single objects and nothing else, so a labeler has no "
            "background to learn. Pass --method objects, or set method='objects'."
        )
    for model in labelers.values():
        model[-1].set_params(class_names=rules.class_names or dict(OBJECT_CLASSES))


def _train_labeler(
    models: dict[str, Pipeline], data: LabelledImages, reason: str, always_score: bool
) -> Trained:
    classes = data.count_classes()
    outlined = data.classes_of_polygons()
    data.check_none_lost(outlined, set().union(*classes))
    _check_classes(set().union(*classes))
    choice = choice_without_trial(data, classes) if len(models) > 1 else None
    if choice:
        models, reason = {choice.method: models[choice.method]}, choice.reason

    parts = split(data, classes) if always_score or len(models) > 1 else None
    with sharing_a_cache(models.values() if parts else []):
        scores = _trials(models, *parts) if parts else {}
        if len(models) > 1:
            method, reason = choice_by_trial(scores)
        else:
            (method,) = models
        model = models[method].fit(data.sources, data.targets)
    data.check_none_lost(outlined, model.classes_.tolist())
    _check_classes(set(model.classes_.tolist()))
    return Trained(
        model, method, reason, scores[method].pooled if method in scores else None
    )


def _trials(
    models: dict[str, Pipeline], train: LabelledImages, test: LabelledImages
) -> dict[str, Trial]:
    trials = {
        name: score(clone(model).fit(train.sources, train.targets), test)
        for name, model in models.items()
    }
    return {name: trial for name, trial in trials.items() if trial}


def _checked(model: Pipeline, images: Any) -> Batch:
    """Check the images once, as the model would read them."""
    if is_table(images):
        raise ValueError("images must be a batch. For a single one, pass [image].")
    return Batch.of(images, reading_of(model))


def _check_classes(classes: set[Any]) -> None:
    if not classes:
        raise ValueError("The masks have not one labelled pixel.")
    if len(classes) == 1:
        raise ValueError(
            f"The masks hold only one class, {classes.pop()!r}, so there is nothing to "
            "tell apart. Label at least two, such as the objects and their background. "
            "If each patch or outline is one object, pass --method objects or set "
            "method='objects'."
        )
