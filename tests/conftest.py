import re

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from skimage import data

from sklearn_segclass import make_block_labeler, make_scene_labeler
from sklearn_segclass.cli import main
from tests.helpers import landscape

WAITING = re.compile(r"segclass: (compiling kernels|still .*, after \d).*\n")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],  # shrinking an image can take many minutes
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def photos():
    """Small colour photos of different sizes, read-only."""
    images = [
        data.coffee()[::5, ::5],
        data.astronaut()[::6, ::7],
        data.chelsea()[::4, ::5],
    ]
    images = [np.array(image) for image in images]
    for image in images:
        image.flags.writeable = False
    return images


@pytest.fixture(scope="session")
def photo(photos):
    return photos[0]


@pytest.fixture(scope="session")
def landscapes():
    """Six images and their masks: of equal height, which once upset `check_cv`."""
    images, masks = zip(*(landscape(i, 60, 72 + 6 * i) for i in range(6)), strict=True)
    return list(images), list(masks)


@pytest.fixture(scope="session", params=[make_block_labeler, make_scene_labeler])
def labeler(request, landscapes):
    return request.param().fit(*landscapes)


@pytest.fixture
def segclass(capsys):
    """Run the command in this process; return its status, output and errors.

    Lines that only explain a wait are left out, as they depend on the tests before.
    """

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        output, errors = capsys.readouterr()
        return status, output, WAITING.sub("", errors)

    return run
