"""The arguments of the commands that read masks."""

import argparse
import ast
from pathlib import Path

from sklearn_segclass.cli._reading_options import add_reading

_KEYWORDS = {"none": "None", "true": "True", "false": "False"}


def add_training(train: argparse.ArgumentParser) -> None:
    """Add the arguments of ``train``."""
    add_pairs(train)
    train.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="the model to write",
    )
    train.add_argument(
        "--method", choices=("auto", "pixels", "scene", "blocks", "objects"),
        default="auto",
        help="classes pixel by pixel, by regions, or by Sopovska and Ivanovski's "
        "blocks; or single objects (default: objects for numbered masks and ROI sets, "
        "and else whichever of the first two suits the data)",
    )  # fmt: skip
    train.add_argument(
        "--set", type=_setting, action="append", default=[], metavar="NAME=VALUE",
        help="any parameter of the pipeline, such as label__balance=0.5; repeatable",
    )  # fmt: skip
    train.add_argument(
        "--no-position", action="store_true",
        help="ignore where a region lies: for aerial and microscope images",
    )  # fmt: skip


def add_pairs(parser: argparse.ArgumentParser) -> None:
    """Add images, their masks, and how both are read."""
    parser.add_argument(
        "images", type=Path, metavar="IMAGES", help="a folder of photos"
    )
    parser.add_argument(
        "masks",
        type=Path,
        metavar="MASKS",
        help="a folder of masks with matching names, which may be the same; or one "
        "file of polygons",
    )
    parser.add_argument(
        "--classes", type=Path, metavar="FILE",
        help="a table with the columns value, name and, for masks in colour, color; "
        "or the class list of CVAT, Roboflow or labelme",
    )  # fmt: skip
    parser.add_argument(
        "--class-column", metavar="NAME",
        help="the property that holds the class of a polygon",
    )  # fmt: skip
    parser.add_argument(
        "--layer", metavar="NAME", help="the layer of a GeoPackage that has several"
    )
    parser.add_argument(
        "--ignore",
        type=_ignored,
        default=argparse.SUPPRESS,
        metavar="VALUE",
        help="the mask value of unlabelled pixels, or none if every value is a class",
    )
    add_reading(parser)


def _setting(text: str) -> tuple[str, object]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, got {text!r}")
    if name in ("method", "n_jobs", "verbose"):
        raise argparse.ArgumentTypeError(f"{name} is the command's own to set")
    try:
        return name, ast.literal_eval(_KEYWORDS.get(value.lower(), value))
    except (ValueError, SyntaxError):
        return name, value


def _ignored(text: str) -> int | None:
    try:
        return None if text.lower() == "none" else int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected a whole number or none, got {text!r}"
        ) from None
