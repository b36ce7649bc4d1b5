"""The pixel labeler on stacks, beside a forest on filters in three dimensions."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.pixel_forest import VolumeForest
from benchmarks.timing import Case
from benchmarks.volume_quality import VOLUMES, divided, stack_labeler, stacks_iou


def cases(data: Path) -> Iterator[Case]:
    for name, labels in VOLUMES:
        *train, stacks, masks = divided(data / "volumes" / name, labels, "test")
        models = stack_labeler().fit(*train), VolumeForest().fit(*train)
        ours, peer = (partial(model.predict, stacks) for model in models)
        size = f"{name}, from {labels}, {'×'.join(map(str, stacks[0].shape))}"
        rest = "3-D forest", peer, "mean IoU", partial(stacks_iou, masks), len(stacks)
        yield Case("pixel labeler predict", size, ours, *rest)
