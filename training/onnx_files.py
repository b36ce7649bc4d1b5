"""Writing a PyTorch network as a backbone file."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

_LEAST_HALVED = 256  # values in an array; smaller ones keep their precision


def export(network: torch.nn.Module, names: Sequence[str], path: Path) -> None:
    """Save a network from (1, 3, H, W) RGB in 0..1 to the maps called `names`."""
    sides = {"image": {2: "height", 3: "width"}}
    sides |= {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in names}
    file = io.BytesIO()
    torch.onnx.export(
        network.eval(),
        (torch.rand(1, 3, 256, 320),),
        file,
        input_names=["image"],
        output_names=list(names),
        dynamic_axes=sides,
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(file.getvalue())
    for node in model.graph.node:
        node.doc_string = ""  # it would hold the exporting machine's paths
    _store_as_halves(model.graph)
    onnx.save(model, path)


def _store_as_halves(graph: onnx.GraphProto) -> None:
    """Halve the file. ONNX Runtime turns the weights back once, as it loads them."""
    casts = []
    for weights in graph.initializer:
        values, name = numpy_helper.to_array(weights), weights.name
        if values.dtype == np.float32 and values.size >= _LEAST_HALVED:
            halves = numpy_helper.from_array(values.astype(np.float16), f"{name}.half")
            weights.CopyFrom(halves)
            casts.append(
                helper.make_node(
                    "Cast", [halves.name], [name], to=onnx.TensorProto.FLOAT
                )
            )
    nodes = [*casts, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)
