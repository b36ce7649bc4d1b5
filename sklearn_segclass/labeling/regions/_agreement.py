"""Letting the regions of a photo that look alike agree on their classes.

A backbone sees in coarse cells, so the class of an object spills onto the ground around
it. That ground has the colour and grain of more ground further off, which outvotes it.

References
----------
P. Krähenbühl and V. Koltun, "Efficient inference in fully connected CRFs with Gaussian
edge potentials", NIPS 2011.
"""

import numpy as np
from scipy.special import softmax
from sklearn.utils import gen_batches

from sklearn_segclass._core.rows import priority_sample
from sklearn_segclass._core.typing import Array
from sklearn_segclass.image import Segmentation

# For each feature, the difference at which likeness falls to 1/e.
_COLOR_WIDTHS = {"color_lab_l": 4.0, "color_lab_a": 3.0, "color_lab_b": 3.0}
_PLACE_WIDTHS = {"position_x": 0.42, "position_y": 0.28}
_GRAIN = "texture_fine_"  # these features are standardised, and together count as one
_STRENGTH, _N_ROUNDS = 3.0, 5
_MOST_VOTERS, _ROWS_AT_ONCE = 1000, 4096  # so that time and memory are linear
_LEAST_CHANCE, _LEAST_EXPONENT = 1e-6, -60


def can_agree(record: Segmentation) -> bool:
    """Tell whether there are regions, and their features hold a photo's colours."""
    return record.n_regions > 0 and _COLOR_WIDTHS.keys() <= set(record.feature_names)


def agree(record: Segmentation, chances: Array) -> Array:
    """Revise the (n_regions, n_classes) chances of a described record's regions.

    In each round, a region's odds of a class are its own times ``exp(3 * share)``,
    where the share is that of the class in the area that looks like the region.
    """
    traits = _traits(record)
    own = np.log(chances + _LEAST_CHANCE, dtype=np.float32)
    voters, areas = priority_sample(record.areas, _MOST_VOTERS, seed=0)
    among_voters = _influences(traits[voters], traits[voters], areas)
    votes = chances[voters].astype(np.float32)
    for _ in range(_N_ROUNDS - 1):
        votes = softmax(own[voters] + among_voters @ votes, axis=1)
    if len(voters) == len(own):
        return softmax(own + among_voters @ votes, axis=1)
    for rows in gen_batches(len(own), _ROWS_AT_ONCE):
        own[rows] += _influences(traits[rows], traits[voters], areas) @ votes
    return softmax(own, axis=1)


def _traits(record: Segmentation) -> Array:
    """Return (n_regions, n_traits) features, in units of their widths."""
    features, names = np.asarray(record.features), record.feature_names
    widths = _COLOR_WIDTHS | _PLACE_WIDTHS
    traits = [features[:, names.index(x)] / widths[x] for x in widths if x in names]
    grain = features[:, [name.startswith(_GRAIN) for name in names]]
    spreads = grain.std(axis=0) * np.sqrt(grain.shape[1])
    table = np.column_stack([*traits, grain / spreads.clip(1e-3)])
    return (table - table.mean(axis=0)).astype(np.float32)


def _influences(traits: Array, of_voters: Array, areas: Array) -> Array:
    """Return how much each voter sways each region, as (n_regions, n_voters)."""
    exponents = traits @ (2 * of_voters.T)
    exponents -= np.square(traits).sum(axis=1, keepdims=True)
    exponents -= np.square(of_voters).sum(axis=1) - np.log(areas, dtype=np.float32)
    weights: Array = np.exp(exponents.clip(min=_LEAST_EXPONENT, out=exponents))
    # The one pixel more leaves a region alone if no voter is like it.
    weights *= _STRENGTH / (weights.sum(axis=1, keepdims=True) + 1)
    return weights
