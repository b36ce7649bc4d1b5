"""The network that ships as the backbone: MobileNetV3 under a small head."""

import timm
import torch
from torch import nn
from torch.nn import functional

from training.teacher import standardize

N_COMPONENTS = 128
_WIDTH = 256


class Student(nn.Module):
    """Turn (n, 3, H, W) RGB in 0..1 into maps of strides 2, 4, 8, 16 and 16.

    The first four see only their surroundings, so that they suit tiles. That is why
    the stride-8 stage loses its squeeze-and-excitation, which reads the whole image.
    """

    def __init__(self) -> None:
        super().__init__()
        trunk = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True)
        blocks = trunk.blocks
        for block in blocks[2]:
            block.se = nn.Identity()
        # The two finest stages cost most and have least to learn: they stay fixed.
        self.edges = nn.Sequential(trunk.conv_stem, trunk.bn1, blocks[0])
        self.grain = blocks[1]
        self.edges.requires_grad_(False)
        self.grain.requires_grad_(False)
        self.trunk = nn.ModuleList(blocks[2:6])
        self.head = nn.ModuleDict(
            {
                "from_16": nn.Conv2d(112, _WIDTH, 1),
                "from_32": nn.Sequential(*blocks[6], nn.Conv2d(960, _WIDTH, 1)),
                "from_mean": nn.Conv2d(_WIDTH, _WIDTH, 1),
                "mix": _mixer(),
                "out": nn.Conv2d(_WIDTH, N_COMPONENTS, 1),
            }
        )

    def train(self, mode: bool = True) -> "Student":
        super().train(mode)
        self.edges.eval()
        self.grain.eval()
        return self

    def forward(self, images: torch.Tensor) -> dict[str, torch.Tensor]:
        maps = {"edges": self.edges(standardize(images))}
        maps["grain"] = self.grain(maps["edges"])
        maps["texture"] = self.trunk[0](maps["grain"])
        maps["parts"] = self.trunk[1](maps["texture"])
        at_16 = self.trunk[2](maps["parts"])
        at_32 = self.head.from_32(self.trunk[3](at_16))
        at_32 = at_32 + self.head.from_mean(at_32.mean((2, 3), keepdim=True))
        hidden = self.head.from_16(at_16) + functional.interpolate(
            at_32, at_16.shape[2:], mode="bilinear"
        )
        maps["appearance"] = self.head.out(hidden + self.head.mix(hidden))
        return maps


def _mixer() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(_WIDTH, _WIDTH, 5, padding=2, groups=_WIDTH, bias=False),
        nn.BatchNorm2d(_WIDTH),
        nn.Conv2d(_WIDTH, 384, 1),
        nn.ReLU(),
        nn.Conv2d(384, _WIDTH, 1),
    )
