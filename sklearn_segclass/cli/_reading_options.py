"""The arguments that say how images are read."""

import argparse
from typing import Any


def add_reading(parser: argparse.ArgumentParser) -> None:
    """Add the options of every command that reads images."""
    parser.add_argument(
        "--raw-orientation",
        action="store_true",
        help="do not turn photos by their EXIF tag",
    )
    parser.add_argument(
        "--bands", type=_bands, metavar="N,N,N",
        help="the bands to use, from 1 or by name; for a model of colour, red, green "
        "and blue",
    )  # fmt: skip
    parser.add_argument(
        "--pixel-size", type=_pixel_size, metavar="SIZE",
        help="in place of the files' own: 0.5 in micrometres, or 0.5mm, or "
        "HEIGHT,WIDTH",
    )  # fmt: skip
    parser.add_argument(
        "-j",
        "--jobs",
        type=whole_number,
        default=-1,
        metavar="N",
        help="cores to use (default: all)",
    )


def whole_number(text: str) -> int:
    """Read a number from 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(
            f"expected a whole number from 1, got {text!r}"
        )
    return int(text)


def _pixel_size(text: str) -> tuple[Any, ...]:
    """Return a plain tuple, which a model file can hold."""
    from sklearn_segclass.io import PixelSize  # only now, so that --help is quick

    try:
        return tuple(PixelSize.of(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _bands(text: str) -> tuple[int | str, ...]:
    """Read numbers from 1 as indices from 0, and keep names."""
    parts = [part.strip() for part in text.split(",")]
    return tuple(
        part if any(map(str.isalpha, part)) else whole_number(part) - 1
        for part in parts
    )
