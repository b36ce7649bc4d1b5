"""Every step takes a time series as one sample, and its frames as separate images."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from skimage.data import coffee

import sklearn_segclass as sc

FRAMES = np.stack([coffee()[:60, left : left + 80] for left in (0, 200, 400)])
MASKS = (FRAMES[..., 0] > 150).astype(np.uint8)


def write(path, values, axes):
    tifffile.imwrite(path, values, imagej=True, metadata={"axes": axes})
    return path


def test_a_pipeline_gives_each_frame_the_answer_of_that_image(tmp_path):
    series = write(tmp_path / "series.tif", FRAMES, "TYXS")
    model = sc.make_color_segmenter()
    first, found, last = model.predict([FRAMES[0], series, FRAMES[1]])
    assert_array_equal(found, np.stack(model.predict(list(FRAMES))))
    assert_array_equal([first, last], found[:2])
    (records,) = model.transform([series])
    assert_array_equal([record.labels for record in records], found)


@pytest.mark.parametrize("factory", [sc.make_block_labeler, sc.make_pixel_labeler])
def test_a_labeler_learns_each_frame_from_its_own_mask(factory):
    by_frame = factory().fit(list(FRAMES), list(MASKS))
    whole = factory()
    whole[0].set_params(axes="TYXC")
    whole.fit([FRAMES], [MASKS])
    expected = np.stack(by_frame.predict(list(FRAMES)))
    assert_array_equal(whole.predict([FRAMES])[0], expected)


def test_axes_that_only_stood_in_leave_a_later_file_its_own(tmp_path):
    grey = FRAMES[..., 0]
    stack = write(tmp_path / "stack.tif", grey, "ZYX")
    with pytest.raises(ValueError, match=r"stack\.tif is a stack of 3 planes"):
        sc.Rescale(axes="TYX").fit([grey]).transform([stack])
    overruling = sc.Rescale(axes="TYX").fit([stack])
    assert len(overruling.transform([stack])[0]) == 3


@pytest.mark.parametrize(
    "call",
    [sc.segment, sc.label_scene, lambda x: sc.make_color_segmenter().predict([x])],
)
def test_the_steps_for_photos_refuse_a_stack_in_one_line(tmp_path, call):
    stack = write(tmp_path / "stack.tif", FRAMES[..., 0], "ZYX")
    with pytest.raises(ValueError, match=r"\A.*is a stack of 3 planes.*\Z"):
        call(stack)


def test_a_record_holds_the_objects_of_a_stack(tmp_path):
    record = sc.Segmentation(write(tmp_path / "stack.tif", FRAMES[..., 0], "ZYX"))
    numbers = np.zeros(MASKS.shape, int)
    numbers[:2, :3, :4], numbers[2, 5, 5] = 9, 4
    objects = record.with_objects(numbers)
    assert objects.areas.tolist() == [1, 24]
    assert objects.labels.shape == MASKS.shape
    assert_array_equal(objects.bands[..., 0], FRAMES[..., 0])
    assert not objects.has_color
    for ask in (lambda: objects.image, lambda: objects.adjacency):
        with pytest.raises(ValueError, match="is a stack"):
            ask()
