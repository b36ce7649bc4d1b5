"""Teaching the merge criterion from people's segmentations."""

from collections.abc import Mapping
from concurrent.futures import Executor
from functools import partial

import numpy as np
from scipy.special import entr

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import MapsOf
from sklearn_segclass.grid.label_maps import overlaps
from sklearn_segclass.image import Segmentation
from sklearn_segclass.neural import (
    Perceptron,
    Schedule,
    random_perceptron,
    train_perceptron,
)
from sklearn_segclass.segmentation._color_bins import ColorBinSegmenter
from sklearn_segclass.segmentation._engine import AREA
from sklearn_segclass.segmentation.learned._criterion import N_UNITS, merge_all
from sklearn_segclass.segmentation.learned._evidence import Evidence, gather_evidence
from sklearn_segclass.segmentation.learned._examples import cropped, vary
from sklearn_segclass.segmentation.learned._pair_features import N_FEATURES
from sklearn_segclass.segmentation.learned._settings import THOROUGH

_DECAY = 0.3
_COPIES, _MOST_COPIES = 4, 1200  # varied ones of each photo, and of any kind in all
_PAIRS_PER_COPY = 600
_SIZE_EMPHASIS, _LEAST_SHARE = 0.35, 0.002  # on top of drawing large pairs more often
_EPOCHS = (1, 2, 20)  # of each round
_BATCH, _LEAST_STEPS, _MOST_STEPS = 512, 300, 50_000
_MAX_SEGMENTS = 256  # of one person; smaller ones count as unlabelled

Labelled = tuple[Segmentation, list[Array]]


def train_criterion(
    examples: list[Labelled],
    maps_of: MapsOf,
    weights: Mapping[str, Array],
    rng: np.random.Generator,
    threads: Executor,
) -> Perceptron:
    """Learn from the pairs met while merging; merge again with the result; repeat."""
    copies = (examples * (1 + _COPIES))[: max(_MOST_COPIES, len(examples))]
    varied = [i >= len(examples) for i in range(len(copies))]
    prepare = partial(_prepare, maps_of, weights)
    cases = list(threads.map(prepare, copies, varied, rng.spawn(len(copies))))
    network = random_perceptron([N_FEATURES, N_UNITS, 2], rng)
    rounds: list[tuple[Array, Array]] = []
    for round_, epochs in enumerate(_EPOCHS):
        met = list(
            threads.map(partial(_meet_pairs, network), cases, rng.spawn(len(cases)))
        )
        rounds = rounds + met if round_ > 1 else met  # the first network was random
        features, targets = map(np.concatenate, zip(*rounds, strict=True))
        if not len(targets):
            raise ValueError("There is no pair of labelled regions to learn from.")
        n_steps = min(max(epochs * len(targets) // _BATCH, _LEAST_STEPS), _MOST_STEPS)
        schedule = Schedule(n_steps, _BATCH, rate=4e-3, decay=_DECAY, dropout=0.0)
        network = train_perceptron(features, targets, [N_UNITS], schedule, rng)
    return network


def _prepare(
    maps_of: MapsOf,
    weights: Mapping[str, Array],
    example: Labelled,
    varied: bool,
    rng: np.random.Generator,
) -> tuple[Evidence, list[Array]]:
    """Return the evidence, and each person's (n_atoms, n_segments) overlaps."""
    record, people = example
    settings = THOROUGH
    if varied:
        image, people = vary(cropped((record.image, people), rng), rng)
        record = ColorBinSegmenter().transform([image])[0]
        atom_size = int(settings.atom_size * rng.uniform(0.5, 1.2))
        settings = settings._replace(atom_size=atom_size)
    atoms, evidence = gather_evidence(record, maps_of(record.image), settings, weights)
    tables = []
    for labels in people:
        segment, atom, count = overlaps(labels, atoms.working_labels)
        largest = 1 + np.argsort(-np.bincount(segment, count)[1:])[:_MAX_SEGMENTS]
        table = np.zeros((atoms.n_regions, len(largest)), np.float32)
        entry, column = np.nonzero(segment[:, None] == largest)
        table[atom[entry] - 1, column] = count[entry]
        tables.append(table)
    return evidence, tables


def _meet_pairs(
    network: Perceptron, case: tuple[Evidence, list[Array]], rng: np.random.Generator
) -> tuple[Array, Array]:
    """Merge one photo; return (n, N_FEATURES) pairs, and (n, 2) weights to part them.

    A person parts two regions as far as the segment tells which one a pixel is in.
    Below one half, merging them lowers the variation of information.
    """
    evidence, tables = case
    _, (features, nodes, children) = merge_all(
        evidence, network, THOROUGH, n_logged=10 * len(evidence.pairs)
    )
    areas = _node_totals(evidence.region_sums[:, [AREA]], children)[:, 0]
    odds = np.sqrt(areas[nodes[:, 0]])  # a mistake on large regions costs more
    drawn = np.flatnonzero(rng.random(len(odds)) * odds.sum() < odds * _PAIRS_PER_COPY)

    parted, labelled = np.zeros((2, len(drawn)))
    for table in tables:
        small, large = _node_totals(table, children)[nodes[drawn].T]
        pixel_pairs = small.sum(axis=1) * large.sum(axis=1)
        labelled += pixel_pairs
        mixing = _entropy(small + large) - _entropy(small) - _entropy(large)
        most = _entropy(np.column_stack([small.sum(axis=1), large.sum(axis=1)]))
        parted += pixel_pairs * (mixing / np.maximum(most, 1e-6)).clip(0, 1)
    known = labelled > 0
    apart, drawn = parted[known] / labelled[known], drawn[known]
    shares = np.maximum(areas[nodes[drawn, 0]] / areas[-1], _LEAST_SHARE)
    targets = np.column_stack([1 - apart, apart]) * shares[:, None] ** _SIZE_EMPHASIS
    return features[drawn], targets


def _entropy(counts: Array) -> Array:
    """Return the entropy of each row of (n, n_segments) counts, times its total."""
    return entr(counts.astype(float)).sum(axis=1) - entr(
        counts.sum(axis=1, dtype=float)
    )


def _node_totals(of_leaves: Array, children: Array) -> Array:
    """Sum (n, k) rows of leaves into the (2 * n - 1, k) rows of all nodes."""
    totals = np.zeros((2 * len(of_leaves) - 1, of_leaves.shape[1]), np.float32)
    totals[: len(of_leaves)] = of_leaves
    _sum_children(children, totals)
    return totals


@kernel
def _sum_children(children: Array, totals: Array) -> None:
    """Fill the rows after the leaves, from (n_merges, 2) children."""
    for step in range(len(children)):
        a, b = totals[children[step, 0]], totals[children[step, 1]]
        node = totals[len(children) + 1 + step]
        for j in range(len(node)):
            node[j] = a[j] + b[j]
