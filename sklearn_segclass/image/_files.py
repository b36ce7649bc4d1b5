"""Opening image files with Pillow, under the rules that photos and masks share."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

MAX_PIXELS = 110_000_000
SUFFIXES = frozenset([
    ".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm",
    ".png", ".ppm", ".tif", ".tiff", ".webp",
])  # fmt: skip
_QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height
_UNDONE_BY = {6: 8, 8: 6}  # the other orientations undo themselves

File = str | os.PathLike[str] | IO[bytes] | Image.Image


def is_file(source: Any) -> bool:
    """Tell whether Pillow, rather than NumPy, has to read `source`."""
    return isinstance(source, str | os.PathLike | Image.Image) or hasattr(
        source, "read"
    )


def has_image_suffix(path: str | os.PathLike[str]) -> bool:
    """Tell whether the name is that of an image file."""
    return Path(path).suffix.lower() in SUFFIXES


def name_of(source: Any, otherwise: str) -> str:
    """Return what to call `source` in a message."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def check_size(height: int, width: int, name: str) -> None:
    """Refuse an image that is empty, or too large to take memory for."""
    if height * width == 0:
        raise ValueError(f"{name} is empty: {height} by {width} pixels.")
    if height * width > MAX_PIXELS:
        raise ValueError(_too_large(name))


def _too_large(name: str) -> str:
    return f"{name} is past the limit of {MAX_PIXELS:,} pixels. Shrink or tile it."


@contextlib.contextmanager
def opened(file: File, name: str) -> Iterator[Image.Image]:
    """Open and check a file; whatever goes wrong in decoding it, name the file."""
    with contextlib.ExitStack() as stack:
        try:
            if isinstance(file, Image.Image):
                picture, n_pages = file, 1
            else:
                picture = stack.enter_context(Image.open(file))
                # Phones and cameras append previews and depth maps to a JPEG.
                n_pages = (
                    1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
                )
        except (FileNotFoundError, PermissionError, IsADirectoryError):
            raise
        except Image.DecompressionBombError:
            raise ValueError(_too_large(name)) from None
        except UnidentifiedImageError:
            raise ValueError(f"{name} is not an image that Pillow can read.") from None
        except Exception as error:  # Pillow's decoders raise many kinds
            raise ValueError(f"{name} is damaged: {error}") from error
        check_size(picture.height, picture.width, name)
        if n_pages > 1:
            raise ValueError(
                f"{name} is a multi-page file with {n_pages} pages or frames. "
                "Pass each as an image of its own."
            )
        try:
            yield picture
        except (OSError, SyntaxError, EOFError, ValueError) as error:
            raise ValueError(f"{name} is damaged or unsupported: {error}") from error


def oriented(picture: Image.Image, upright: bool) -> Image.Image:
    """Return the picture as a viewer shows it or, if not `upright`, as stored."""
    orientation = _orientation(picture)
    if orientation == 1 or upright == _turns_itself(picture):
        return picture
    if not upright:
        picture = picture.copy()
        picture.getexif()[ExifTags.Base.Orientation] = _UNDONE_BY.get(
            orientation, orientation
        )
    return ImageOps.exif_transpose(picture)


def file_shape(file: File, name: str, upright: bool) -> tuple[int, int]:
    """Return the height and width that reading the file will give."""
    with opened(file, name) as picture:
        if (
            upright != _turns_itself(picture)
            and _orientation(picture) in _QUARTER_TURNS
        ):
            return picture.width, picture.height
        return picture.height, picture.width


def _turns_itself(picture: Image.Image) -> bool:
    return picture.format == "TIFF"


def _orientation(picture: Image.Image) -> Any:
    return picture.getexif().get(ExifTags.Base.Orientation, 1)
