"""The few cases of the papers' estimators that the manual shows."""

from collections.abc import Iterator

from skimage import data
from sklearn.cluster import KMeans

import sklearn_segclass as sc
from benchmarks import image_cases, row_cases
from benchmarks.timing import Case

_SHOWN = (  # of the middle table, and of the large one
    ("L1KMeans.fit", "NeuralGas.fit", "AdaptiveWard.fit"),
    ("NeuralGas.predict",),
)


def block_case() -> Case:
    """Cluster the blocks of several photos, as the number of iterations varies."""
    photos = data.astronaut(), data.chelsea(), data.coffee(), data.rocket()
    tables = [blocks.features for blocks in sc.HSVBlockFeatures().transform(photos)]

    def fits(model):
        return lambda: [model.fit(table).n_iter_ for table in tables]

    ours, peer = (fits(kind(16, random_state=0)) for kind in (sc.L1KMeans, KMeans))
    size = "a photo's blocks, k=16"
    return Case("L1KMeans.fit", size, ours, "KMeans", peer, n_items=len(tables))


def cases() -> Iterator[Case]:
    yield block_case()
    for table, shown in zip(row_cases.TABLES[1:], _SHOWN, strict=True):
        for case in row_cases.clusterer_cases(*table):
            if case.name in shown and case.peer_name != "pyclustering":
                yield case
    for size in ("640×480", "12 MP"):
        steps = image_cases.step_cases(
            image_cases.sample_photo(image_cases.SIZES[size]), size
        )
        yield next(case for case in steps if case.name == "RegionClusterer")
