"""What the command tells its user along the way."""

import contextlib
import io
import sys
import warnings
from collections.abc import Iterator

from PIL import Image
from tqdm import tqdm

from sklearn_segclass._jit import on_first_compilation


def say(message: str) -> None:
    """Print one line to standard error, above any progress bar."""
    tqdm.write(f"segclass: {' '.join(message.split())}", sys.stderr)


@contextlib.contextmanager
def console() -> Iterator[None]:
    """Explain the first run's wait, and keep odd names and big photos from jarring."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    notice = "compiling kernels for this machine. Later runs load them from a cache."
    with warnings.catch_warnings(), on_first_compilation(lambda: say(notice)):
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        yield
