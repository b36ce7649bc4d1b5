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
    Example,
    behind,
    darkest,
    doubt_skin_colored_objects,
    has_skyline,
    haze,
    paste,
    retone,
    shows_open_water,
    vary,
)

VARIED_COPIES = {
    "stanford": 1, "siftflow": 0, "clothing": 2, "faces": 0, "offroad": 3, "coco": 9,
    "everyday": 1,
}  # fmt: skip
PASTED_PEOPLE, RETONED_SHARE, DARK_COPIES, HIDDEN_COPIES = 600, 0.6, 6, 2


class Sources:
    """The collections in the folder `data`, with the everyday masks in `work`."""

    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work
        self.collection = functools.cache(self._read)

    def examples(self, name: str, rng: np.random.Generator) -> Iterator[Example]:
        """Yield those of a collection, or the "dark", "hazy" or "pasted" ones."""
        if name in VARIED_COPIES:
            return self._with_copies(name, rng)
        made_up = {"dark": self._dark, "hazy": self._hazy, "pasted": self._pasted}
        return made_up[name](rng)

    def _read(self, name: str) -> list[Example]:
        if name == "everyday":
            return list(map(self._model_labelled, everyday_paths(self.data)))
        examples = list(zip(*read_scene_classes(self.data / name, "fit"), strict=True))
        if name in ("stanford", "siftflow"):
            return list(map(doubt_skin_colored_objects, examples))
        return examples

    def _model_labelled(self, path: Path) -> Example:
        image = read_image(path)
        mask = np.array(Image.open(everyday_mask(path, self.work)))
        return image, resize_nearest(mask, image.shape[:2])

    def _with_copies(self, name: str, rng: np.random.Generator) -> Iterator[Example]:
        yield from self.collection(name)
        for example in self.collection(name) * VARIED_COPIES[name]:
            yield vary(retone(example, rng) if name == "clothing" else example, rng)

    def _dark(self, rng: np.random.Generator) -> Iterator[Example]:
        for example in darkest(self.collection("clothing")) * DARK_COPIES:
            yield vary(example, rng)

    def _hazy(self, rng: np.random.Generator) -> Iterator[Example]:
        outdoors = self.collection("stanford") + self.collection("siftflow")
        skylines = list(filter(has_skyline, outdoors))
        photos = outdoors + self.collection("coco") + self.collection("everyday")
        for example in filter(shows_open_water, photos):
            yield vary(haze(example, rng), rng)
            for i in rng.integers(len(skylines), size=HIDDEN_COPIES):
                yield vary(behind(haze(example, rng), skylines[i]), rng)

    def _pasted(self, rng: np.random.Generator) -> Iterator[Example]:
        scenes = (
            self.collection("stanford")
            + self.collection("siftflow")[::2]
            + self.collection("everyday")[::2]
        )
        portraits = self.collection("clothing")
        people = portraits + darkest(portraits) + self.collection("faces")
        for _ in range(PASTED_PEOPLE):
            person = people[rng.integers(len(people))]
            if rng.random() < RETONED_SHARE:
                person = retone(person, rng)
            image, mask = paste(person, scenes[rng.integers(len(scenes))], rng)
            yield degrade(image, rng), mask
