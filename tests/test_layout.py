"""Imports run one way."""

import ast
from pathlib import Path

import sklearn_segclass

LAYERS = """
    __init__ _typing _state _base _atomic _jit _validation _weights _rows _spool color
    _nested cluster neural io image metrics features segmentation labeling objects
    persistence pipelines choosing _drawing plot cli __main__
""".split()  # noqa: SIM905


def test_each_layer_imports_only_lower_ones():
    root, upward = Path(sklearn_segclass.__file__).parent, []
    for path in root.rglob("*.py"):
        layer = LAYERS.index(path.relative_to(root).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    package, *inner = (start + alias.name).split(".")
                    if package == root.name and set(inner[:1]) & set(
                        LAYERS[layer + 1 :]
                    ):
                        upward.append((path.name, inner[0]))
    assert upward == []
