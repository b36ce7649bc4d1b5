"""A fixed network that turns an image into named maps."""

import contextlib
import functools
import hashlib
import math
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sklearn_segclass import _weights
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features._fixed_input import SIDE_MULTIPLE, run_in_patches
from sklearn_segclass.features._maps import PHOTO_PIXELS, Map, Maps
from sklearn_segclass.features._onnx_file import without_paths
from sklearn_segclass.features._runtime import session
from sklearn_segclass.features._shutdown import delaying_exit
from sklearn_segclass.grid.shrink import shrink_by_area
from sklearn_segclass.image import rescue_exposure

SHIPPED = ("photos", "textures", "objects")
_TILE_PIXELS = range(2**18, 2**21)
_LINEAR = Image.Resampling.BILINEAR


class Backbone:
    """An ONNX network from an RGB image to named maps of features.

    Its one input is float32 of shape ``(1, 3, H, W)``, in 0..1, where the sides are
    multiples of 32 or else fixed. Each output is a map ``(1, channels, h, w)`` that
    covers the image. Two backbones with the same content are equal. A step's
    `backbone` may be one, and is in a loaded model that was given a path.

    Parameters
    ----------
    graph : bytes
        The content of the file, which must not refer to other files.
    """

    def __init__(self, graph: bytes) -> None:
        self.graph = graph

    @staticmethod
    def load(name: "BackboneName") -> "Backbone":
        """Return the shipped ``"photos"`` or ``"textures"``, or that in a file."""
        if isinstance(name, Backbone):
            return name
        if isinstance(name, str) and name in SHIPPED:
            return _shipped(name)
        if not isinstance(name, str | os.PathLike):
            raise ValueError(
                f"backbone must be one of {list(SHIPPED)}, or the path of an ONNX "
                f"file; got {name!r}."
            )
        status = os.stat(name)
        return _from_file(os.path.abspath(name), status.st_mtime_ns, status.st_size)

    @property
    def shipped_name(self) -> str | None:
        """The name under which this release ships the same network, if it does."""
        return next((name for name in SHIPPED if _shipped(name) == self), None)

    def portable_graph(self) -> bytes:
        """Return the content, less any notes that name its author's folders."""
        with _refusing():
            return self.graph if self.shipped_name else without_paths(self.graph)

    def __repr__(self) -> str:
        return f"<Backbone of {len(self.graph):,} bytes>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Backbone) and self.graph == other.graph

    def __hash__(self) -> int:
        return hash(self.graph)

    def fingerprinted(self) -> bytes:
        """Return what a cache tells this network by."""
        return self._digest

    @functools.cached_property
    def _digest(self) -> bytes:
        return hashlib.sha256(self.graph).digest()

    def __reduce__(self) -> tuple[Any, ...]:
        # Each task for another process is a pickle, and that has the shipped files too.
        name = self.shipped_name
        if name:
            return _unpickle_shipped, (name, _checksum(name))
        return Backbone, (self.graph,)

    def run(self, planes: Array, is_tile: bool = False) -> dict[str, Array]:
        """Return each (channels, h, w) map of (3, H, W) float32 RGB in 0..1.

        A network whose sides are fixed sees it in overlapping patches. The memory for
        a large input, or for one that `is_tile` among many, is kept for the next.
        """
        least = 0 if is_tile else _TILE_PIXELS.start
        with _refusing():
            network = session(self.graph, least <= planes[0].size < _TILE_PIXELS.stop)
            rows, columns = _fixed_sides(network)
        patch = rows or planes.shape[1], columns or planes.shape[2]
        if patch == planes.shape[1:]:
            return _run(network, planes)
        return run_in_patches(functools.partial(_run, network), planes, patch)

    def maps(self, image: Array, max_pixels: int = PHOTO_PIXELS) -> Maps:
        """Return the maps of an (h, w, 3) uint8 image, shrunk to about `max_pixels`."""
        height, width = self._view(image.shape[0], image.shape[1], max_pixels)
        if (height, width) == image.shape[:2]:
            view = image
        elif height <= image.shape[0] and width <= image.shape[1]:
            view = shrink_by_area(image, (height, width))
        else:
            view = np.asarray(Image.fromarray(image).resize((width, height), _LINEAR))
        planes = np.empty((3, height, width), np.float32)
        np.multiply(
            rescue_exposure(view).transpose(2, 0, 1), np.float32(1 / 255), out=planes
        )
        return {
            name: Map(x, (image.shape[0] / x.shape[1], image.shape[1] / x.shape[2]))
            for name, x in self.run(planes).items()
        }

    def _view(self, height: int, width: int, max_pixels: int) -> tuple[int, int]:
        with _refusing():
            rows, columns = _fixed_sides(session(self.graph))
        if rows and columns:
            return rows, columns
        scale = min(math.sqrt(max_pixels / (height * width)), 1)
        longest = max(max_pixels // SIDE_MULTIPLE**2, 1)
        rows, columns = (
            SIDE_MULTIPLE * min(max(round(side * scale / SIDE_MULTIPLE), 1), longest)
            for side in (height, width)
        )
        return rows, columns


BackboneName = str | os.PathLike[str] | Backbone


def _fixed_sides(network: Any) -> tuple[int, int]:
    """Return the height and width that a session's input must have; 0 for any."""
    *_, rows, columns = network.get_inputs()[0].shape or (0, 0)
    rows, columns = (n if isinstance(n, int) and n > 0 else 0 for n in (rows, columns))
    return rows, columns


def _run(network: Any, planes: Array) -> dict[str, Array]:
    with _refusing():
        (image,), names = network.get_inputs(), network.get_outputs()
        outputs = network.run(None, {image.name: planes[None]})
        for name, values in zip(names, outputs, strict=True):
            if np.ndim(values) != 4 or not values.size:
                raise ValueError(f"{name.name} is not of shape (1, channels, h, w)")
            if not np.isfinite(values).all():
                raise ValueError(f"{name.name} holds NaN or infinity")
    return {
        name.name: values[0].astype(np.float32, copy=False)
        for name, values in zip(names, outputs, strict=True)
    }


@contextlib.contextmanager
def _refusing() -> Iterator[None]:
    try:
        with delaying_exit():
            yield
    except MemoryError:
        raise
    except Exception as error:  # ONNX Runtime has kinds of its own
        raise ValueError(
            "The backbone is not an ONNX network from one (1, 3, H, W) image to maps: "
            f"{error}"
        ) from error


@functools.cache
def _shipped(name: str) -> Backbone:
    return Backbone(_weights.path(name, ".onnx").read_bytes())


@functools.lru_cache(maxsize=2)
def _from_file(path: str, *version: int) -> Backbone:
    return Backbone(Path(path).read_bytes())


@functools.cache
def _checksum(name: str) -> int:
    return zlib.crc32(_shipped(name).graph)


def _unpickle_shipped(name: str, checksum: int) -> Backbone:
    if checksum != _checksum(name):
        raise ValueError(
            "This pickle was made with a release that ships another backbone. Files "
            "written by save_model hold their own, and open in every later release."
        )
    return _shipped(name)
