"""The features of regions that no step has described."""

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features._band_statistics import describe_by_bands, needs_bands
from sklearn_segclass.features._hsv import describe_by_hsv
from sklearn_segclass.image import Segmentation


def described(record: Segmentation) -> tuple[Segmentation, Array]:
    """Return a record that has features, and them.

    They are its own if it has any, or else a photo's HSV ones, or else its bands'.
    """
    if record.features is not None:
        return record, record.features
    describe = describe_by_bands if needs_bands(record) else describe_by_hsv
    return described(describe(record))


def embedded_names(record: Segmentation) -> list[str]:
    """Name the columns that `embed_angles` makes of the features."""
    pairs = list(zip(record.feature_names, record.circular_features, strict=True))
    names = [f"cos_{name}" if is_angle else name for name, is_angle in pairs]
    return names + [f"sin_{name}" for name, is_angle in pairs if is_angle]
