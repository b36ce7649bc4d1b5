"""DINOv2-small's view of the training photos, worked out once and kept in a folder."""

import functools
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

CELL, PATCH = 16, 14  # pixels under one embedding: the student's, and the teacher's
_PHOTO_PIXELS = 320 * 240
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def standardize(images: torch.Tensor) -> torch.Tensor:
    """Scale (n, 3, H, W) RGB in 0..1 as networks trained on ImageNet expect."""
    mean, spread = torch.tensor([_IMAGENET_MEAN, _IMAGENET_SPREAD])[..., None, None]
    return (images - mean) / spread


def read_photo(path: Path) -> Image.Image:
    """Read a photo at about the size that pipelines show a backbone, in whole cells."""
    photo = Image.open(path).convert("RGB")
    scale = min(1.0, (_PHOTO_PIXELS / (photo.width * photo.height)) ** 0.5)
    width, height = (round(side * scale / CELL) * CELL for side in photo.size)
    return photo.resize((width, height), Image.Resampling.BICUBIC)


def dinov2() -> torch.nn.Module:
    return AutoModel.from_pretrained("facebook/dinov2-small").eval()


@functools.cache
def _fast_dinov2() -> torch.nn.Module:
    return dinov2().bfloat16()


@torch.no_grad()
def embeddings(path: Path, work: Path) -> np.ndarray:
    """Return the (rows, columns, 384) patch embeddings of a photo, as halves."""
    kept = work / "teacher" / ("-".join(path.parts[-4:]) + ".npy")
    if not kept.exists():
        photo = read_photo(path)
        columns, rows = photo.width // CELL, photo.height // CELL
        seen = np.array(photo.resize((columns * PATCH, rows * PATCH)))
        batch = standardize(torch.from_numpy(seen).permute(2, 0, 1)[None] / 255)
        tokens = _fast_dinov2()(batch.bfloat16()).last_hidden_state[0, 1:]
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.save(kept, tokens.reshape(rows, columns, -1).half().numpy())
    return np.load(kept)


def leading_components(
    grids: list[np.ndarray], n_components: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the embeddings' mean, and (384, n) axes that half whiten them."""
    rows = np.concatenate([grid.reshape(-1, grid.shape[2])[::7] for grid in grids])
    sample = torch.from_numpy(rows).float()
    variances, axes = torch.linalg.eigh(sample.T.cov())
    variances, axes = variances.flip(0)[:n_components], axes.flip(1)[:, :n_components]
    return sample.mean(0), axes / (variances**0.25 * variances.sqrt().mean().sqrt())
