"""Export DINOv2-small, from the model hub, as a backbone: slower, and more accurate.

    python -m training.export_dinov2 dinov2.onnx

Then use ``make_scene_labeler().set_params(features__backbone="dinov2.onnx")``. It
needs the ``training`` extra.
"""

import argparse
from pathlib import Path

import torch
from torch.nn import functional

from training.onnx_files import export
from training.teacher import CELL, PATCH, dinov2, standardize


class Embeddings(torch.nn.Module):
    """One map of stride 16: the image is shrunk so that a cell is one patch."""

    def __init__(self) -> None:
        super().__init__()
        self.network = dinov2()

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        rows, columns = image.shape[2] // CELL, image.shape[3] // CELL
        seen = functional.interpolate(
            image, (rows * PATCH, columns * PATCH), mode="bilinear"
        )
        tokens = self.network(standardize(seen)).last_hidden_state[:, 1:]
        return tokens.transpose(1, 2).reshape(1, -1, rows, columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    export(Embeddings(), ["appearance"], parser.parse_args().output)


if __name__ == "__main__":
    main()
