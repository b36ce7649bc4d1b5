"""Finding objects beside StarDist, which needs ``stardist`` and ``tensorflow-cpu``.

StarDist's network takes the same time with any weights, so it is not trained here. Its
polygons are made from the answers that a perfect one would give, which are the fewest.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import imageio.v3 as iio

import sklearn_segclass as sc
from benchmarks.object_quality import COLLECTIONS, read_objects
from benchmarks.timing import Case

N_TIMED, N_RAYS, GRID = 10, 32, 2


def stardist_on(images, objects):
    """Return a call that does StarDist's work on the images, on one thread."""
    import tensorflow
    from csbdeep.utils import normalize
    from stardist import edt_prob, star_dist
    from stardist.models import Config2D, StarDist2D

    tensorflow.config.threading.set_intra_op_parallelism_threads(1)
    tensorflow.config.threading.set_inter_op_parallelism_threads(1)
    model = StarDist2D(Config2D(n_rays=N_RAYS, grid=(GRID, GRID)), basedir=None)
    answers = [
        (edt_prob(own)[::GRID, ::GRID], star_dist(own, N_RAYS, grid=(GRID, GRID)))
        for own in objects
    ]

    def call():
        for image, (chances, rays) in zip(images, answers, strict=True):
            grey = image.mean(axis=2) if image.ndim == 3 else image
            model.predict(normalize(grey), verbose=0)
            model._instances_from_prediction(grey.shape, chances, rays)

    return call


def cases(data: Path) -> Iterator[Case]:
    for name in COLLECTIONS:
        paths, objects = read_objects(data / name / "test")
        images = [iio.imread(path) for path in paths[:N_TIMED]]
        ours = partial(sc.make_object_segmenter().predict, images)
        peer = stardist_on(images, objects[:N_TIMED])
        peer()  # TensorFlow traces each shape once
        size = Path(name).name
        yield Case("segment_objects", size, ours, "StarDist", peer, n_items=len(images))
