"""Imports run one way, and the lowest versions that are tried are the declared ones."""

import ast
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

import sklearn_segclass

LAYERS = """
    __init__ _core _weights color cluster neural grid io image metrics features
    segmentation labeling objects persistence pipelines cutting choosing plot results
    painting cli __main__
""".split()  # noqa: SIM905
PACKAGE = sklearn_segclass.__name__


def names_used(source, package):
    """Yield the dotted names that a module imports, or reads off the bare package."""
    nodes, aliases = list(ast.walk(ast.parse(source))), set()
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
            aliases |= {a.asname or a.name for a in node.names if a.name == PACKAGE}
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
    for node in nodes:
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) in aliases:
            yield f"{PACKAGE}.{node.attr}"


def layers_used(source, package):
    stub = Path(sklearn_segclass.__file__).with_suffix(".pyi").read_text("utf-8")
    paths = [name.split(".") for name in names_used(stub, PACKAGE)]
    home = {path[-1]: path[1] for path in paths}  # the layer of each public name
    paths = [name.split(".") for name in names_used(source, package)]
    used = {path[1] for path in paths if path[0] == PACKAGE and len(path) > 1}
    return {home.get(name, name) for name in used - {"__version__"}}


def test_each_layer_imports_only_lower_ones():
    root, upward = Path(sklearn_segclass.__file__).parent, []
    for path in root.rglob("*.py"):
        parts = path.relative_to(root).with_suffix("").parts
        used = layers_used(path.read_text("utf-8"), ".".join([PACKAGE, *parts[:-1]]))
        allowed = LAYERS[: LAYERS.index(parts[0]) + 1]
        upward += [(parts, layer) for layer in used.difference(allowed)]
    assert upward == []


def private_names_used(source, package, own_layer):
    paths = [name.split(".") for name in names_used(source, package)]
    return [
        ".".join(path)
        for path in paths
        if path[0] == PACKAGE and path[1:2] != [own_layer]
        if any(part.startswith("_") for part in path[2:])
    ]


def test_no_package_reaches_into_anothers_private_modules():
    root, found = Path(sklearn_segclass.__file__).parent, []
    for path in root.rglob("*.py"):
        parts = path.relative_to(root).with_suffix("").parts
        package = ".".join([PACKAGE, *parts[:-1]])
        names = private_names_used(path.read_text("utf-8"), package, parts[0])
        found += [(parts, name) for name in names]
    assert found == []


@pytest.mark.parametrize(
    ("source", "is_private"),
    [
        ("from sklearn_segclass.image._batch import Batch", True),
        ("from sklearn_segclass.grid.windows import _HELD_PIXELS", True),
        ("from ..image import _batch", True),
        ("import sklearn_segclass.image._batch", True),
        ("from sklearn_segclass.image import Batch", False),
        ("from sklearn_segclass._core.typing import Array", False),
        ("from sklearn_segclass.cli._parser import build_parser", False),
    ],
)
def test_every_private_import_is_seen(source, is_private):
    assert bool(private_names_used(source, f"{PACKAGE}.cli", "cli")) == is_private


@pytest.mark.parametrize(
    "source",
    [
        "import sklearn_segclass.labeling.regions._svm",
        "from sklearn_segclass.labeling.regions._svm import Machines",
        "from sklearn_segclass import labeling",
        "from sklearn_segclass import PixelLabeler",
        "from ..labeling import PixelLabeler",
        "import sklearn_segclass as sc; sc.PixelLabeler()",
        "def late(): from .. import labeling",
    ],
)
def test_every_way_to_import_is_seen(source):
    assert layers_used(source, f"{PACKAGE}.io") == {"labeling"}


def test_the_lowest_versions_are_the_lower_bounds():
    root = Path(__file__).parents[1]
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    names = "plot", "geo", "heic", "dask", "zarr", "paint"
    for_users = [x for name in names for x in extras[name]]
    for_users += project["dependencies"]

    def versions(lines):
        found = [Requirement(line) for line in lines if not line.startswith("#")]
        return {r.name: Version(s.version) for r in found for s in r.specifier}

    pins = versions((root / ".ci/lowest.txt").read_text("utf-8").splitlines())
    assert pins.keys() >= versions(for_users).keys()
    assert pins.items() <= versions(for_users + extras["test"]).items()
