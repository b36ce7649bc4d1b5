"""Grid searches with a cache that starts empty, beside the same without one."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import sklearn_segclass as sc
from benchmarks.timing import Case
from training.datasets import read_people, scene_paths

_N_PHOTOS, _N_THRESHOLDS, _N_FOLDS = 18, 20, 3


def _search(factory, grid, X, y, is_cached, **settings) -> GridSearchCV:
    model = factory(cache=sc.Cache() if is_cached else None).set_params(**settings)
    return GridSearchCV(model, grid, cv=_N_FOLDS, error_score="raise").fit(X, y)


def _case(factory, grid, X, y, what: str, **settings) -> Case:
    search = partial(_search, factory, grid, X, y, **settings)
    ((name, values),) = grid.items()
    return Case(
        f"{factory.__name__}, {len(values)} of {name}",
        f"{len(X)} {what}",
        partial(search, is_cached=True),
        "no cache",
        partial(search, is_cached=False),
        "best score",
        lambda found: found.best_score_,
    )


def cases(data: Path) -> Iterator[Case]:
    bsds = data / "bsds500"
    paths = sorted((bsds / "images/val").glob("*.jpg"))[:_N_PHOTOS]
    people = [read_people(bsds / f"groundTruth/val/{p.stem}.mat") for p in paths]
    for factory, thresholds in (
        (sc.make_region_segmenter, np.linspace(0.2, 0.7, _N_THRESHOLDS)),
        (sc.make_color_segmenter, np.linspace(1, 20, _N_THRESHOLDS)),
    ):
        grid = {"merge__threshold": thresholds}
        yield _case(factory, grid, list(map(sc.read_image, paths)), people, "arrays")
        yield _case(factory, grid, paths, people, "files")

    photos, masks = (x[:_N_PHOTOS] for x in scene_paths(data / "stanford", "val"))
    labelled = partial(_case, X=photos, y=masks, what="files", label__ignore_label=255)
    yield labelled(sc.make_scene_labeler, {"label__balance": [0, 0.3, 0.6, 1]})
    smoothings = {"label__smoothing": [None, "majority", "median"]}
    yield labelled(sc.make_block_labeler, smoothings)

    folder = data / "fields/blood/train"
    images, masks = (
        list(islice(sorted((folder / part).iterdir()), _N_PHOTOS))
        for part in ("images", "masks")
    )
    grid = {"label__classifier": [LogisticRegression(C=c) for c in (0.01, 0.1, 1, 10)]}
    yield _case(
        sc.make_pixel_labeler, grid, images, masks, "files", label__ignore_label=255
    )
