"""Going through the training images, patch by patch and copy by copy."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features import ImageMemory
from sklearn_segclass.grid.windows import grown, shape_of, within
from sklearn_segclass.io.masks import MaskReader
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling.pixels._examples import Describe, FramedPatch, Sample
from sklearn_segclass.labeling.pixels._looking import Look, Optics, missing_pixels
from sklearn_segclass.labeling.pixels._plan import VisitPlan
from sklearn_segclass.labeling.pixels._survey import Patch, Survey
from sklearn_segclass.labeling.pixels._weights import UNLABELLED, emphasis_of


class TrainingSet(NamedTuple):
    """Images with their targets, and the means to read them."""

    data: LabelledImages
    survey: Survey
    optics: Optics
    classes: Array
    is_sparse: bool

    def visits(
        self,
        plan: VisitPlan,
        describe: Describe,
        depth_of: Callable[[float], int],
        rng: np.random.Generator,
    ) -> Iterator[Callable[[], Sample]]:
        """Read each patch, and yield a task for each visit that the plan makes.

        `depth_of` gives the planes on either side that `describe` needs described.
        """
        patches = self.survey.patches
        is_kept = self.optics.can_keep(plan.n_described)
        visited = np.flatnonzero(plan.visits).tolist()
        for index, own in groupby(visited, lambda i: patches[i].image):
            with self._open(index) as (look, read_mask):
                depth = depth_of(look.step)
                for i in own:
                    codes = self._codes(patches[i], look, read_mask)
                    framed = read_patch(patches[i], look, codes, depth, is_kept)
                    if not self.is_sparse:
                        framed = framed._replace(emphasis=emphasis_of(framed.codes))
                    yield from self._copies(framed, describe, plan, i, rng)

    def _copies(
        self,
        framed: FramedPatch,
        describe: Describe,
        plan: VisitPlan,
        patch: int,
        rng: np.random.Generator,
    ) -> Iterator[Callable[[], Sample]]:
        rates = plan.rates[patch]
        for copy, own_rng in enumerate(rng.spawn(plan.visits[patch])):
            n_anywhere = plan.n_unlabelled[patch] if self.is_sparse and not copy else 0
            changed = framed.changed(patch, copy, own_rng)
            yield partial(changed.draw, describe, rates, n_anywhere, own_rng)

    def _codes(self, patch: Patch, look: Look, read_mask: MaskReader) -> Array:
        values = read_mask(patch.window)
        labelled = self.data.rules.is_labelled(values)
        missing = missing_pixels(look.memory, patch.window, look.view.result_shape)
        if missing is not None:
            labelled &= ~missing
        return codes_of(patch, np.flatnonzero(labelled), values[labelled], self.classes)

    @contextlib.contextmanager
    def _open(self, index: int) -> Iterator[tuple[Look, MaskReader]]:
        seen = self.survey.images[index]
        with seen.source.open() as image, self.data.open_target(index) as read_mask:
            memory = ImageMemory(self.optics.cache, seen.source, image)
            yield Look(self.optics, memory, seen.result_shape, seen.spread), read_mask


def codes_of(patch: Patch, pixels: Array, values: Array, classes: Array) -> Array:
    """Return the (h, w) index of each pixel's class, in a patch with its margin.

    The labelled `pixels` are (n,) flat indices into its window, with their `values`.
    """
    codes = np.full(shape_of(patch.outer), UNLABELLED, np.int32)
    inner = codes[within(patch.window, patch.outer)]
    inner.flat[pixels] = classes.searchsorted(values)
    return codes.reshape(codes.shape[-2:])


def window_of(patch: Patch, look: Look) -> Window:
    """Return where a patch lies on the model's grid, with its margin."""
    return look.view.to_result.reversed().matching(patch.outer)


def read_patch(
    patch: Patch, look: Look, codes: Array, depth: int = 0, is_kept: bool = True
) -> FramedPatch:
    """Read the pixels of a patch, and of `depth` planes on either side."""
    window = window_of(patch, look)
    deeper = grown(window, (depth, 0, 0), look.view.shape) if depth else window
    piece = look.piece(deeper, is_kept)
    n_before = window[0].start - deeper[0].start
    return FramedPatch(piece, piece.slab.own[n_before], piece.slab.shape, codes, None)
