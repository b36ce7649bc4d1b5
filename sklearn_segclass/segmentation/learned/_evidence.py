"""What learned merging measures on regions and boundaries: sums that add up."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel, magnitude
from sklearn_segclass.cluster import Metric, nearest, split_centers
from sklearn_segclass.features import Map, Maps, appearance_of
from sklearn_segclass.grid.geometry import border_lengths, position_sums
from sklearn_segclass.grid.label_maps import Cracks, find_cracks, find_edges
from sklearn_segclass.grid.planes import mix
from sklearn_segclass.image import Segmentation
from sklearn_segclass.neural import input_planes, interior
from sklearn_segclass.segmentation._moments import N_MOMENTS, SQUARES, B, L
from sklearn_segclass.segmentation._speck_merger import Colors
from sklearn_segclass.segmentation.learned._boundaries import (
    FAR,
    NEAR,
    TEXTURE_LAYER,
    BoundaryNet,
    chances,
)
from sklearn_segclass.segmentation.learned._settings import MOST_COLORS, Settings

N_TEXTURES, N_APPEARANCE = 16, 48
_CHROMA_EMPHASIS = np.array([1, 2, 2], "f")  # shadows change mostly the lightness
_LARGEST_SUM = 1e15
_NO_SAMPLE = 1e-3  # what a sliver that gets no sample counts

# Columns of a region's sums, after its colour moments. Positions are shares of the
# height and width. From SAMPLES on, they are taken on every other column of every
# fourth row: COLORS and TEXTURES are histograms, and APPEARANCE is the backbone's.
(
    X, Y, XX, YY, PERIMETER, PERIMETER_STRENGTH, TOP, BOTTOM, SIDES,
    SAMPLES, INNER_STRENGTH, COLORS,
) = range(N_MOMENTS, N_MOMENTS + 12)  # fmt: skip
TEXTURES = COLORS + MOST_COLORS
APPEARANCE = TEXTURES + N_TEXTURES

# Columns of a boundary's sums. The merger keeps EARLY_CHANCE itself.
LENGTH, STRENGTH, STRENGTH2, FAR_STRENGTH, LEVEL, EARLY_CHANCE, _N_EDGE_SUMS = range(7)


class Photo(NamedTuple):
    """What all regions of one image share."""

    height: float
    width: float
    contrast: float
    chroma: float
    strength: float
    color_roots: Array  # the square roots of each palette colour's share


class Evidence(NamedTuple):
    """The pairs of atoms that touch, and the sums of both."""

    pairs: Array  # (n_edges, 2)
    region_sums: Array  # (n_atoms, n_sums)
    edge_sums: Array  # (n_edges, n_sums)
    photo: Photo


def gather_evidence(
    record: Segmentation, maps: Maps, settings: Settings, weights: Mapping[str, Array]
) -> tuple[Segmentation, Evidence]:
    """Absorb regions under the atom size; return the rest, the atoms, with sums."""
    measured = Colors.of(record.image)
    image, lab, samples, contrast, chroma = measured
    atoms, color_sums = measured.absorb(record, settings.atom_size)
    labels, n = atoms.working_labels, atoms.n_regions
    colors = _palette_map(lab, samples, settings.n_colors)
    strengths, textures = _boundaries_and_textures(image, maps, weights)

    sums = np.zeros((n, APPEARANCE + N_APPEARANCE))
    # Colours count in units of the image's contrast, so that exposure does not matter.
    sums[:, :N_MOMENTS] = color_sums
    sums[:, L : B + 1] /= contrast
    sums[:, SQUARES] /= contrast**2
    sums[:, X : YY + 1] = position_sums(labels, n)[:, 1:]
    sums[:, TOP : SIDES + 1] = border_lengths(labels, n)
    sums[:, SAMPLES:APPEARANCE] = _NO_SAMPLE
    _sum_samples(labels, strengths, colors, textures, sums)
    _sum_appearance(labels, *_appearance_cells(image.shape, maps, weights), sums)

    cracks = find_cracks(labels)
    pairs, edge_of_crack = find_edges(cracks)
    edge_sums = np.zeros((len(pairs), _N_EDGE_SUMS))
    _sum_cracks(cracks, edge_of_crack, labels.shape[1], strengths, edge_sums)
    for column, source in ((PERIMETER, LENGTH), (PERIMETER_STRENGTH, STRENGTH)):
        sums[:, column] = np.bincount(pairs.ravel(), edge_sums[:, source].repeat(2), n)

    if not magnitude(sums) < _LARGEST_SUM:
        raise ValueError("The model's networks give NaN, or values out of all range.")
    histogram = sums[:, COLORS:TEXTURES].sum(axis=0)
    photo = Photo(
        float(labels.shape[0]),
        float(labels.shape[1]),
        contrast,
        chroma,
        float(strengths[NEAR : NEAR + 2].mean()),
        np.sqrt(histogram / histogram.sum(), dtype=np.float32),
    )
    return atoms, Evidence(pairs, sums, edge_sums, photo)


def _boundaries_and_textures(
    image: Array, maps: Maps, weights: Mapping[str, Array]
) -> tuple[Array, Array]:
    """Return (4, h/2, w/2) chances of a boundary, and (h/4, w/4, N_TEXTURES) cells."""
    network = BoundaryNet.from_arrays(weights)
    trace = network.forward(input_planes(image), network.sides(maps, image.shape))
    strengths = chances(interior(trace.outputs[-1]))
    textures = interior(trace.outputs[TEXTURE_LAYER]).transpose(1, 2, 0).copy()
    halves, quarters = _shrunk(image.shape, 2), _shrunk(image.shape, 4)
    expected = (FAR + 2, *halves), (*quarters, N_TEXTURES)
    if (strengths.shape, textures.shape) != expected:
        raise ValueError("The model does not hold a boundary network.")
    return strengths, textures


def _palette_map(lab: Array, samples: Array, n_colors: int) -> Array:
    """Return (h/4, w/2) indices into a palette of the (n, 3) samples of an image."""
    metric, weights = Metric(np.zeros(3, bool), squared=True), np.ones(len(samples))
    emphasised = samples * _CHROMA_EMPHASIS
    palette = split_centers(emphasised, weights, metric.is_angle, n_colors)
    colors = np.empty(lab[::4, ::2].shape, np.float32)
    for channel, emphasis in enumerate(_CHROMA_EMPHASIS):  # faster than broadcasting
        np.multiply(lab[::4, ::2, channel], emphasis, out=colors[..., channel])
    indices = nearest(colors.reshape(-1, 3), palette, metric).labels
    return indices.reshape(colors.shape[:2])


def _appearance_cells(
    shape: tuple[int, ...], maps: Maps, weights: Mapping[str, Array]
) -> tuple[Array, int]:
    """Return an image's (rows, columns, N_APPEARANCE) cells, and their side."""
    values, stride = appearance_of(maps)
    axes = weights["look_axes"]
    cell = int(weights["look_cell"][0])
    if axes.shape != (N_APPEARANCE, len(values)) or cell < 4 or cell % 2:
        raise ValueError(
            "The model does not fit the appearance that its backbone gives."
        )
    centered = values - weights["look_origin"][:, None, None]
    cells = Map(mix(axes.T, centered), stride).on_grid(shape, cell)
    return for_kernel(cells, np.float32), cell


