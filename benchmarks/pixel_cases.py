"""The pixel labeler beside the pixel forest, on a grey and a colour collection."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.field_quality import field_paths, mean_iou, pixel_labeler, read_all
from benchmarks.pixel_forest import PixelForest
from benchmarks.timing import Case

N_SCORED = 3


def scribbles_to_mask(model, images, scribbles):
    return model.fit(images, scribbles).predict(images)


def cases(data: Path) -> Iterator[Case]:
    for field, kind in (("membranes", "grey"), ("vessels", "RGB")):
        folder, size = data / "fields" / field, f"{field}, {kind}"
        train = list(map(read_all, field_paths(folder / "train")))
        models = pixel_labeler(), PixelForest()
        ours, peer = (partial(model.fit, *train) for model in models)
        size_of_all = f"{size}, {len(train[0])} masks"
        yield Case("pixel labeler fit", size_of_all, ours, "pixel forest", peer)

        if not hasattr(models[1], "forest"):  # the case above was not chosen
            ours(), peer()
        images, masks = (read_all(x[:N_SCORED]) for x in field_paths(folder / "test"))
        ours, peer = (partial(model.predict, images) for model in models)
        rest = "pixel forest", peer, "mean IoU", partial(mean_iou, masks), N_SCORED
        height, width = masks[0].shape
        yield Case("pixel labeler predict", f"{size}, {width}×{height}", ours, *rest)

        # The first training image of each collection has scribbles.
        drawn = read_all(field_paths(folder / "train", "scribbles")[1][:1])
        image, scribbles, mask = (
            [np.ascontiguousarray(x[0][:512, :512])]
            for x in (train[0], drawn, train[1])
        )
        ours, peer = (partial(scribbles_to_mask, m, image, scribbles) for m in models)
        rest = "pixel forest", peer, "mean IoU", partial(mean_iou, mask)
        yield Case("scribbles to a mask", f"{size}, 512×512", ours, *rest)
