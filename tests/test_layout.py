"""Imports run one way."""

import ast
from pathlib import Path

import sklearn_segclass

LAYERS = """
    __init__ _typing _base _atomic _jit _validation _weights _rows _spool color _nested
    cluster neural io image metrics features segmentation labeling objects persistence
    pipelines choosing _drawing plot cli __main__
""".split()  # noqa: SIM905


def test_each_layer_imports_only_lower_ones():
    root, upward = Path(sklearn_segclass.__file__).parent, []
    for path in root.rglob("*.py"):
        layer = LAYERS.index(path.relative_to(root).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(root.name):
                names = node.module.split(".")[1:2] or [
                    alias.name for alias in node.names
                ]
                upward += [(path.name, n) for n in names if n in LAYERS[layer + 1 :]]
    assert upward == []
