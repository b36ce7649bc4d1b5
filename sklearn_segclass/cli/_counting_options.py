"""The arguments that say which objects count, and what is measured of them."""

import argparse

from sklearn_segclass.cli._reading_options import whole_number


def add_counting(parser: argparse.ArgumentParser) -> None:
    """Add the options of every command that counts objects."""
    parser.add_argument(
        "--min-size", type=whole_number, metavar="N",
        help="leave out objects of fewer pixels (default: only specks)",
    )  # fmt: skip
    parser.add_argument(
        "--no-border", action="store_true",
        help="leave out objects that touch the edge of the image",
    )  # fmt: skip
    parser.add_argument(
        "--ring", type=float, metavar="N",
        help="also measure a ring of this many pixels around each object",
    )  # fmt: skip


def add_diameter(parser: argparse.ArgumentParser) -> None:
    """Add the option of the commands that run an object segmenter."""
    parser.add_argument(
        "--diameter", type=float, metavar="D",
        help="a usual object's width in pixels (default: found for each image)",
    )  # fmt: skip


def add_separating(parser: argparse.ArgumentParser) -> None:
    """Add the options by which a mask of classes is cut into objects."""
    parser.add_argument(
        "--objects", action="store_true",
        help="also number, count and measure each class's objects; the next five "
        "options imply it",
    )  # fmt: skip
    parser.add_argument(
        "--object-class", action="append", metavar="CLASS",
        help="count only this class, by name or value; repeat it for several",
    )  # fmt: skip
    parser.add_argument(
        "--neck", type=float, metavar="SHARE",
        help="the widest neck that is cut, from 0 for none to 1 (the default)",
    )  # fmt: skip
