"""The reference says what the code does."""

import importlib
import inspect
import re
from inspect import Parameter
from itertools import cycle
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

import sklearn_segclass as sc
from tests.helpers import ESTIMATORS

PUBLIC = {
    name: value
    for module in (sc, sc.metrics, sc.plot)
    for name in module.__all__
    if inspect.isclass(value := getattr(module, name)) or inspect.isfunction(value)
}
PUBLIC_MODULES = [
    "sklearn_segclass",
    "sklearn_segclass.choosing",
    "sklearn_segclass.features",
    "sklearn_segclass.image",
    "sklearn_segclass.io",
    "sklearn_segclass.labeling",
    "sklearn_segclass.metrics",
    "sklearn_segclass.neural",
    "sklearn_segclass.objects",
    "sklearn_segclass.persistence",
    "sklearn_segclass.plot",
    "sklearn_segclass.segmentation",
]
PASS_THEIR_OPTIONS_ON = {"class_mean_accuracy", "mean_iou"}
NO_PUBLISHED_METHOD = {
    "FunctionSegmenter",
    "RegionPooler",
    "RegionTable",
    "RegionTransformer",
    "Rescale",
}
ALGORITHMS = [
    *sorted({cls.__name__ for cls in ESTIMATORS} - NO_PUBLISHED_METHOD),
    *("delta_e_cmc", "rgb_to_lab", "separate_objects"),
    *("covering", "mean_iou", "probabilistic_rand_index", "variation_of_information"),
]


def sections(value):
    return NumpyDocString(inspect.getdoc(value))


def documented_defaults(value):
    """Return the default of each parameter that has an entry, here or by reference."""
    if other := re.search(r"parameters\s+are\s+:func:`(\w+)`", value.__doc__):
        return documented_defaults(PUBLIC[other[1]])
    defaults = {}
    for names, kind, _ in sections(value)["Parameters"]:
        stated = kind.partition("default=")[2]
        values = map(eval, stated.split(" and ")) if stated else [Parameter.empty]
        defaults.update(zip(names.strip("*").split(", "), cycle(values)))
    return defaults


@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - PASS_THEIR_OPTIONS_ON))
def test_each_parameter_is_documented_with_its_default(name):
    parameters = inspect.signature(PUBLIC[name]).parameters.values()
    assert documented_defaults(PUBLIC[name]) == {p.name: p.default for p in parameters}


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_each_estimator_has_an_example(cls):
    assert any(line.startswith(">>>") for line in sections(cls)["Examples"])


def names_in_the_reference():
    """Return the full name of each entry in the page's summaries and data."""
    page = (Path(__file__).parents[1] / "doc/api.rst").read_text("utf-8")
    _, *parts = re.split(r"^\.\. (?:current)?module:: (.+)$", page, flags=re.MULTILINE)
    names = set()
    for module, text in zip(parts[::2], parts[1::2], strict=True):
        entries = re.findall(r"^(?:\.\. data::)? +([\w.]+)$", text, re.MULTILINE)
        names.update([module, *(f"{module}.{entry}" for entry in entries)])
    return names


@pytest.mark.parametrize("path", PUBLIC_MODULES)
def test_the_reference_lists_every_public_name(path):
    listed = names_in_the_reference()
    missing = [
        name
        for name in importlib.import_module(path).__all__
        if f"{path}.{name}" not in listed and f"sklearn_segclass.{name}" not in listed
    ]
    assert not missing


@pytest.mark.parametrize("name", ALGORITHMS)
def test_each_algorithm_has_references(name):
    assert any(sections(PUBLIC[name])["References"])