def _shrunk(shape: tuple[int, ...], factor: int) -> tuple[int, int]:
    return -(-shape[0] // factor), -(-shape[1] // factor)


@kernel
def _sum_appearance(labels: Array, grid: Array, cell: int, sums: Array) -> None:
    """Add each cell of the grid once for each run of its samples in one region.

    `labels` is (h, w), `grid` (rows, columns, N_APPEARANCE), `sums` (n_atoms, n_sums).
    """
    for y in range(0, labels.shape[0], 4):
        row, cells, n = labels[y], grid[y // cell], 0
        for j in range(len(cells)):
            end = min((j + 1) * cell, len(row))
            for x in range(j * cell, end, 2):
                n += 1
                if x + 2 >= end or row[x + 2] != row[x]:
                    values, totals = cells[j], sums[np.uint32(row[x] - 1), APPEARANCE:]
                    for k in range(N_APPEARANCE):
                        totals[k] += n * values[k]
                    n = 0


@kernel
def _sum_samples(
    labels: Array, strengths: Array, colors: Array, textures: Array, sums: Array
) -> None:
    """Add to (n_atoms, n_sums) what lies at the (h/4, w/2) samples of (h, w) labels."""
    for i in range(colors.shape[0]):
        for j in range(colors.shape[1]):
            row = sums[np.uint32(labels[4 * i, 2 * j] - 1)]
            row[SAMPLES] += 1
            row[INNER_STRENGTH] += (
                strengths[NEAR, 2 * i, j] + strengths[NEAR + 1, 2 * i, j]
            )
            row[np.uint32(COLORS + colors[i, j])] += 1
            texture, totals = textures[i, j // 2], row[TEXTURES:]
            for k in range(N_TEXTURES):
                totals[k] += texture[k]


@kernel
def _sum_cracks(
    cracks: Cracks, edges: Array, width: int, strengths: Array, sums: Array
) -> None:
    """Add each crack to the row of (n_edges, n_sums) that (n_cracks,) `edges` names."""
    for crack in range(len(edges)):
        row, place = sums[np.uint32(edges[crack])], np.uint32(cracks.place[crack])
        down = np.int64(place & 1)
        y, x = divmod(np.int64(place >> 1), width)
        near = strengths[NEAR + down]
        strength = (
            near[y >> 1, x >> 1] + near[(y + down) >> 1, (x + 1 - down) >> 1]
        ) / 2
        row[LENGTH] += 1
        row[STRENGTH] += strength
        row[STRENGTH2] += strength * strength
        row[FAR_STRENGTH] += strengths[FAR + down, y >> 1, x >> 1]
        row[LEVEL] += down
