"""What learned merging measures on regions and boundaries: sums that add up."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._jit import kernel
from sklearn_segclass._typing import Array
from sklearn_segclass.cluster._distances import Metric, nearest
from sklearn_segclass.cluster._variance_split import split_centers
from sklearn_segclass.color import rgb_to_lab
from sklearn_segclass.image import Segmentation
from sklearn_segclass.image._geometry import border_lengths, position_sums
from sklearn_segclass.image._regions import Cracks, find_cracks, find_edges
from sklearn_segclass.neural._convnet import ConvNet, input_planes
from sklearn_segclass.neural._planes import interior
from sklearn_segclass.segmentation._boundaries import FAR, NEAR, TEXTURE_LAYER, chances
from sklearn_segclass.segmentation._moments import (
    N_MOMENTS,
    SQUARES,
    B,
    L,
    absorb_specks,
)

N_COLORS, N_TEXTURES = 32, 16
_PALETTE_PIXELS = 600
_SPECK_VARIANCE = 100.0
_LEAST_CONTRAST = 3.0  # in Lab lightness

# Columns of a region's sums, after its colour moments. From SAMPLES on, they are taken
# on every other row and column. Positions are shares of the height and width.
(
    X, Y, XX, YY, PERIMETER, PERIMETER_STRENGTH, TOP, BOTTOM, SIDES,
    SAMPLES, INNER_STRENGTH, LIGHTNESS_STEPS, CHROMA_STEPS, COLORS,
) = range(N_MOMENTS, N_MOMENTS + 14)  # fmt: skip
TEXTURES = COLORS + N_COLORS
_N_REGION_SUMS = TEXTURES + N_TEXTURES

# Columns of a boundary's sums.
(
    LENGTH, STRENGTH, STRENGTH2, LOG_STRENGTH, FAR_STRENGTH, LIGHTNESS_STEP, CHROMA_STEP,
    LEVEL, HEIGHT, _N_EDGE_SUMS,
) = range(10)  # fmt: skip


class Photo(NamedTuple):
    """What all regions of one image share."""

    height: float
    width: float
    contrast: float
    chroma: float
    strength: float


class Evidence(NamedTuple):
    """The smallest regions, the pairs that touch, and the sums of both."""

    atoms: Segmentation
    pairs: Array
    region_sums: Array
    edge_sums: Array
    photo: Photo


def gather_evidence(record: Segmentation, atom_size: int, network: ConvNet) -> Evidence:
    """Absorb regions under `atom_size`, and measure the rest."""
    lab = rgb_to_lab(record.image)
    samples = lab.reshape(-1, 3)[:: max(lab.size // 3 // _PALETTE_PIXELS, 1) | 1]
    contrast = float(np.hypot(samples[:, 0].std(), _LEAST_CONTRAST))
    floor = _SPECK_VARIANCE * (contrast / 20) ** 2
    atoms, color_sums = absorb_specks(record._components(), lab, atom_size, floor)
    labels = atoms.working_labels
    layers = network.forward(input_planes(record.image)).outputs
    logits = np.ascontiguousarray(interior(layers[-1]))
    textures = np.ascontiguousarray(interior(layers[TEXTURE_LAYER]).transpose(1, 2, 0))
    if len(logits) != FAR + 2 or textures.shape[2] != N_TEXTURES:
        raise ValueError("The model does not hold a boundary network.")
    strengths = chances(logits)

    sums = np.zeros((atoms.n_regions, _N_REGION_SUMS))
    sums[:, :N_MOMENTS] = color_sums
    sums[:, SAMPLES:] = 1e-3  # a sliver may get no sample
    sums[:, X : YY + 1] = position_sums(labels, len(sums))[:, 1:]
    _sum_samples(labels, lab, strengths, _palette_map(lab, samples), textures, sums)
    sums[:, TOP : SIDES + 1] = border_lengths(labels, len(sums))

    cracks = find_cracks(labels)
    pairs, edge_of_crack = find_edges(cracks)
    edge_sums = np.zeros((len(pairs), _N_EDGE_SUMS))
    _sum_cracks(cracks, edge_of_crack, lab, logits, strengths, edge_sums)
    for column, source in ((PERIMETER, LENGTH), (PERIMETER_STRENGTH, STRENGTH)):
        sums[:, column] = np.bincount(
            pairs.ravel(), edge_sums[:, source].repeat(2), len(sums)
        )

    # Colours count in units of the image's contrast, so that exposure does not matter.
    sums[:, L : B + 1] /= contrast
    sums[:, SQUARES] /= contrast**2
    sums[:, [LIGHTNESS_STEPS, CHROMA_STEPS]] /= contrast
    edge_sums[:, [LIGHTNESS_STEP, CHROMA_STEP]] /= contrast
    chroma = float(samples[:, 1:].std(axis=0).sum()) / contrast
    height, width = map(float, labels.shape)
    photo = Photo(
        height, width, contrast, chroma, float(strengths[NEAR : NEAR + 2].mean())
    )
    return Evidence(atoms, pairs, sums, edge_sums, photo)


def _palette_map(lab: Array, samples: Array) -> Array:
    """Give every other row and column an index into a palette of the image's own."""
    emphasis = np.float32([1, 2, 2])  # shadows change lightness more than chroma
    metric = Metric(np.zeros(3, bool), squared=True)
    palette = split_centers(
        samples * emphasis, np.ones(len(samples)), metric.is_angle, N_COLORS
    )
    planes = (
        np.ascontiguousarray(lab[::2, ::2].transpose(2, 0, 1)) * emphasis[:, None, None]
    )
    colors = np.ascontiguousarray(planes.reshape(3, -1).T)
    return nearest(colors, palette, metric).labels.reshape(planes.shape[1:])


