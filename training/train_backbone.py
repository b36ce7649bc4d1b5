"""Teach the backbone DINOv2-small's patch embeddings.

    python -m training.train_backbone DATA WORK
    python -m training.export_backbone WORK

It sees no mask, no validation or test photo, and nothing of BSDS500. WORK keeps the
teacher's answers and a checkpoint, from which a stopped run goes on. Needs the
``training`` extra, which the package itself does not.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from sklearn_segclass.image._degrade import degrade
from training.datasets import everyday_paths, scene_paths
from training.student import N_COMPONENTS, Student
from training.teacher import CELL, embeddings, leading_components, read_photo

# Each collection's share of the crops, and the step at which its photos are taken.
COLLECTIONS = {
    "everyday": (0.50, 1), "coco": (0.03, 1), "stanford": (0.16, 1),
    "siftflow": (0.22, 2), "clothing": (0.07, 1), "faces": (0.01, 1),
    "offroad": (0.01, 1),
}  # fmt: skip
CROP, BATCH, STEPS = 192, 16, 8000
TRUNK_RATE, HEAD_RATE, DECAY = 1.2e-3, 3e-3, 0.05
_STEPS_PER_CHECKPOINT = 250


def photo_paths(data: Path) -> tuple[list[Path], np.ndarray]:
    """List the photos, with each one's chance to give the next crop."""
    paths, chances = [], []
    for name, (share, step) in COLLECTIONS.items():
        if name == "everyday":
            own = everyday_paths(data)
        else:
            own = scene_paths(data / name, "fit")[0][::step]
        paths += own
        chances += [share / len(own)] * len(own)
    return paths, np.array(chances)


def random_crop(
    photo: Image.Image, target: torch.Tensor, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return (3, CROP, CROP) pixels, perhaps degraded, and the clean ones' target."""
    side = min(CROP * rng.uniform(0.75, 1.4), *photo.size)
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
    return torch.from_numpy(crop).permute(2, 0, 1) / 255, wanted[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    paths, chances = photo_paths(options.data)
    photos = list(map(read_photo, paths))
    grids = [embeddings(path, options.work) for path in paths]
    mean, axes = leading_components(grids, N_COMPONENTS)
    targets = [((torch.tensor(g) - mean) @ axes).permute(2, 0, 1) for g in grids]

    torch.manual_seed(0)
    student = Student().train().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(
        [{"params": part.parameters()} for part in (student.trunk, student.head)],
        weight_decay=DECAY,
        fused=True,
    )
    checkpoint, first_step = options.work / "checkpoint.pt", 0
    if checkpoint.exists():
        first_step, weights, moments = torch.load(checkpoint)
        student.load_state_dict(weights)
        optimizer.load_state_dict(moments)

    losses = []
    for step in range(first_step, STEPS):
        pace = min((step + 1) / 200, 1, (1 - step / STEPS) / 0.6)
        trunk, head = optimizer.param_groups
        trunk["lr"], head["lr"] = pace * TRUNK_RATE, pace * HEAD_RATE
        rng = np.random.default_rng(step)
        chosen = rng.choice(len(photos), BATCH, p=chances)
        crops = [random_crop(photos[i], targets[i], rng) for i in chosen]
        images, wanted = map(torch.stack, zip(*crops, strict=True))
        maps = student(images.contiguous(memory_format=torch.channels_last))
        loss = functional.mse_loss(maps["appearance"], wanted)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0:
            print(f"step {step + 1}: loss {np.mean(losses):.4f}", flush=True)
            losses.clear()
            state = step + 1, student.state_dict(), optimizer.state_dict()
            partial = checkpoint.with_suffix(".part")
            torch.save(state, partial)
            partial.replace(checkpoint)


if __name__ == "__main__":
    main()
