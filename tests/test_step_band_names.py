"""A step finds the bands that it was fitted on by their names."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

import sklearn_segclass as sc
from sklearn_segclass.io import Reading, Source
from tests.helpers import landscape

IMAGE, MASK = landscape(0, 40, 48)
PLANES = dict(zip("RGB", np.moveaxis(IMAGE, 2, 0), strict=True))
PLANES |= {"N": 255 - PLANES["R"], "W": PLANES["G"] // 2}


@pytest.fixture
def write(tmp_path):
    """Save planes in some order, under their own names or others."""

    def save(order, names=None):
        path = tmp_path / f"{order}-{names}.ome.tif"
        metadata = {"axes": "CYX", "Channel": {"Name": list(names or order)}}
        stack = np.array([PLANES[name] for name in order])
        tifffile.imwrite(path, stack, photometric="minisblack", metadata=metadata)
        return path

    return save


@pytest.mark.parametrize("bands", [None, (0, 1, 2), ("R", "G", "B")])
@pytest.mark.parametrize("order", ["RGB", "BRG", "NBWGR"])
def test_colours_are_found_by_name(order, bands, write):
    step = sc.Rescale(bands=bands).fit([write("RGB")])
    assert step.band_names_ == ("R", "G", "B")
    for image in (write(order), Source.of(write(order)), sc.Segmentation(write(order))):
        assert_array_equal(step.transform([image])[0].image, IMAGE)


def test_training_images_take_the_first_named_ones_order(write):
    records = sc.VectorMedianFilter(1).fit_transform(
        [IMAGE, write("RGB"), write("GBR")]
    )
    for record in records:
        assert_array_equal(record.image, IMAGE)


def test_other_names_or_none_go_by_position(write):
    step = sc.Rescale().fit([write("RGB")])
    for image in (IMAGE, write("RGB", "xyz")):
        assert_array_equal(step.transform([image])[0].image, IMAGE)
    with pytest.raises(ValueError, match="Neither their names nor their number"):
        step.transform([write("RG", "xy")])
    with pytest.raises(ValueError, match="no band named 'G'"):
        step.transform([write("RNB")])


def test_a_choice_of_bands_is_obeyed_and_a_refit_forgets(write):
    step = sc.Rescale().fit([write("RGB")])
    source = Source.of(write("RGB"), reading=Reading(bands=(2, 1, 0)))
    assert_array_equal(step.transform([source])[0].image, IMAGE[..., ::-1])
    assert not hasattr(step.fit([IMAGE]), "band_names_")


def test_a_saved_pixel_labeler_goes_by_name(write, tmp_path):
    model = sc.PixelLabeler(backbone=None, max_samples=1000)
    sc.save_model(model.fit([write("RGBW"), write("WBGR")], [MASK] * 2), tmp_path / "m")
    first, other = sc.load_model(tmp_path / "m").predict(
        [write("RGBW"), write("GNWRB")]
    )
    assert_array_equal(other, first)
    assert np.mean(first == MASK) > 0.95
    (tile,) = model.predict_tiles(write("GNWRB"))
    assert_array_equal(tile.codes, first)


def test_the_features_of_objects_go_by_name(write):
    def objects(image):
        return sc.Segmentation(image).with_objects(MASK)

    model = make_pipeline(sc.RegionFeatures()).fit([objects(write("RGBN"))])
    images = write("RGBN"), write("NBWRG"), write("RGBN", "pqst")
    first, *others = model.transform(list(map(objects, images)))
    green = first.features[:, first.feature_names.index("band_G_max")]
    assert green.tolist() == [PLANES["G"][k == MASK].max() for k in (1, 2)]
    for record in others:
        assert record.feature_names == first.feature_names
        assert_array_equal(record.features, first.features)
