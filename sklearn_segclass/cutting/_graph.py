"""A photo as a graph of atoms: all that can be known before the hints are."""

from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from sklearn_segclass._core.typing import Array
from sklearn_segclass.color import rgb_to_lab
from sklearn_segclass.features import RegionMeans, appearance_of
from sklearn_segclass.grid.geometry import border_lengths, position_sums
from sklearn_segclass.grid.label_maps import find_cracks, find_edges
from sklearn_segclass.grid.shrink import shrink_by_area
from sklearn_segclass.pipelines import make_region_segmenter

_WORKING_PIXELS = 120_000
_BACKBONE_PIXELS = 76_800
_TEXTURE_MAPS = "fine", "coarse"
_HEIGHTS = 0.1, 0.22, 0.36, 0.5, 0.65, 0.8  # at which the merger's tree is cut


class AtomGraph(NamedTuple):
    """The merger's finest regions, the atoms, and the pairs of them that touch."""

    labels: Array  # (h, w) atom indices, from 0
    areas: Array  # (n,) shares of the photo
    centers: Array  # (n, 2) rows and columns
    borders: Array  # (n, 3) pixels along the top, the bottom and the sides
    colors: Array  # (n, 3) mean Lab
    color_spreads: Array  # (n,) the standard deviation of the lightness
    looks: Array  # (n, 128) the backbone's mean appearance, of length 1
    textures: Array  # (n, 64) the means of its early maps, of about that length
    groups: Array  # (n_heights, n) each atom's region, at several heights of the tree
    pairs: Array  # (n_pairs, 2)
    lengths: Array  # (n_pairs,) of their common boundary
    strengths: Array  # (n_pairs,) the height at which the tree joins them

    @classmethod
    def of(cls, photo: Array) -> Self:
        """Segment (H, W, 3) bytes, at one working size whatever their own."""
        image = _at_working_size(photo)
        segmenter = make_region_segmenter().set_params(
            merge__backbone_pixels=_BACKBONE_PIXELS, merge__thumbnail_pixels=0
        )
        (regions,) = segmenter.transform([image])
        atoms, tree = regions.base, regions.tree
        labels, n = atoms.working_labels, atoms.n_regions
        sums = position_sums(labels, n)
        counts = sums[:, 0]

        indices, lab = labels - 1, rgb_to_lab(image).reshape(-1, 3)
        flat = indices.ravel().astype(np.intp)
        planes = *lab.T, lab[:, 0] ** 2
        means = np.array([np.bincount(flat, x, n) for x in planes]).T / counts[:, None]
        (maps,) = regions.notes.values()
        pooling = RegionMeans(labels, counts)
        looks = pooling.of_map(appearance_of(maps))
        textures = np.hstack([pooling.of_map(maps[name]) for name in _TEXTURE_MAPS])
        textures -= textures.mean(axis=0)
        textures /= textures.std(axis=0) + 1e-6

        pairs, edge_of_crack = find_edges(find_cracks(labels))
        return cls(
            indices,
            counts / labels.size,
            sums[:, [2, 1]] / counts[:, None] * labels.shape,
            border_lengths(labels, n),
            means[:, :3],
            np.sqrt((means[:, 3] - means[:, 0] ** 2).clip(0)),
            looks / np.linalg.norm(looks, axis=1, keepdims=True),
            textures / np.sqrt(textures.shape[1], dtype=np.float32),
            np.array([tree.groups(tree.n_regions_at(h)) - 1 for h in _HEIGHTS]),
            pairs,
            np.bincount(edge_of_crack),
            tree.joining_heights(pairs).clip(0, 1),
        )

    @property
    def n_atoms(self) -> int:
        """The number of atoms."""
        return len(self.areas)

    def shares(self, atoms: Array) -> Array:
        """Return how much of each atom some pixels cover, given their `labels`."""
        counts = np.bincount(atoms.ravel(), minlength=self.n_atoms)
        return (counts / (self.areas * self.labels.size)).clip(max=1)


def _at_working_size(photo: Array) -> Array:
    scale = np.sqrt(_WORKING_PIXELS / photo[..., 0].size)
    sides = np.rint(scale * np.array(photo.shape[:2])).clip(1, _WORKING_PIXELS)
    height, width = sides.astype(int).tolist()
    if scale <= 1:
        return shrink_by_area(photo, (height, width))
    enlarged = Image.fromarray(photo).resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(enlarged)
