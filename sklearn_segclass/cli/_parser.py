"""The command's arguments."""

import argparse
import ast
from pathlib import Path
from typing import NoReturn

from sklearn_segclass import __version__

_KEYWORDS = {"none": "None", "true": "True", "false": "False"}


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
        "demo", "_demo", "draw the regions and classes of some sample photos"
    )
    demo.add_argument(
        "-o", "--output", type=Path, default="segclass-demo", metavar="OUT",
        help="the folder to write to (default: %(default)s)",
    )  # fmt: skip
    _add_segmenter(demo)

    segment = command(
        "segment", "_apply", "write a mask of each photo's regions, from 1"
    )
    _add_batch(segment)
    _add_segmenter(segment)

    label = command(
        "label", "_apply", "write a mask of each photo's classes, and a CSV"
    )
    _add_batch(label)
    _add_labeler(label)
    label.add_argument(
        "--objects", action="store_true",
        help="also count and measure each class's objects, in objects.csv",
    )  # fmt: skip
    label.add_argument(
        "--probabilities", action="store_true",
        help="also write a TIFF with a band of probabilities for each class",
    )  # fmt: skip

    train = command("train", "_train", "learn classes from photos and their masks")
    _add_pairs(train)
    train.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="the model to write",
    )
    train.add_argument(
        "--method", choices=("auto", "pixels", "scene", "blocks"), default="auto",
        help="pixel by pixel, by regions, or by Sopovska and Ivanovski's blocks "
        "(default: whichever of the first two suits the data)",
    )  # fmt: skip
    train.add_argument(
        "--set", type=_setting, action="append", default=[], metavar="NAME=VALUE",
        help="any parameter of the pipeline, such as label__balance=0.5; repeatable",
    )  # fmt: skip
    train.add_argument(
        "--no-position", action="store_true",
        help="ignore where a region lies: for aerial and microscope images",
    )  # fmt: skip

    evaluate = command("evaluate", "_evaluate", "score a model against masks")
    _add_pairs(evaluate)
    _add_labeler(evaluate)
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(
            f"expected a whole number from 1, got {text!r}"
        )
    return int(text)


def _bands(text: str) -> tuple[int, ...]:
    return tuple(_count(part.strip()) - 1 for part in text.split(","))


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


def _add_segmenter(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--method", choices=("learned", "color", "blocks"), default="learned",
        help="ours (the default), Pujol and Chen's, or Sopovska and Ivanovski's",
    )  # fmt: skip
    source.add_argument("--model", type=Path, metavar="FILE", help="a saved segmenter")
    level = parser.add_mutually_exclusive_group()
    level.add_argument(
        "--n-regions", type=_count, metavar="N", help="at most this many"
    )
    level.add_argument("--threshold", type=float, help="higher gives coarser regions")
    parser.add_argument(
        "--min-size",
        type=int,
        metavar="N",
        help="the smallest region, in working pixels",
    )


def _add_labeler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", default="scenes", metavar="FILE",
        help="a model from `segclass train` (default: the ten scene classes)",
    )  # fmt: skip


def _add_batch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "photos", type=Path, nargs="+", metavar="PHOTOS", help="files and folders"
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT",
        help="the folder to write to; results there that are up to date are kept",
    )  # fmt: skip
    parser.add_argument(
        "--overlay", action="store_true", help="also draw on each photo"
    )
    parser.add_argument(
        "--polygons", action="store_true", help="also write the outlines as GeoJSON"
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster"
    )
    _add_reading(parser)


def _add_pairs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "images", type=Path, metavar="IMAGES", help="a folder of photos"
    )
    parser.add_argument(
        "masks",
        type=Path,
        metavar="MASKS",
        help="a folder of masks with matching names; it may be the same",
    )
    parser.add_argument(
        "--classes", type=Path, metavar="FILE",
        help="a table with the columns value, name and, for masks in colour, color; "
        "or the class list of CVAT, Roboflow or labelme",
    )  # fmt: skip
    parser.add_argument(
        "--ignore",
        type=_ignored,
        default=argparse.SUPPRESS,
        metavar="VALUE",
        help="the mask value of unlabelled pixels, or none if every value is a class",
    )
    _add_reading(parser)


def _add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--raw-orientation",
        action="store_true",
        help="do not turn photos by their EXIF tag",
    )
    parser.add_argument(
        "--bands", type=_bands, metavar="N,N,N",
        help="the bands to use, from 1; for a model of colour, red, green and blue",
    )  # fmt: skip
    parser.add_argument(
        "-j",
        "--jobs",
        type=_count,
        default=-1,
        metavar="N",
        help="cores to use (default: all)",
    )
