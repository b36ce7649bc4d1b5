"""Using a second core on the very first run, as Numba compiles on only one."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
from joblib import cpu_count

from sklearn_segclass.cli._compiling import on_first_compilation
from sklearn_segclass.features import RegionFeatures
from sklearn_segclass.segmentation import ColorBinSegmenter, Rescale


@contextlib.contextmanager
def warming() -> Iterator[None]:
    """Within this context, a first compilation starts a process that compiles too."""

    def start() -> None:
        if cpu_count() > 1:
            command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
            helper = subprocess.Popen(command, stdout=quiet, stderr=quiet)
            stack.callback(stack.enter_context(helper).kill)

    with contextlib.ExitStack() as stack, on_first_compilation(start):
        yield


def warm() -> None:
    """Put into the cache the kernels that `label_scene` needs beside the merger's."""
    image = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    regions = ColorBinSegmenter().transform(Rescale(64).transform([image]))
    np.asarray(RegionFeatures().transform(regions)[0])


if __name__ == "__main__":
    warm()
