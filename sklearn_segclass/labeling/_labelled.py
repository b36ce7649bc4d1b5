"""Images with their targets: how every labeler reads what it is to learn."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import shape_of, windows_of
from sklearn_segclass.image import Batch
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks._targets import MaskRules, is_mask, single_class

MaskReader = Callable[[Window], Array]  # gives a window's (h, w) classes


class LabelledImages(NamedTuple):
    """Images, their targets, and the rules by which those are read."""

    sources: list[Source]
    targets: list[Any]
    rules: MaskRules

    @classmethod
    def of(cls, labeler: Any, batch: Batch, y: Any) -> Self:
        """Settle the rules, from a labeler's parameters and all the masks."""
        sources, targets = batch.sources, batch.targets(y)
        rules = MaskRules(labeler.color_table, labeler.ignore_label)
        rules = rules.settled(targets, sources, labeler.class_names or ())
        return cls(sources, targets, rules)

    @contextlib.contextmanager
    def open_target(self, index: int) -> Iterator[MaskReader]:
        """Open one image's mask, or its one value for all pixels."""
        source, target = self.sources[index], self.targets[index]
        if is_mask(target):
            with self.rules.open(target, source, source.shape()) as mask:
                yield mask.read
        else:
            value = single_class(target, source.name, source.shape())
            yield lambda window: np.broadcast_to(value, shape_of(window))

    def count_classes(self) -> list[Counter[Any]]:
        """Count each image's pixels of each class."""
        found: list[Counter[Any]] = [Counter() for _ in self.sources]
        for index, source in enumerate(self.sources):
            with self.open_target(index) as read:
                for window in windows_of(source.shape()):
                    values, counts = np.unique(read(window), return_counts=True)
                    keep = self.rules.is_labelled(values)
                    pairs = values[keep].tolist(), counts[keep].tolist()
                    found[index].update(dict(zip(*pairs, strict=True)))
        return found

    def take(self, indices: Sequence[int]) -> Self:
        """Return some of the images."""
        return self._replace(
            sources=[self.sources[i] for i in indices],
            targets=[self.targets[i] for i in indices],
        )

    def joined_classes(self, parts: Sequence[Array]) -> Array:
        """Join the (n,) classes found in each part; refuse none, or two kinds."""
        if not (parts := [part for part in parts if len(part)]):
            raise ValueError(
                "y has not one labelled pixel that holds data: every mask is all "
                f"ignore_label={self.rules.ignore_label!r}."
            )
        if len({part.dtype.kind == "U" for part in parts}) > 1:
            raise ValueError("y mixes names and numbers as classes.")
        return np.concatenate(parts)
