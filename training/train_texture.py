"""Rebuild the texture network behind `RegionFeatures`' learned features.

    python -m training.train_texture DATA

The network learns to imitate the patch embeddings of DINOv2-small on training
photos. It sees no mask, and no validation or test photo. Needs PyTorch and
Transformers, which the package itself does not.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional
from transformers import AutoModel

from sklearn_segclass import _weights
from sklearn_segclass.image._degrade import degrade
from sklearn_segclass.neural._convnet import N_INPUT_PLANES, ConvNet, input_planes
from sklearn_segclass.neural._planes import interior
from training.datasets import SCENE_COLLECTIONS, scene_paths

N_COMPONENTS = 48
LAYERS = (
    (0, 12), (1, 24), (1, 24), (2, 48), (2, 48), (3, 96), (3, 96),
    (4, 96), (4, 96), (3, 96), (3, N_COMPONENTS),
)  # fmt: skip
CELL, TEACHER_CELL = 16, 14  # pixels under one embedding
PHOTO_PIXELS = 320 * 240
CROP, BATCH, STEPS = 192, 12, 40_000
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Student(nn.Module):
    """`ConvNet` with batch normalisation, which `export` folds away."""

    def __init__(self) -> None:
        super().__init__()
        widths = [N_INPUT_PLANES, *(width for _, width in LAYERS)]
        self.convolutions = nn.ModuleList(
            nn.Conv2d(n_in, n_out, 3, padding=1, bias=False)
            for n_in, n_out in pairwise(widths)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for width in widths[1:])

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        latest: dict[int, torch.Tensor] = {}
        for i, (level, _) in enumerate(LAYERS):
            step = level - LAYERS[max(i - 1, 0)][0]
            if step > 0:
                planes = functional.avg_pool2d(planes, 2)
            elif step < 0:
                planes = latest[level] + functional.interpolate(planes, scale_factor=2)
            planes = self.norms[i](self.convolutions[i](planes))
            if i < len(LAYERS) - 1:
                latest[level] = planes = functional.relu(planes)
        return planes

    def export(self) -> ConvNet:
        self.eval()
        fused = list(map(nn.utils.fuse_conv_bn_eval, self.convolutions, self.norms))
        return ConvNet(
            [level for level, _ in LAYERS],
            [layer.weight.detach().flatten(2).half().numpy() for layer in fused],
            [layer.bias.detach().numpy() for layer in fused],
        )


def read_photos(data: Path) -> list[Image.Image]:
    paths = sorted((data / "bsds500/images/train").glob("*.jpg"))
    for name in SCENE_COLLECTIONS:
        paths += scene_paths(data / name, "fit")[0]
    photos = []
    for path in paths:
        photo = Image.open(path).convert("RGB")
        scale = min(1.0, (PHOTO_PIXELS / (photo.width * photo.height)) ** 0.5)
        width, height = (round(side * scale / CELL) * CELL for side in photo.size)
        photos.append(photo.resize((width, height), Image.Resampling.BICUBIC))
    return photos


@torch.no_grad()
def teach(photos: list[Image.Image]) -> list[torch.Tensor]:
    """Return the teacher's leading principal components, half whitened."""
    teacher = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    grids = []
    for photo in photos:
        columns, rows = photo.width // CELL, photo.height // CELL
        seen = photo.resize((columns * TEACHER_CELL, rows * TEACHER_CELL))
        pixels = (np.array(seen) / 255 - IMAGENET_MEAN) / IMAGENET_SPREAD
        batch = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
        with torch.autocast("cpu", torch.bfloat16):
            tokens = teacher(batch).last_hidden_state[0, 1:].float()
        grids.append(tokens.reshape(rows, columns, -1))
    sample = torch.cat([grid.flatten(0, 1)[::7] for grid in grids])
    variances, axes = torch.linalg.eigh(sample.T.cov())
    variances, axes = variances.flip(0)[:N_COMPONENTS], axes.flip(1)[:, :N_COMPONENTS]
    axes = axes / (variances**0.25 * variances.sqrt().mean().sqrt())
    mean = sample.mean(0)
    return [((grid - mean) @ axes).permute(2, 0, 1) for grid in grids]


def random_crop(
    photo: Image.Image, target: torch.Tensor, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    side = min(CROP * rng.uniform(0.8, 1.35), *photo.size)
    left, top = rng.uniform(0, photo.width - side), rng.uniform(0, photo.height - side)
    box = (left, top, left + side, top + side)
    crop = np.array(photo.resize((CROP, CROP), Image.Resampling.BICUBIC, box))
    centers = (torch.arange(CROP // CELL) + 0.5) * CELL / CROP * side
    x, y = (left + centers) / photo.width, (top + centers) / photo.height
    if rng.random() < 0.5:
        crop, x = crop[:, ::-1].copy(), x.flip(0)
    grid = 2 * torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1) - 1
    wanted = functional.grid_sample(
        target[None], grid[None], padding_mode="border", align_corners=False
    )
    if rng.random() < 0.6:
        crop = degrade(crop, rng)
    return torch.from_numpy(interior(input_planes(crop))), wanted[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    photos = read_photos(parser.parse_args().data)
    targets = teach(photos)

    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    student = Student().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(student.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 5e-3, total_steps=STEPS, pct_start=0.05, anneal_strategy="linear"
    )
    for step in range(STEPS):
        chosen = rng.integers(len(photos), size=BATCH)
        crops = [random_crop(photos[i], targets[i], rng) for i in chosen]
        planes, wanted = map(torch.stack, zip(*crops, strict=True))
        planes = planes.contiguous(memory_format=torch.channels_last)
        with torch.autocast("cpu", torch.bfloat16):
            loss = functional.mse_loss(student(planes), wanted)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    np.savez_compressed(
        _weights.path("texture"), **student.export().to_arrays("texture_")
    )


if __name__ == "__main__":
    main()
