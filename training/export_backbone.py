"""Write the shipped backbones from the checkpoint that `train_backbone` left.

python -m training.export_backbone WORK [--output FOLDER]
"""

import argparse
from pathlib import Path

import torch

from training.onnx_files import export
from training.student import Student

WEIGHTS = Path(__file__).parents[1] / "sklearn_segclass/_weights"
# Each file's maps, and the student's names for them.
BACKBONES = {
    "photos": {
        "fine": "grain",
        "coarse": "texture",
        "parts": "parts",
        "appearance": "appearance",
    },
    "textures": {name: name for name in ("edges", "grain", "texture", "parts")},
}


class Chosen(torch.nn.Module):
    """Some of the student's maps. What only the others need is not exported."""

    def __init__(self, student: Student, names: tuple[str, ...]) -> None:
        super().__init__()
        self.student, self.names = student, names

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        maps = self.student(image)
        return tuple(maps[name] for name in self.names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    student = Student()
    student.load_state_dict(torch.load(options.work / "checkpoint.pt")[1])
    for name, maps in BACKBONES.items():
        export(
            Chosen(student, tuple(maps.values())),
            list(maps),
            options.output / f"{name}.onnx",
        )


if __name__ == "__main__":
    main()
