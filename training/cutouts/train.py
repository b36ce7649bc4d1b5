"""Rebuild the weights behind `cut_out`. Run it whenever the region merger changes.

python -m training.cutouts.train DATA
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sklearn_segclass import _weights
from sklearn_segclass._core.typing import Array
from sklearn_segclass.cutting._chances import N_ROUNDS, guess, networks_to_arrays
from sklearn_segclass.cutting._cues import Seeds, cues_of_guess, cues_of_hints
from sklearn_segclass.cutting._graph import AtomGraph
from sklearn_segclass.cutting._hints import Hints
from sklearn_segclass.cutting._ties import Ties
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.neural._perceptron import (
    Perceptron,
    Schedule,
    draw_rows,
    train_perceptron,
)
from training.cutouts import things
from training.cutouts.hints import Painter, box_around, random_box
from training.cutouts.things import Thing

N_PASTED = 600
HIDDEN = 128, 64
SCHEDULE = Schedule(n_steps=8000, batch_size=512, rate=4e-3, decay=0.05, dropout=0.15)
ROWS_PER_CASE = 100


class Case(NamedTuple):
    """One set of hints, and the right answer."""

    seeds: Seeds
    cues: Array
    truth: Array  # (n_atoms,) the share of each atom's part in the box that is object


class View(NamedTuple):
    """A part of a photo, and the cases that are set on it."""

    graph: AtomGraph
    cases: list[Case]


def all_things(data: Path, rng: np.random.Generator) -> list[Thing]:
    """Return the things to learn from. Those of the most varied kinds come twice."""
    varied = [*things.coco(data, "fit"), *things.bsds500(data, "fit")]
    found = [*varied, *things.stanford(data, "fit"), *things.clothing(data, "fit")]
    recolored = [things.recolored(thing, rng) for thing in varied]
    return [*found, *recolored, *things.pasted(data, found, N_PASTED, rng)]


def hints_of(mask: Array, box: tuple[int, ...] | None, strokes: Array | None) -> Hints:
    window = None if box is None else (slice(*box[::2]), slice(*box[1::2]))
    strokes = np.full((1, 1), -1) if strokes is None else strokes
    return Hints(
        mask.shape, window, np.argwhere(strokes == 1), np.argwhere(strokes == 0)
    )


def framed(thing: Thing, rng: np.random.Generator) -> Thing:
    """Return the photo as someone would have taken it of this thing."""
    margins = rng.choice([0.15, 0.3, 0.45, 0.6, 0.9, 2]) * rng.uniform(0.5, 1.5, (2, 2))
    top, left, bottom, right = box_around(thing.mask, margins)
    step = rng.choice([-1, 1])
    return Thing(*(x[top:bottom, left:right][:, ::step].copy() for x in thing))


def views_of(thing: Thing, rng: np.random.Generator) -> Iterator[View]:
    """Yield a view with strokes, and one of the surroundings of a box."""
    photo, mask = framed(thing, rng)
    painter = Painter(mask, rng)
    strokes = [painter.few(), painter.few(), painter.more()]
    strokes.append(painter.object_only() if rng.random() < 0.7 else painter.dabs(1))
    hints = [hints_of(mask, None, s) for s in strokes if (s == 1).any()]
    if rng.random() < 0.3 and mask.mean() > 0.1:
        hints.append(hints_of(mask, (0, 0, *mask.shape), None))
    yield _view(photo, mask, hints)

    photo, mask = framed(thing, rng) if rng.random() < 0.3 else thing
    window = hints_of(mask, random_box(mask, rng), None).surroundings()
    photo, mask = photo[window], mask[window]
    painter = Painter(mask, rng)
    added = [painter.dabs(0), painter.few(), painter.object_only()][rng.integers(3)]
    hints = [hints_of(mask, random_box(mask, rng), s) for s in (None, None, added)]
    yield _view(photo, mask, hints)


def _view(photo: Array, mask: Array, all_hints: list[Hints]) -> View:
    graph = AtomGraph.of(photo)
    ties, cases = Ties.of(graph), []
    shares = graph.shares(graph.labels[resize_nearest(mask, graph.labels.shape)])
    for hints in all_hints:
        hints = hints.scaled(graph.labels.shape)
        seeds = Seeds.of(graph, hints)
        cues = cues_of_hints(graph, ties, hints, seeds).astype(np.float16)
        cases.append(Case(seeds, cues, (shares / seeds.in_box.clip(1e-6)).clip(0, 1)))
    return View(graph._replace(labels=graph.labels.astype(np.int16)), cases)


def train_rounds(views: list[View], rng: np.random.Generator) -> list[Perceptron]:
    """Train each round's network on the guesses of the one before."""
    networks: list[Perceptron] = []
    tables = [[case.cues for case in view.cases] for view in views]
    for _ in range(N_ROUNDS):
        rows, truths = [], []
        for (graph, cases), own in zip(views, tables, strict=True):
            ties = Ties.of(graph) if networks else None
            for i, (seeds, cues, truth) in enumerate(cases):
                if ties:
                    chances = guess(networks[-1], own[i].astype(np.float32), seeds)
                    context = cues_of_guess(graph, ties, seeds, chances)
                    own[i] = np.hstack([cues, context.astype(np.float16)])
                drawn = draw_rows(graph.areas**0.7 * seeds.in_box, ROWS_PER_CASE, rng)
                rows.append(own[i][drawn])
                truths.append(truth[drawn])
        X, y = np.concatenate(rows, dtype=np.float32), np.concatenate(truths)
        targets = np.column_stack([1 - y, y])
        networks.append(train_perceptron(X, targets, HIDDEN, SCHEDULE, rng))
    return networks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    rng = np.random.default_rng(0)
    found = all_things(parser.parse_args().data, rng)
    views = [view for thing in found for view in views_of(thing, rng)]
    arrays = networks_to_arrays(train_rounds(views, np.random.default_rng(0)))
    np.savez_compressed(_weights.path("cutouts"), **arrays)


if __name__ == "__main__":
    main()
