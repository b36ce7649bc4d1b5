"""Photos with the mask of one thing in each, from collections made for other ends."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from sklearn_segclass import SCENE_CLASSES, read_image, read_mask
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.shrink import shrink_by_area
from training.datasets import UNLABELLED, everyday_paths, read_people, scene_paths

_LEAST_PIXELS = 2000
_STANFORD_FOREGROUND = 7
_N_PORTRAITS = 70


class Thing(NamedTuple):
    photo: Array
    mask: Array


def coco(data: Path, split: str) -> Iterator[Thing]:
    """Yield the segments that are no sky, grass or other ground."""
    for path, classes_path in zip(*scene_paths(data / "coco", split), strict=True):
        photo, classes = read_image(path), read_mask(classes_path)
        segments = read_mask(path.parents[1] / "segments" / classes_path.name)
        is_thing = np.isin(classes, [UNLABELLED, SCENE_CLASSES.index("other")])
        masks = [segments == i for i in np.unique(segments[is_thing]) if i]
        yield from _fit_to_cut(photo, masks, most=5)


def stanford(data: Path, split: str) -> Iterator[Thing]:
    """Yield the largest patch of foreground."""
    for path, mask in zip(*scene_paths(data / "stanford", split), strict=True):
        patches = _patches(read_mask(mask) == _STANFORD_FOREGROUND)
        yield from _fit_to_cut(read_image(path), patches, most=1)


def clothing(data: Path, split: str) -> Iterator[Thing]:
    """Yield whole people."""
    photos, masks = scene_paths(data / "clothing", split)
    for path, mask in zip(photos[:_N_PORTRAITS], masks, strict=False):
        yield Thing(read_image(path), read_mask(mask) != UNLABELLED)


def bsds500(data: Path, split: str) -> Iterator[Thing]:
    """Yield the figures that a person drew: what is left of the segments at the frame.

    Photos that are also among the cut-outs are left out, as those serve to validate.
    """
    folder, part = data / "bsds500", "train" if split == "fit" else split
    held_out = [_thumbnail(read_image(p)) for p in data.glob("cutouts/*/test/images/*")]
    for path in sorted((folder / "images" / part).glob("*.jpg")):
        photo = read_image(path)
        thumbnail = _thumbnail(photo)  # one of them goes by another name
        if all(abs(thumbnail - other).mean() > 5 for other in held_out):
            people = read_people(folder / "groundTruth" / part / f"{path.stem}.mat")
            segments = sorted(people, key=np.max)[len(people) // 3]
            frame = np.concatenate([segments[1], segments[:, 1], segments[:, -2]])
            ground = np.flatnonzero(np.bincount(frame) > 0.03 * len(frame))
            is_floor = np.bincount(segments[-2]) > 0.5 * segments.shape[1]
            figures = ~np.isin(segments, [*ground, *np.flatnonzero(is_floor)])
            yield from _fit_to_cut(photo, _patches(figures), most=2)


def recolored(thing: Thing, rng: np.random.Generator) -> Thing:
    """Return a mirrored copy, with another saturation, tint and exposure."""
    grey = thing.photo.mean(axis=2, keepdims=True)
    colors = grey + rng.uniform(0.2, 1.4) * (thing.photo - grey)
    colors = (colors * rng.uniform(0.85, 1.15, 3) / 255).clip(0, 1)
    photo = (255 * colors ** rng.uniform(0.7, 1.4)).astype(np.uint8)
    return Thing(photo[:, ::-1], thing.mask[:, ::-1])


def pasted(
    data: Path, things: list[Thing], n: int, rng: np.random.Generator
) -> Iterator[Thing]:
    """Yield things on other photos, some in the shape of another thing."""
    grounds = everyday_paths(data)
    for _ in range(n):
        ground, texture = (grounds[i] for i in rng.integers(len(grounds), size=2))
        photo, mask = things[rng.integers(len(things))]
        (box,) = ndimage.find_objects(mask.view(np.uint8))
        figure, alpha = (
            Image.fromarray(photo[box]),
            Image.fromarray(mask[box] * np.uint8(255)),
        )
        if rng.random() < 0.25:
            figure = _close_up(texture, alpha.size, rng)
        canvas = _close_up(
            ground, (400, 300) if alpha.width > alpha.height else (300, 400), rng
        )
        scale = rng.uniform(0.45, 0.9) * min(np.divide(canvas.size, alpha.size))
        size = tuple(np.ceil(scale * np.array(alpha.size)).astype(int).tolist())
        corner = tuple(rng.integers(np.subtract(canvas.size, size) + 1).tolist())
        alpha, whole = alpha.resize(size), Image.new("L", canvas.size)
        canvas.paste(figure.resize(size), corner, alpha)
        whole.paste(alpha, corner)
        yield Thing(np.asarray(canvas), np.asarray(whole) > 127)


def _close_up(
    path: Path, size: tuple[int, int], rng: np.random.Generator
) -> Image.Image:
    photo = Image.fromarray(read_image(path))
    scale = rng.uniform(0.3, 0.8) * min(np.divide(photo.size, size))
    sides = scale * np.array(size)
    corner = rng.integers(2, size=2) * (photo.size - sides - 0.01)
    return photo.resize(size, box=(*corner, *(corner + sides)))


def _thumbnail(photo: Array) -> Array:
    return shrink_by_area(photo, (12, 12)).astype(float)


def _patches(mask: Array) -> list[Array]:
    labels, _ = ndimage.label(mask)
    large = np.flatnonzero(np.bincount(labels.ravel()) >= _LEAST_PIXELS)
    return [labels == i for i in large if i]


def _fit_to_cut(photo: Array, masks: list[Array], most: int) -> list[Thing]:
    """Keep the largest masks that are in one piece, and mostly clear of the frame."""
    kept = []
    for mask in sorted(masks, key=np.count_nonzero, reverse=True):
        area = np.count_nonzero(mask)
        frame = np.concatenate([mask[2], mask[-3], mask[:, 2], mask[:, -3]])
        if area >= _LEAST_PIXELS and frame.mean() < 0.2:
            pieces = np.bincount(ndimage.label(mask)[0].ravel())[1:]
            is_solid = area > 0.8 * ndimage.binary_fill_holes(mask[::2, ::2]).sum() * 4
            if pieces.max() > 0.9 * area and is_solid:
                kept.append(Thing(photo, mask))
    return kept[:most]
