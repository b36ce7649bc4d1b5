"""Write this release's model files, and their answers, for later releases to match.

Run it once, when the format's version rises: ``python -m tests.model_files.write``.
"""

import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
from skimage import data

import sklearn_segclass as sc
from sklearn_segclass.persistence import FORMAT_VERSION

FOLDER = Path(__file__).parent


def probes(name):
    """Photos of odd sizes: plain, dark, in 16 bits and as floats."""
    photos = [
        data.coffee()[::2, ::2],
        data.astronaut()[::3, ::3],
        data.rocket()[::2, ::3] // 4,
        data.chelsea()[::2, ::2] * np.uint16(64),
        data.camera()[::4, ::3] / 255,
    ]
    if name == "objects":
        return [data.coins()[::step, ::-step] for step in (1, 2, 3)]
    if name == "stacks":
        return [stack_of(data.camera()[top : top + 120, :80]) for top in (0, 150, 300)]
    if name == "thumbnails":
        return [photo[::2, ::2] for photo in photos]
    # The pixel labeler takes only the bands and the samples that it was fitted on.
    return list(map(sc.read_image, photos)) if name == "pixels" else photos


def stack_of(image):
    """Return twelve planes, each a little further down the image."""
    return np.stack([image[top : top - 24] for top in range(0, 24, 2)])


def models():
    photos = [
        data.coffee()[::3, ::3],
        data.chelsea()[::2, ::2],
        data.rocket()[::3, ::3],
    ]
    classes = [
        (photo[..., 0] > photo[..., 2] * 1.5) + 2 * (photo[..., 1] > 140)
        for photo in photos
    ]
    regions = [sc.segment(photo, n_regions=8) for photo in photos]
    coins = sc.segment_objects(data.coins())
    stack = stack_of(data.camera()[::5, ::5])
    return {
        "bands": sc.make_band_segmenter(),
        "stacks": sc.make_pixel_labeler()
        .set_params(label__axes="ZYX")
        .fit([stack], [stack > 120]),
        "blocks": sc.make_block_labeler().fit(photos, classes),
        "color": sc.make_color_segmenter(),
        "unfitted": sc.make_region_segmenter(),
        "thumbnails": sc.make_region_segmenter(),
        "merger": sc.make_region_segmenter()
        .set_params(merge__model=None)
        .fit(photos, regions),
        "scene": sc.make_scene_labeler().fit(photos, classes),
        "pixels": sc.make_pixel_labeler().fit(photos, classes),
        "objects": sc.make_object_segmenter().fit([data.coins()], [coins]),
    }


def restored(path):
    """Return a kept file as it was written, with the networks that `thin` took out."""
    with zipfile.ZipFile(file := io.BytesIO(path.read_bytes()), "a") as archive:
        for name, network in json.loads(archive.comment or b"{}").items():
            archive.writestr(name, (FOLDER / network).read_bytes())
    return file.getvalue()


def thin(path):
    """Move a file's large networks beside it, so that all files share one copy."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    moved = {
        n: f"{zlib.crc32(x):08x}.onnx"
        for n, x in members.items()
        if n.endswith(".onnx")
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = json.dumps(moved).encode()
        for name, content in members.items():
            if name in moved:
                (FOLDER / moved[name]).write_bytes(content)
            else:
                archive.writestr(name, content)


if __name__ == "__main__":
    answers = {}
    for name, model in models().items():
        sc.save_model(model, path := FOLDER / f"v{FORMAT_VERSION}-{name}.model")
        thin(path)
        for i, mask in enumerate(model.predict(probes(name))):
            answers[f"{name}-{i}"] = mask.astype(np.uint16)
    np.savez_compressed(FOLDER / f"v{FORMAT_VERSION}-answers.npz", **answers)
