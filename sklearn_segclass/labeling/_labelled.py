"""Images with their targets: how every labeler reads what it is to learn."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.windows import shape_of
from sklearn_segclass.image import Batch
from sklearn_segclass.io import Source
from sklearn_segclass.io.geo import is_vector, layer_of
from sklearn_segclass.io.masks import (
    ClassMask,
    MaskReader,
    MaskRules,
    check_mask_shape,
    class_of,
    is_mask,
    mask_windows,
    single_class,
)
from sklearn_segclass.labeling._strokes import Strokes


class LabelledImages(NamedTuple):
    """Images, their targets, and the rules by which those are read."""

    sources: list[Source]
    targets: list[Any]
    rules: MaskRules

    @classmethod
    def of(cls, labeler: Any, batch: Batch, y: Any) -> Self:
        """Settle the rules, from a labeler's parameters and all the masks."""
        sources, targets = batch.sources, batch.targets(y)
        rules = MaskRules(
            labeler.color_table, labeler.ignore_label, labeler.class_names
        )
        rules, targets = rules.settled_for_fit(targets, sources)
        return cls(sources, targets, rules)

    @contextlib.contextmanager
    def open_mask(self, index: int) -> Iterator[ClassMask]:
        """Open one image's mask, or its one value for all pixels."""
        source, target = self.sources[index], self.targets[index]
        shape = source.shape()
        if isinstance(target, Strokes):
            check_mask_shape(target.shape, shape, source.name)
            read = partial(target.read, unlabelled=self.rules.unlabelled)
            yield ClassMask(shape, read, None)
        elif is_mask(target):
            with self.rules.open(target, source, shape) as mask:
                yield mask
        else:
            value = single_class(target, source.name, shape)
            yield ClassMask(shape, lambda w: np.broadcast_to(value, shape_of(w)), None)

    @contextlib.contextmanager
    def open_target(self, index: int) -> Iterator[MaskReader]:
        """Do the same, for whoever only reads it."""
        with self.open_mask(index) as mask:
            yield mask.read

    def count_classes(self) -> list[Counter[Any]]:
        """Count each image's pixels of each class."""
        found: list[Counter[Any]] = [Counter() for _ in self.sources]
        for index in range(len(self.sources)):
            with self.open_mask(index) as mask:
                for window in mask_windows(mask.shape):
                    values = mask.read(window)
                    values = values[self.rules.is_labelled(values)]
                    values, counts = np.unique(values, return_counts=True)
                    pairs = values.tolist(), counts.tolist()
                    found[index].update(dict(zip(*pairs, strict=True)))
        return found

    def classes_of_polygons(self) -> set[Any]:
        """Return the classes in the files of polygons, wherever those lie."""
        names = self.rules.class_names or {}
        files = set(filter(is_vector, self.targets))
        classes = {
            class_of(label, names)
            for layer in map(layer_of, files)
            for label in layer.labels
            if not layer.is_ignored(label)
        }
        # One that a list of classes lacks is not wanted, or else refused on reading.
        return classes.intersection(names) if names else classes

    def take(self, indices: Sequence[int]) -> Self:
        """Return some of the images."""
        return self._replace(
            sources=[self.sources[i] for i in indices],
            targets=[self.targets[i] for i in indices],
        )

    def joined_classes(self, parts: Sequence[Array]) -> Array:
        """Join the (n,) classes found in each part; refuse none, or two kinds."""
        parts = [part for part in parts if len(part)]
        if not parts:
            raise ValueError(
                "y has not one labelled pixel that holds data: every mask is all "
                f"ignore_label={self.rules.ignore_label!r}."
            )
        if len({part.dtype.kind == "U" for part in parts}) > 1:
            raise ValueError("y mixes names and numbers as classes.")
        classes = np.concatenate(parts)
        if self.rules.outlined:
            self.check_none_lost(self.rules.outlined, np.unique(classes).tolist())
        return classes

    def check_none_lost(self, outlined: Iterable[Any], found: Iterable[Any]) -> None:
        """Require the classes that have polygons to be among those that have pixels."""
        # As text, since a file that mixes names and numbers gives only names.
        kept = {str(value) for value in (*found, self.rules.unlabelled)}
        lost = sorted((value for value in outlined if str(value) not in kept), key=str)
        if lost:
            names = self.rules.class_names or {}
            listed = ", ".join(repr(names.get(value, value)) for value in lost)
            raise ValueError(
                f"No pixel is left for the class {listed}: its polygons lie outside "
                "the images, on pixels without data, or under other polygons. Move "
                "them, or remove them."
            )
