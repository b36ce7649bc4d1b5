"""Label one large GeoTIFF with the command: time, memory, and agreement. Needs Linux.

    python -m benchmarks.large_image [--sides 5760 11520 23040] [--cores 1 2]
                                     [--options=--objects] [--save FOLDER]

Each side has four times the pixels of the last. Of several, the largest runs only on
the most cores. The untiled answer would not fit in memory, so it is taken for a window
that holds several seams, with a margin. A scene that fits is also timed as an array,
in this process. The command's time, start-up included, is given as a multiple of that.
"""

import argparse
import copy
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from skimage.data import immunohistochemistry
from threadpoolctl import threadpool_limits

import sklearn_segclass as sc
from benchmarks.command_cases import SEGCLASS
from benchmarks.tables import report
from benchmarks.timing import peak_megabytes
from sklearn_segclass.io import Source

TILE, COMPARED, MARGIN = 256, 2304, 256
MOST_HELD = 12_000  # the side of an array of 1.2 GB
UTM_33N_AT_10_M = [
    (33550, "d", 3, (10, 10, 0), True),
    (33922, "d", 6, (0, 0, 0, 500_000, 5_000_000, 0), True),
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633), True),
]


def pattern() -> np.ndarray:
    """Return four 12-bit bands, which repeat out of step with any tiling."""
    rgb = immunohistochemistry()[:500, :470].astype(np.uint16)
    bands = np.dstack([16 * rgb, 8 * (255 + rgb[..., 0] - rgb[..., 2])])
    return np.pad(bands, ((0, 500), (0, 470), (0, 0)), "symmetric")


def part(bands: np.ndarray, top: int, left: int, side: int) -> np.ndarray:
    rows = bands.take(range(top, top + side), 0, mode="wrap")
    return rows.take(range(left, left + side), 1, mode="wrap")


def write_scene(path: Path, bands: np.ndarray, side: int) -> None:
    starts = range(0, side, TILE)
    tifffile.imwrite(
        path, (part(bands, y, x, TILE) for y in starts for x in starts),
        shape=(side, side, 4), dtype=bands.dtype, tile=(TILE, TILE), bigtiff=True,
        photometric="minisblack", planarconfig="contig", compression="zlib",
        compressionargs={"level": 1}, buffersize=2**24, extratags=UTM_33N_AT_10_M,
    )  # fmt: skip


def agreement(labeler, bands: np.ndarray, result: Path, side: int) -> float:
    size = min(COMPARED, side)
    labeler = copy.deepcopy(labeler).set_params(label__tile_size=size)
    (untiled,) = labeler.predict([part(bands, 0, 0, size)])
    inner = (slice(0, size if size == side else size - MARGIN),) * 2
    with Source.of(result).open() as mask:
        return np.mean(mask.stored(inner)[..., 0] == untiled[inner])


def timed(*command) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of a command that starts no other.

    It asks the kernel for the peak, since watching closely would slow the command
    down on all cores, but not on one.
    """
    start, peak, quiet = time.perf_counter(), 0, subprocess.DEVNULL
    process = subprocess.Popen([*map(str, command)], stdout=quiet, stderr=quiet)
    while process.poll() is None:
        peak = max(peak, peak_megabytes(process.pid))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak


def seconds_as_array(labeler, pixels: np.ndarray, cores: int) -> float:
    labeler = copy.deepcopy(labeler).set_params(label__n_jobs=cores)
    with threadpool_limits(1):  # as in the command
        labeler.predict([pixels[:TILE, :TILE]])
        start = time.perf_counter()
        labeler.predict([pixels])
    return time.perf_counter() - start


def rows(folder: Path, options: argparse.Namespace):
    yield (
        "pixels",
        "cores",
        "s",
        "s a megapixel",
        "times an array",
        "speed-up",
        "peak MB",
        "as untiled",
    )
    bands, scene, out = pattern(), folder / "scene.tif", folder / "out"
    sample = bands[:500, :470]
    classes = np.digitize(sample[..., 3], np.quantile(sample[..., 3], [0.3, 0.7]))
    # As if trained on the map. A window alone would get other levels than the scene.
    labeler = sc.make_pixel_labeler().set_params(label__exposure="absolute")
    labeler.fit([sample], [classes])
    model = folder / "model"
    sc.save_model(labeler, model)
    for side in options.sides:
        write_scene(scene, bands, side)
        is_largest = side == max(options.sides) > min(options.sides)
        seconds = {}
        for cores in [max(options.cores)] if is_largest else sorted(options.cores):
            command = *SEGCLASS, "label", scene, "-o", out, "--model", model
            extra = "-j", cores, *options.options.split()
            shutil.rmtree(out, ignore_errors=True)
            seconds[cores], megabytes = timed(*command, *extra)
            ratio = ""
            if side <= MOST_HELD:
                as_array = seconds_as_array(labeler, part(bands, 0, 0, side), cores)
                ratio = f"{seconds[cores] / as_array:.2f}×"
            yield (
                f"{side:,}×{side:,}",
                cores,
                f"{seconds[cores]:.0f}",
                f"{1e6 * seconds[cores] / side**2:.2f}",
                ratio,
                f"{seconds[1] / seconds[cores]:.2f}×"
                if cores > 1 and 1 in seconds
                else "",
                f"{megabytes:.0f}",
                f"{agreement(labeler, bands, out / scene.name, side):.3%}",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[5760, 11520, 23040])
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--options", default="", help="further ones for the command")
    parser.add_argument("--save", type=Path, help="a folder for the table")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report("large-image", rows(Path(folder), options), options.save)


if __name__ == "__main__":
    main()