@kernel
def _sum_samples(
    labels: Array,
    lab: Array,
    strengths: Array,
    colors: Array,
    textures: Array,
    sums: Array,
) -> None:
    height, width = labels.shape
    for i in range(colors.shape[0]):
        for j in range(colors.shape[1]):
            row = sums[np.uint32(labels[2 * i, 2 * j] - 1)]
            here = lab[2 * i, 2 * j]
            next_ = lab[min(2 * i + 1, height - 1), min(2 * j + 1, width - 1)]
            row[SAMPLES] += 1
            row[INNER_STRENGTH] += strengths[NEAR, i, j] + strengths[NEAR + 1, i, j]
            row[LIGHTNESS_STEPS] += abs(here[0] - next_[0])
            row[CHROMA_STEPS] += abs(here[1] - next_[1]) + abs(here[2] - next_[2])
            row[np.uint32(COLORS + colors[i, j])] += 1
            texture, totals = textures[i // 2, j // 2], row[TEXTURES:]
            for k in range(len(texture)):
                totals[k] += texture[k]


@kernel
def _sum_cracks(
    cracks: Cracks,
    edges: Array,
    lab: Array,
    logits: Array,
    strengths: Array,
    sums: Array,
) -> None:
    height, width, _ = lab.shape
    for crack in range(len(edges)):
        row, place = sums[np.uint32(edges[crack])], np.uint32(cracks.place[crack])
        down = np.int64(place & 1)
        right = 1 - down
        y, x = divmod(np.int64(place >> 1), width)
        i0, j0, i1, j1 = y >> 1, x >> 1, (y + down) >> 1, (x + right) >> 1
        near, far = NEAR + down, FAR + down
        strength = (strengths[near, i0, j0] + strengths[near, i1, j1]) / 2
        before = lab[max(y - down, 0), max(x - right, 0)]
        after = lab[min(y + 2 * down, height - 1), min(x + 2 * right, width - 1)]
        row[LENGTH] += 1
        row[STRENGTH] += strength
        row[STRENGTH2] += strength * strength
        row[LOG_STRENGTH] += (logits[near, i0, j0] + logits[near, i1, j1]) / 2
        row[FAR_STRENGTH] += strengths[far, i0, j0]
        row[LIGHTNESS_STEP] += abs(before[0] - after[0])
        row[CHROMA_STEP] += abs(before[1] - after[1]) + abs(before[2] - after[2])
        row[LEVEL] += down
        row[HEIGHT] += y / height
