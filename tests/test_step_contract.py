"""What every image step promises on real, ragged colour photos."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.datasets import load_digits

from sklearn_segclass import (
    ColorSegmenter,
    HSVBlockFeatures,
    ObjectSegmenter,
    PixelLabeler,
    RegionTable,
    Rescale,
    Segmentation,
)
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import whole
from tests.helpers import ESTIMATORS, is_numbered

STEPS = [cls for cls in ESTIMATORS if "image_shape" in cls().get_params()]
STEPS.remove(RegionTable)  # its rows are regions, and not images
# The same stages, on less data.
QUICKER = {PixelLabeler: {"max_samples": 1500}, ObjectSegmenter: {"n_steps": 4}}


def masks_of(photos):
    return [(photo[..., 0] > 128).astype(int) for photo in photos]


def outputs(step, batch):
    method = step.transform if hasattr(step, "transform") else step.predict
    return [
        (x.image, x.labels, x.features) if isinstance(x, Segmentation) else (x,)
        for x in method(batch)
    ]


def assert_same(first, second):
    for a, b in zip(first, second, strict=True):
        for part_a, part_b in zip(a, b, strict=True):
            assert_array_equal(part_a, part_b)


@pytest.fixture(scope="module", params=["bare", "blocks"])
def prepare(request):
    """What comes before the step: nothing, or a grid of described blocks."""
    if request.param == "bare":
        return list
    return lambda images: list(HSVBlockFeatures().transform(images))


@pytest.fixture(scope="module")
def batch(prepare, photos):
    return prepare(photos)


@pytest.fixture(scope="module", params=STEPS)
def step(request, batch, photos):
    cls = request.param
    return cls(**QUICKER.get(cls, {})).fit(batch, masks_of(photos))


@pytest.fixture(scope="module")
def expected(step, batch):
    return outputs(step, batch)


def test_all_steps_are_found():
    assert len(STEPS) >= 11


def test_clone_and_pickle(step, batch, photos, expected):
    assert_same(outputs(clone(step).fit(batch, masks_of(photos)), batch), expected)
    assert_same(outputs(*pickle.loads(pickle.dumps((step, batch)))), expected)


def test_alone_and_in_any_order(step, batch, expected):
    assert_same([outputs(step, [item])[0] for item in batch], expected)
    assert_same(outputs(step, batch[::-1])[::-1], expected)


@pytest.mark.parametrize("n_jobs", [2, -1])
def test_any_n_jobs(step, batch, photos, expected, n_jobs):
    parallel = clone(step).set_params(n_jobs=n_jobs).fit(batch, masks_of(photos))
    assert_same(outputs(parallel, batch), expected)


def test_input_is_left_unchanged(step, batch):
    copies = pickle.loads(
        pickle.dumps([b if isinstance(b, Segmentation) else b.copy() for b in batch])
    )
    before = pickle.dumps(copies)
    outputs(step, copies)
    assert pickle.dumps(copies) == before


def with_enlarged_scores(labeler, image, shape):
    """Return the classes that win when an image's scores are interpolated."""
    scores = np.log(labeler.predict_proba([image])[0]).transpose(2, 0, 1)
    enlarged = Resampling(image.shape[:2], shape).apply(scores, whole(shape))
    return labeler.classes_[enlarged.argmax(axis=0)]


def test_what_becomes_of_a_shrunk_photo(step, prepare, photos):
    """Steps see the working image alone, and their maps come back at full size."""
    shrunk = Rescale(1500).transform(photos)
    small = [record.image for record in shrunk]
    assert all(s.size < photo.size / 4 for s, photo in zip(small, photos, strict=True))
    method = step.transform if hasattr(step, "transform") else step.predict
    for photo, image, found, alone in zip(
        photos, small, method(prepare(shrunk)), method(prepare(small)), strict=True
    ):
        if isinstance(found, Segmentation):
            assert found.labels.shape == photo.shape[:2]
            inside = (
                found.labels[found.labels > 0] if found.has_outside else found.labels
            )
            assert inside.size == 0 or is_numbered(inside)
            assert found.labels.max() == alone.n_regions
            assert_array_equal(found.working_labels, alone.labels)
            assert_array_equal(found.image, alone.image)
            assert_array_equal(found.features, alone.features)
        elif hasattr(step, "classes_"):
            assert found.shape == photo.shape[:2]
            mask = Image.fromarray(found.astype(np.uint8))
            back = mask.resize(alone.shape[::-1], Image.Resampling.NEAREST)
            if step.works_on_color:
                assert_array_equal(back, alone)
            else:
                assert_array_equal(
                    found, with_enlarged_scores(step, image, found.shape)
                )
        else:
            assert_array_equal(found, alone)


@pytest.mark.parametrize("shape", [(1, 1), (1, 37), (37, 1), (2, 3), (25, 30)])
@pytest.mark.parametrize("constant", [True, False])
def test_degenerate_images(step, shape, constant):
    image = np.random.default_rng(0).integers(0, 1 if constant else 256, (*shape, 3))
    for part in outputs(step, [image])[0]:
        assert part is None or np.isfinite(part).all()
    if hasattr(step, "predict"):
        assert step.predict([image])[0].shape == shape


@pytest.mark.parametrize("cls", STEPS)
def test_bad_batches_are_named(cls, photos):
    masks = masks_of(photos)
    with pytest.raises(ValueError, match="image 1 contains NaN"):
        cls().fit([photos[0], photos[1] * np.nan], masks[:2])
    with pytest.raises(ValueError, match="empty"):
        cls().fit([], [])
    with pytest.raises(ValueError, match=r"pass \[image\]"):
        cls().fit(photos[0], masks[0])
    with pytest.raises(ValueError, match=r"pass \[image\].*image_shape"):
        cls().fit(photos[0][..., 0], masks[0])
    with pytest.raises(ValueError, match=r"image 1 has shape .* its mask"):
        cls().fit(photos[:2], [masks[0], masks[2]])


def test_a_table_of_flattened_images():
    digits = load_digits().data[:5]
    step = ColorSegmenter(image_shape=(8, 8)).fit(digits)
    scaled = list(digits.reshape(-1, 8, 8) / 16)
    assert_same(outputs(step, digits), outputs(ColorSegmenter(), scaled))


def test_stacked_arrays_are_batches(photo):
    for stack in (np.stack([photo, photo]), np.stack([photo[..., 0]] * 2)):
        assert [m.shape for m in ColorSegmenter().predict(stack)] == [
            photo.shape[:2]
        ] * 2
