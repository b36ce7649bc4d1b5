"""Label and count one large 16-bit stack with the command: memory, and agreement.

    python -m benchmarks.large_volume [--shapes 256x1024x1024 256x2048x2048]
                                      [--cores 2] [--save FOLDER]

It needs Linux. ``label`` runs a model from three painted planes, and counts objects;
``count`` runs no model. The answer in one piece would not fit in memory, so it is taken
for a block that holds several seams, with a margin.
"""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from scipy.ndimage import gaussian_filter

import sklearn_segclass as sc
from benchmarks.command_cases import SEGCLASS
from benchmarks.large_image import timed
from benchmarks.tables import report
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Source

PERIOD = 36, 150, 170  # out of step with any tiling
COMPARED, MARGIN = (96, 448, 448), (24, 96, 96)
SIDES = 1.0, 0.5, 0.5
NOTES = {"axes": "ZYX", "spacing": SIDES[0], "unit": "um"}


def pattern() -> tuple[np.ndarray, np.ndarray]:
    """Return a stack of nuclei that repeats without a seam, and their mask."""
    rng, nuclei = np.random.default_rng(0), np.zeros(PERIOD, bool)
    for cell in np.ndindex(2, 4, 4):
        center = (cell + rng.uniform(0.3, 0.7, 3)) * np.divide(PERIOD, (2, 4, 4))
        axes = zip(np.ogrid[whole(PERIOD)], center, PERIOD, SIDES, strict=True)
        steps = [((at - c + n / 2) % n - n / 2) * side for at, c, n, side in axes]
        nuclei |= sum(step**2 for step in steps) < rng.uniform(4, 5.5) ** 2
    glow = 300 + 600 * gaussian_filter(1.0 * nuclei, 1, mode="wrap")
    return rng.poisson(glow).astype(np.uint16), nuclei


def write_stack(path: Path, light: np.ndarray, shape: tuple[int, ...]) -> None:
    rows, columns = (np.arange(shape[k]) % PERIOD[k] for k in (1, 2))
    planes = (light[z % PERIOD[0]][np.ix_(rows, columns)] for z in range(shape[0]))
    tifffile.imwrite(
        path, planes, shape=shape, dtype=light.dtype, imagej=True, truncate=True,
        resolution=(1 / SIDES[2], 1 / SIDES[1]), metadata=NOTES,
    )  # fmt: skip


def agreement(labeler, stack: Path, result: Path, shape: tuple[int, ...]) -> float:
    sides = np.minimum(COMPARED, shape)
    inner = whole(tuple(np.where(sides == shape, sides, sides - MARGIN).tolist()))
    with Source.of(stack).open() as image:
        block = image.read(whole(tuple(sides.tolist()))).bands[..., 0]
    labeler.set_params(
        label__tile_size=4096, label__axes="ZYX", label__pixel_size=SIDES
    )
    (in_one_piece,) = labeler.predict([block])
    with Source.of(result).open() as mask:
        return np.mean(mask.stored(inner)[..., 0] == in_one_piece[inner])


def rows(folder: Path, options: argparse.Namespace):
    yield (
        "voxels",
        "command",
        "s",
        "s a megavoxel",
        "peak MB",
        "objects",
        "as one piece",
    )
    (light, nuclei), stack, model = pattern(), folder / "stack.tif", folder / "model"
    strokes = np.full(PERIOD, -1)
    strokes[[4, 9, 16]] = nuclei[[4, 9, 16]]
    write_stack(stack, light, PERIOD)
    # A block alone would get other levels than the stack.
    labeler = sc.make_pixel_labeler().set_params(label__exposure="absolute")
    sc.save_model(labeler.fit([stack], [strokes]), model)
    commands = {"label": ["--model", model, "--object-class", 1], "count": []}
    for text in options.shapes:
        shape = tuple(map(int, text.split("x")))
        write_stack(stack, light, shape)
        for name, extra in commands.items():
            out = folder / f"{name}-{text}"
            seconds, megabytes = timed(
                *SEGCLASS, name, stack, "-o", out, "-j", options.cores, *extra
            )
            same = ""
            if name == "label":
                same = f"{agreement(labeler, stack, out / stack.name, shape):.3%}"
            yield (
                "×".join(f"{side:,}" for side in shape),
                name,
                f"{seconds:.0f}",
                f"{1e6 * seconds / math.prod(shape):.2f}",
                f"{megabytes:.0f}",
                len(pd.read_csv(out / "objects.csv")),
                same,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--shapes", nargs="+", default=["256x1024x1024", "256x2048x2048"], help="ZxYxX"
    )
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--save", type=Path, help="a folder for the table")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report("large-volume", rows(Path(folder), options), options.save)


if __name__ == "__main__":
    main()
