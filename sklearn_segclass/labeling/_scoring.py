"""A fitted labeler's answer for an image of any size, and how it meets the truth."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_segclass.grid.label_maps import Overlaps, overlaps
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.image import as_record
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import MaskRules, with_value
from sklearn_segclass.io.rasters import blank_pixels
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling.pixels._tiles import Tile


def is_tiled(model: Pipeline) -> bool:
    """Tell whether a labeler reads an image by windows."""
    return hasattr(model[-1], "predict_tiles")


def predicted_tiles(
    model: Pipeline, source: Source, probabilities: bool = False
) -> Iterator[Tile]:
    """Yield the answer by tiles; a labeler of regions gives just one."""
    labeler, image = model[-1], source
    if len(model) > 1:
        (image,) = model[:-1].transform([source])
    if is_tiled(model):
        yield from labeler.predict_tiles(image, probabilities=probabilities)
        return
    record = as_record(labeler.check_batch([image]).items[0])
    codes = labeler.predict_codes(record)
    shares = labeler.predict_proba([record])[0] if probabilities else None
    yield Tile(whole(codes.shape), codes, blank_pixels(record.source), shares)


def no_class_of(model: Pipeline) -> Any:
    """Return what a labeler predicts for a pixel to which it gives no class."""
    return MaskRules(None, model[-1].ignore_label).unlabelled


def confusions(model: Pipeline, data: LabelledImages, index: int) -> list[Overlaps]:
    """Count one image's labelled pixels with data, by true and predicted class.

    There is a table for each tile that has any. Those that get no class are counted.
    """
    classes, tables = model[-1].classes_, []
    no_data = len(classes) + 1  # a code, as is the one before it for no class
    with data.open_target(index) as read:
        for window, codes, missing, _ in predicted_tiles(model, data.sources[index]):
            if missing is not None:
                codes = np.where(missing, np.int32(no_data), codes)
            true, found, counts = overlaps(read(window), codes)
            keep = data.rules.is_labelled(true) & (found != no_data)
            if keep.any():
                found = found[keep]
                values = classes.take(found, mode="clip")
                if found.max() == len(classes):
                    values = with_value(
                        values, found == len(classes), no_class_of(model)
                    )
                tables.append(Overlaps(true[keep], values, counts[keep]))
    return tables
