"""The command's arguments."""

import argparse
from pathlib import Path
from typing import NoReturn

from sklearn_segclass import __version__
from sklearn_segclass.cli._counting_options import (
    add_counting,
    add_diameter,
    add_separating,
)
from sklearn_segclass.cli._reading_options import add_reading, whole_number
from sklearn_segclass.cli._training_options import add_pairs, add_training


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"segclass: error: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    """Return the parser. Each command's `run` names its ``module:function``."""
    parser = _Parser(
        prog="segclass",
        description="Segment images, label their pixels, and count objects.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(run=f"{module}:{name}")
        return subparser

    demo = command(
        "demo", "_demo", "draw the regions, classes or objects of some sample images"
    )
    demo.add_argument(
        "-o", "--output", type=Path, default="segclass-demo", metavar="OUT",
        help="the folder to write to (default: %(default)s)",
    )  # fmt: skip
    _add_segmenter(demo)

    segment = command(
        "segment", "_apply", "write a mask of each image's regions, from 1"
    )
    _add_batch(segment)
    _add_segmenter(segment)

    label = command(
        "label", "_apply", "write a mask of each photo's classes, and a CSV"
    )
    _add_batch(label)
    _add_model(label, "scenes", "the ten scene classes")
    add_separating(label)
    add_counting(label)
    label.add_argument(
        "--probabilities", action="store_true",
        help="also write a TIFF with a band of probabilities for each class",
    )  # fmt: skip

    count = command("count", "_apply", "number, count and measure each image's objects")
    _add_batch(count, draws=True)
    _add_model(count, "objects", "the general network, which needs no training")
    add_diameter(count)
    add_counting(count)

    train = command(
        "train", "_train", "learn classes or objects from photos and their masks"
    )
    add_training(train)

    paint = command(
        "paint", "_paint", "paint on images in a window, and see the answer at once"
    )
    paint.add_argument(
        "images", type=Path, nargs="?", metavar="IMAGES",
        help="a folder, one image, or a project to go on with (default: a sample)",
    )  # fmt: skip
    paint.add_argument(
        "-o", "--output", type=Path, metavar="PROJECT",
        help="the folder for strokes, models and results (default: IMAGES-project)",
    )  # fmt: skip
    add_reading(paint)

    evaluate = command("evaluate", "_evaluate", "score a model against masks")
    add_pairs(evaluate)
    _add_model(
        evaluate, None,
        "`objects`, the general network, for numbered masks; else `scenes`",
    )  # fmt: skip
    add_diameter(evaluate)
    return parser


def _add_segmenter(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--method", choices=("learned", "bands", "color", "blocks"),
        help="ours for photos, ours for scenes and micrographs, Pujol and Chen's, or "
        "Sopovska and Ivanovski's (default: one of the first two, by what each file "
        "states)",
    )  # fmt: skip
    source.add_argument("--model", type=Path, metavar="FILE", help="a saved segmenter")
    level = parser.add_mutually_exclusive_group()
    level.add_argument(
        "--n-regions", type=whole_number, metavar="N", help="at most this many"
    )
    level.add_argument("--threshold", type=float, help="higher gives coarser regions")
    level.add_argument(
        "--scale", metavar="SIZE",
        help="for --method bands, the width of a mean region: 20 in pixels, or 300m",
    )  # fmt: skip
    parser.add_argument(
        "--min-size",
        type=int,
        metavar="N",
        help="the smallest region, in working pixels",
    )


def _add_model(parser: argparse.ArgumentParser, default: str | None, what: str) -> None:
    parser.add_argument(
        "--model", default=default, metavar="FILE",
        help=f"a model from `segclass train` (default: {what})",
    )  # fmt: skip


def _add_batch(parser: argparse.ArgumentParser, draws: bool = False) -> None:
    parser.add_argument(
        "photos", type=Path, nargs="+", metavar="PHOTOS", help="files and folders"
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT",
        help="the folder to write to; results there that are up to date are kept",
    )  # fmt: skip
    parser.add_argument(
        "--overlay", action=argparse.BooleanOptionalAction, default=draws,
        help=f"also draw on each photo{' (the default)' if draws else ''}",
    )  # fmt: skip
    parser.add_argument(
        "--polygons", action="store_true", help="also write the outlines as GeoJSON"
    )
    parser.add_argument(
        "--geopackage", action="store_true",
        help="also write the outlines as a GeoPackage",
    )  # fmt: skip
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster"
    )
    add_reading(parser)
