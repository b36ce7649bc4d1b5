"""The general object network: a small U-Net of plain convolutions."""

import torch
from torch import nn
from torch.nn import functional

WIDTHS = (16, 32, 64, 128)  # at strides 2, 4, 8 and 16


def _convolution(n_in: int, n_out: int, size: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(n_in, n_out, size, stride, (size - 1) // 2, bias=False),
        nn.BatchNorm2d(n_out, momentum=0.02),
    )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _convolution(width, width)
        self.second = _convolution(width, width)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return (self.second(self.first(maps).relu_()) + maps).relu_()


class ObjectNetwork(nn.Module):
    """Turn (n, 3, H, W) levelled images into maps of where their objects lie.

    ``fields`` is (n, 16, H / 2, W / 2): for each of a cell's four pixels, the logit of
    the foreground, the depth, and the way to the centre down and to the right.
    ``size`` is (n, 1, H / 4, W / 4): the logarithm of the diameter over 24 pixels.
    That only helps the training, and is not exported.
    """

    GAIN = 3

    def __init__(self) -> None:
        super().__init__()
        a, b, c, d = WIDTHS
        relu = nn.ReLU(inplace=True)
        self.down = nn.ModuleList(
            [
                nn.Sequential(_convolution(3, a, 4, 2), relu, _convolution(a, a), relu),
                nn.Sequential(_convolution(a, b, 3, 2), relu, _Residual(b)),
                nn.Sequential(_convolution(b, c, 3, 2), relu, _Residual(c)),
                nn.Sequential(
                    _convolution(c, d, 3, 2), relu, _Residual(d), _Residual(d)
                ),
            ]
        )
        self.narrow = nn.ModuleList(
            [_convolution(d, c, 1), _convolution(c, b, 1), _convolution(b, a, 1)]
        )
        self.up = nn.ModuleList(
            [_Residual(c), _Residual(b), nn.Sequential(_convolution(a, 2 * a), relu)]
        )
        self.fields = nn.Conv2d(2 * a, 16, 1)
        self.size = nn.Conv2d(b, 1, 1)

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        # Squashing keeps both a dim object and one twenty times as bright in view.
        return self.maps(self.GAIN * functional.softsign(images))

    def maps(self, maps: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Do the same for images that have been squashed."""
        skipped = []
        for stage in self.down:
            maps = stage(maps)
            skipped.append(maps)
        rising = [skipped.pop()]
        for narrow, stage in zip(self.narrow, self.up, strict=True):
            enlarged = functional.interpolate(narrow(rising[-1]), scale_factor=2.0)
            rising.append(stage(enlarged + skipped.pop()))
        return self.fields(rising[-1]), self.size(rising[-2])
