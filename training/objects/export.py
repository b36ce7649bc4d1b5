"""Write the shipped object network from the checkpoint that `train` left.

python -m training.objects.export WORK [--output FILE]
"""

import argparse
from pathlib import Path

import torch
from torch.nn import functional

from training.objects.network import ObjectNetwork
from training.onnx_files import export

WEIGHTS = Path(__file__).parents[2] / "sklearn_segclass/_weights/objects.onnx"


class Exported(torch.nn.Module):
    """The network, with its fields at full size, in operations that `fit` can train."""

    def __init__(self, network: ObjectNetwork) -> None:
        super().__init__()
        self.network = network
        network.down[0][0][0].weight.data *= network.GAIN

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        fields, _ = self.network.maps(_Softsign.apply(image))
        return functional.pixel_shuffle(fields, 2)


class _Softsign(torch.autograd.Function):
    """PyTorch would export it as three operations."""

    @staticmethod
    def forward(context, values):
        return functional.softsign(values)

    @staticmethod
    def symbolic(graph, values):
        return graph.op("Softsign", values).setType(values.type())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    network = ObjectNetwork()
    network.load_state_dict(torch.load(options.work / "objects.pt")[1])
    export(Exported(network), ["fields"], options.output)


if __name__ == "__main__":
    main()
