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
        "Y,X, or Z,Y,X for a stack",
    )  # fmt: skip
    parser.add_argument(
        "--axes", type=_axes, metavar="AXES",
        help="the order of a file's axes, such as ZYX or TZCYX: T is time, Z depth and "
        "C channels",
    )  # fmt: skip
    _add_picking(parser)
    parser.add_argument(
        "-j",
        "--jobs",
        type=whole_number,
        default=-1,
        metavar="N",
        help="cores to use (default: all)",
    )


def _add_picking(parser: argparse.ArgumentParser) -> None:
    """Add the options that take an image from within a file, or from several."""
    parser.add_argument(
        "--series", type=_series, metavar="N",
        help="the image to take from a file that holds several, from 1 or by name",
    )  # fmt: skip
    parser.add_argument(
        "--level", type=_level, default=0, metavar="N",
        help="the level of a pyramid (default: 0, the full size)",
    )  # fmt: skip
    parser.add_argument(
        "--join", type=_join, action="append", default=[], metavar="AXIS[=TEXT]",
        help="join the files in each folder along C, Z or T; or, as in C=_ch, those "
        "whose names differ only in the number or word after TEXT; repeatable",
    )  # fmt: skip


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


def _axes(text: str) -> str:
    from sklearn_segclass.io.rasters import check_axes

    try:
        return check_axes(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _series(text: str) -> int | str:
    """Read a number from 1 as an index from 0, and keep a name."""
    return whole_number(text) - 1 if text.isdecimal() else text


def _level(text: str) -> int:
    return 0 if text == "0" else whole_number(text)


def _join(text: str) -> tuple[str, str]:
    axis, _, mark = text.partition("=")
    if axis.upper() not in ("C", "Z", "T"):
        raise argparse.ArgumentTypeError(
            f"expected C, Z or T, perhaps with a text as in C=_ch; got {text!r}"
        )
    return axis.upper(), mark


def _bands(text: str) -> tuple[int | str, ...]:
    """Read numbers from 1 as indices from 0, and keep names."""
    parts = [part.strip() for part in text.split(",")]
    return tuple(
        part if any(map(str.isalpha, part)) else whole_number(part) - 1
        for part in parts
    )
