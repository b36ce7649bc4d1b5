"""Many photos, huge photos, odd photos, and starting up.

python -m benchmarks.scale [--tables TABLE ...] [--save FOLDER]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import sklearn_segclass as sc
from benchmarks.command_cases import SEGCLASS, afresh, run
from benchmarks.image_cases import sample_photo
from benchmarks.tables import report
from benchmarks.timing import observed, seconds

N_PHOTOS, N_TRAINING_PHOTOS = 10_000, 500


def linked_copies(pictures, folder: Path, suffix: str, n: int) -> Path:
    """Fill a folder with `n` names for a few pictures, to spare the disk."""
    folder.mkdir()
    for i in range(n):
        if i < len(pictures):
            Image.fromarray(pictures[i]).save(folder / f"{i}{suffix}")
        else:
            os.link(folder / f"{i % len(pictures)}{suffix}", folder / f"{i}{suffix}")
    return folder


def batches(folder: Path):
    yield "command", "photos", "cores", "s", "MB, all processes"
    photos = [np.roll(sample_photo((320, 240)), 13 * i, axis=1) for i in range(20)]
    out = folder / "out"
    for n, cores in ((N_PHOTOS // 10, 2), (N_PHOTOS, 2), (N_PHOTOS, 1)):
        source = linked_copies(photos, folder / f"{n}-{cores}", ".jpg", n)
        done = observed(
            partial(afresh, out, *SEGCLASS, "segment", source, "-o", out, "-j", cores)
        )
        yield (
            "segment",
            f"{n:,} of 320×240",
            cores,
            f"{done.seconds:.0f}",
            f"{done.megabytes:.0f}",
        )


def training(folder: Path):
    yield "command", "photos", "cores", "s", "MB, all processes"
    photo = sample_photo((4000, 3000))
    images = linked_copies([photo], folder / "images", ".jpg", N_TRAINING_PHOTOS)
    masks = linked_copies(
        [sc.segment(photo, 6).astype(np.uint8)],
        folder / "masks",
        ".png",
        N_TRAINING_PHOTOS,
    )
    done = observed(
        partial(run, *SEGCLASS, "train", images, masks, "-o", folder / "m", "-j", 2)
    )
    photos = f"{N_TRAINING_PHOTOS} of 12 MP"
    yield (
        "train --method scene",
        photos,
        2,
        f"{done.seconds:.0f}",
        f"{done.megabytes:.0f}",
    )


def odd_images(height, width):
    y, x = np.ogrid[:height, :width]
    board = ((y % 2) ^ (x % 2)).astype(np.uint8)[..., None].repeat(3, axis=2)
    yield "photo", sample_photo((width, height))
    yield (
        "noise",
        np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8),
    )
    yield "checkerboard", board * np.uint8(255)
    yield "faint checkerboard", board + np.uint8(100)


def growth(folder: Path):
    kinds = [kind for kind, _ in odd_images(2, 2)]
    yield "pipeline", "megapixels", *(f"{kind}: s, MB" for kind in kinds)
    small = sample_photo((320, 240))
    models = {
        "region segmenter": sc.load_model("regions"),
        "scene labeler": sc.load_model("scenes"),
        "block labeler": sc.make_block_labeler().fit([small], [sc.segment(small, 4)]),
        "colour segmenter": sc.make_color_segmenter(),
    }
    for name, model in models.items():
        model.predict([sample_photo((800, 600))])
        for height, width in ((240, 320), (750, 1000), (3000, 4000), (6000, 8000)):
            runs = (
                observed(partial(model.predict, [image]))
                for _, image in odd_images(height, width)
            )
            cells = (f"{done.seconds:.3f}, {done.megabytes:.0f}" for done in runs)
            yield name, f"{height * width / 1e6:.2g}", *cells


def starting(folder: Path):
    yield "what", "s"
    setup = "import time, skimage.data, sklearn.pipeline; image = skimage.data.coffee()"
    everything = "from sklearn_segclass import segment"

    def timed(before, statement, env=None):
        code = f"{setup}; {before}; t = time.time(); {statement}"
        code += "; print(time.time() - t)"
        return float(subprocess.check_output([sys.executable, "-c", code], env=env))

    def median(function):
        return f"{np.median([function() for _ in range(5)]):.2f}"

    yield (
        "import sklearn_segclass, after sklearn.pipeline",
        median(partial(timed, "pass", "import sklearn_segclass")),
    )
    yield (
        f"{everything}, after sklearn.pipeline",
        median(partial(timed, "pass", everything)),
    )
    yield (
        "first segment call after that",
        median(partial(timed, everything, "segment(image)")),
    )
    yield (
        "segclass --help",
        median(
            partial(seconds, partial(subprocess.check_output, [*SEGCLASS, "--help"]))
        ),
    )
    empty = os.environ | {"NUMBA_CACHE_DIR": str(folder / "first")}
    yield (
        "the very first segment call, which compiles",
        f"{timed(everything, 'segment(image)', empty):.1f}",
    )
    empty = os.environ | {"NUMBA_CACHE_DIR": str(folder / "second")}
    yield (
        "the very first segclass demo",
        f"{seconds(partial(run, *SEGCLASS, 'demo', '-o', folder, env=empty)):.1f}",
    )


TABLES = {table.__name__: table for table in (starting, growth, batches, training)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--save", type=Path, help="a folder for the tables")
    options = parser.parse_args()
    for name in options.tables:
        with tempfile.TemporaryDirectory() as folder:
            report(f"scale-{name}", TABLES[name](Path(folder)), options.save)


if __name__ == "__main__":
    main()
