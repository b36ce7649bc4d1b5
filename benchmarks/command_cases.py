"""Each command, from start to exit, beside a script that does its job."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from skimage.data import coins

import sklearn_segclass as sc
from benchmarks.image_cases import SIZES, sample_photo
from benchmarks.timing import Case, Child

SEGCLASS = sys.executable, "-m", "sklearn_segclass"
N_PHOTOS = {"64×64": 200, "640×480": 20, "12 MP": 1}


def run(*command, env=None) -> Child:
    """Run to the end; return the peak of the memory that all its processes hold."""
    peak, quiet = 0, subprocess.DEVNULL
    process = psutil.Popen(list(map(str, command)), stdout=quiet, stderr=quiet, env=env)
    while True:
        try:
            status = process.wait(0.05)
            break
        except psutil.TimeoutExpired:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
    if status:
        raise subprocess.CalledProcessError(status, command)
    return Child(peak / 2**20)


def afresh(out: Path, *command) -> Child:
    shutil.rmtree(out, ignore_errors=True)
    return run(*command)


def counting_cases() -> Iterator[Case]:
    pattern = coins()[::2, ::2]
    for size, n_photos in N_PHOTOS.items():
        width, height = SIZES[size]
        image = np.pad(pattern, ((0, height), (0, width)), "symmetric")[:height, :width]
        with tempfile.TemporaryDirectory() as folder:
            images, out = Path(folder, "images"), Path(folder, "out")
            images.mkdir()
            for i in range(n_photos):
                Image.fromarray(np.roll(image, 3 * i, axis=1)).save(images / f"{i}.png")
            options = "-o", out, "--no-overlay", "-j", 1
            ours = partial(afresh, out, *SEGCLASS, "count", images, *options)
            script = sys.executable, "-m", "benchmarks.peer_counting", images, out
            peer = "script: Otsu, watershed", partial(afresh, out, *script)
            yield Case("segclass count", f"{n_photos} of {size}", ours, *peer)


def cases() -> Iterator[Case]:
    yield from counting_cases()
    for size, n_photos in N_PHOTOS.items():
        with tempfile.TemporaryDirectory() as folder:
            images, masks, out, model = (
                Path(folder, n) for n in ("images", "masks", "out", "model")
            )
            images.mkdir(), masks.mkdir()
            for i in range(n_photos):
                photo = np.roll(sample_photo(SIZES[size]), 3 * i, axis=1)
                Image.fromarray(photo).save(images / f"{i}.jpg", quality=90)
                Image.fromarray(sc.segment(photo, 4).astype(np.uint8)).save(
                    masks / f"{i}.png"
                )
            for task, arguments in (
                ("segment", (images, "-o", out)),
                ("train", (images, masks, "-o", model)),
                ("label", (images, "-o", out)),
                ("evaluate", (images, masks)),
            ):
                ours = partial(afresh, out, *SEGCLASS, task, *arguments, "-j", 1)
                peer = partial(
                    run,
                    sys.executable,
                    "-m",
                    "benchmarks.peer_command",
                    task,
                    images,
                    masks,
                    out,
                )
                name = "OpenCV graph" if task == "segment" else "pixel forest"
                yield Case(
                    f"segclass {task}",
                    f"{n_photos} of {size}",
                    ours,
                    f"script: {name}",
                    peer,
                )
