"""The photos that teach the scene model: each source yields its examples."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from sklearn_segclass import read_image
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.image._degrade import degrade
from training.datasets import everyday_mask, everyday_paths, read_scene_classes
from training.scene_examples import (
    Scene,
    behind,
    darkest_and_palest,
    doubt_skin_colored_objects,
    has_skyline,
    haze,
    lighten,
    paste,
    retone,
    shows_open_water,
    vary,
)

VARIED_COPIES = {
    "stanford": 1, "siftflow": 0, "clothing": 2, "faces": 0, "offroad": 3, "coco": 9,
    "everyday": 1,
}  # fmt: skip
PASTED_PEOPLE, RETONED_SHARE = 600, 0.6
DARK_COPIES, DARKER_COPIES, PALE_COPIES, HIDDEN_COPIES = 6, 4, 5, 2


class Sources:
    """The collections in the folder `data`, with the everyday masks in `work`."""

    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work
        self.collection = functools.cache(self._read)

    def examples(self, name: str, rng: np.random.Generator) -> Iterator[Scene]:
        """Yield those of a collection, or the made-up ones of that name."""
        if name in VARIED_COPIES:
            return self._with_copies(name, rng)
        made_up = {
            "dark": self._dark,
            "pale": self._pale,
            "hazy": self._hazy,
            "pasted": self._pasted,
        }
        return made_up[name](rng)

    def _read(self, name: str) -> list[Scene]:
        if name == "everyday":
            return list(map(self._model_labelled, everyday_paths(self.data)))
        examples = list(zip(*read_scene_classes(self.data / name, "fit"), strict=True))
        if name in ("stanford", "siftflow"):
            return list(map(doubt_skin_colored_objects, examples))
        return examples

    def _model_labelled(self, path: Path) -> Scene:
        image = read_image(path)
        mask = np.array(Image.open(everyday_mask(path, self.work)))
        return image, resize_nearest(mask, image.shape[:2])

    def _with_copies(self, name: str, rng: np.random.Generator) -> Iterator[Scene]:
        yield from self.collection(name)
        for example in self.collection(name) * VARIED_COPIES[name]:
            yield vary(retone(example, rng) if name == "clothing" else example, rng)

    def _dark(self, rng: np.random.Generator) -> Iterator[Scene]:
        darkest, _ = darkest_and_palest(self.collection("clothing"))
        for example in darkest * DARK_COPIES:
            yield vary(example, rng)
        for example in darkest * DARKER_COPIES:
            yield vary(retone(example, rng), rng)

    def _pale(self, rng: np.random.Generator) -> Iterator[Scene]:
        _, palest = darkest_and_palest(self.collection("clothing"))
        for example in palest * PALE_COPIES:
            yield vary(lighten(example, rng), rng)

    def _hazy(self, rng: np.random.Generator) -> Iterator[Scene]:
        outdoors = self.collection("stanford") + self.collection("siftflow")
        skylines = list(filter(has_skyline, outdoors))
        photos = outdoors + self.collection("coco") + self.collection("everyday")
        for example in filter(shows_open_water, photos):
            yield vary(haze(example, rng), rng)
            for i in rng.integers(len(skylines), size=HIDDEN_COPIES):
                yield vary(behind(haze(example, rng), skylines[i]), rng)

    def _pasted(self, rng: np.random.Generator) -> Iterator[Scene]:
        scenes = (
            self.collection("stanford")
            + self.collection("siftflow")[::2]
            + self.collection("everyday")[::2]
        )
        portraits = self.collection("clothing")
        darkest, _ = darkest_and_palest(portraits)
        people = portraits + darkest + self.collection("faces")
        for _ in range(PASTED_PEOPLE):
            person = people[rng.integers(len(people))]
            if rng.random() < RETONED_SHARE:
                person = retone(person, rng)
            image, mask = paste(person, scenes[rng.integers(len(scenes))], rng)
            yield degrade(image, rng), mask
