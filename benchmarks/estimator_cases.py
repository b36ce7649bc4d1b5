"""The few cases of the papers' estimators that the manual shows."""

from collections.abc import Iterator

from benchmarks import image_cases, row_cases
from benchmarks.timing import Case

_SHOWN = (  # of the middle table, and of the large one
    ("L1KMeans.fit", "NeuralGas.fit", "AdaptiveWard.fit"),
    ("NeuralGas.predict",),
)


def cases() -> Iterator[Case]:
    for table, shown in zip(row_cases.TABLES[1:], _SHOWN, strict=True):
        for case in row_cases.clusterer_cases(*table):
            if case.name in shown and case.peer_name != "pyclustering":
                yield case
    for size in ("640×480", "12 MP"):
        steps = image_cases.step_cases(
            image_cases.sample_photo(image_cases.SIZES[size]), size
        )
        yield next(case for case in steps if case.name == "RegionClusterer")
