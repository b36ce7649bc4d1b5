"""What the painting window works out, and in which order; without the window."""

import threading

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices
from numpy.testing import assert_array_equal
from PIL import Image
from skimage.data import coins

from sklearn_segclass import cut_out, load_model, read_mask
from sklearn_segclass.painting import Project, Session, _answering, _class_mode
from sklearn_segclass.painting._answering import overlap, tiles_for
from sklearn_segclass.painting._chunks import Chunks
from sklearn_segclass.painting._sliced import Thinned, pyramid_of
from sklearn_segclass.painting._worker import Listener, Run, Worker
from tests.painting_helpers import DISC, Desk, discs

SHAPE = 3, 300, 530


def rises(index):
    parts = index if isinstance(index, tuple) else [index]
    return all((getattr(part, "step", 1) or 1) > 0 for part in parts)


INDICES = basic_indices(SHAPE).filter(rises)


@pytest.fixture
def desk(tmp_path):
    with Desk(Project(discs(tmp_path / "images"), tmp_path / "project")) as desk:
        yield desk


def agreement(desk):
    return np.mean((desk.page.result[:] == 2) == DISC)


@given(st.lists(INDICES, max_size=4), INDICES)
def test_chunks_do_as_an_array_does(written, read):
    chunks, array = Chunks(SHAPE), np.zeros(SHAPE, np.uint8)
    rng = np.random.default_rng(0)
    for index in written:
        snapshot, before = chunks.snapshot(), array.copy()
        chunks[index] = array[index] = rng.integers(0, 3, np.shape(array[index]))
        np.testing.assert_array_equal(snapshot, before)
    np.testing.assert_array_equal(chunks[read], array[read], strict=True)
    np.testing.assert_array_equal(Thinned(chunks, (1, 4, 7))[1:], array[1:, ::4, ::7])
    assert chunks.values() == set(np.unique(array).tolist()) - {0}


def test_work_on_chunks_grows_with_the_stroke_and_not_the_image():
    chunks, calls = Chunks((50, 16_000, 16_000)), []
    chunks[3, 250:260, 9] = 1
    assert len(chunks.mapped(calls.append)) == len(calls) == 2
    chunks[3, 250, 10] = 2
    chunks.mapped(calls.append)
    assert len(calls) == 3
    assert pyramid_of(chunks, 3)[5][3].shape == (500, 500)
    chunks.erase(1)
    assert list(chunks.mapped(np.sum).items()) == [((3, 0, 0), 2)]


def test_a_stopped_job_is_not_heard_and_a_failed_one_is():
    calls, heard, has_begun = [], [], threading.Event()
    listener = Listener()
    listener.fail = heard.append

    def endless(run):
        run.call(heard.append, "stale")
        has_begun.set()
        while True:
            run.check()

    worker = Worker(listener, calls.append)
    worker.add(endless, then=lambda: heard.append("ended"))
    has_begun.wait()
    worker.stop()
    has_ended = threading.Event()
    worker.add(lambda run: 1 / 0)
    worker.add(lambda run: has_ended.set())
    has_ended.wait()
    for call in calls:
        call()
    worker.close()
    assert heard == ["ended", "ZeroDivisionError: division by zero"]


def test_the_advice_leads_to_a_result_on_all_images(desk):
    assert desk.advice.startswith("Choose a class")
    desk.paint(np.s_[8:12, 10:110], 1)
    assert "choose “object”" in desk.advice
    desk.open("b.png")
    desk.paint(np.s_[46:50, 45:75], 2)
    assert agreement(desk) > 0.95
    desk.open("a.png")
    assert agreement(desk) > 0.95
    desk.paint(np.s_[:], 0)
    assert not desk.page.result[:].any()


def test_a_removed_class_is_forgotten_but_its_strokes_are_kept(desk, tmp_path):
    desk.paint_both()
    desk.paint(np.s_[80:90, 10:110], 7)
    assert desk.session.project.classes.brushes[-1].name == "class 7"
    assert desk.page.result[85, 60] == 7
    desk.open("b.png")
    desk.session.remove_class(7)
    desk.settle()
    assert desk.page.result.values() == {1, 2}
    assert 7 not in read_mask(tmp_path / "project/strokes/a.png.tif")
    assert 7 in read_mask(tmp_path / "project/kept/1/strokes/a.png.tif")
    assert "class 7" not in (tmp_path / "project/classes.csv").read_text()


def test_a_filled_image_teaches_as_strokes_do(desk, monkeypatch):
    monkeypatch.setattr(_class_mode, "_MOST_LISTED", 100)
    desk.paint(np.s_[:], 1 + DISC)
    assert agreement(desk) > 0.98


def test_each_model_gets_a_name_and_results_of_its_own(desk, tmp_path):
    desk.paint_both()
    for errand in (desk.session.save, desk.session.apply):
        errand()
        desk.settle()
    assert desk.steps == [(1, 2), (2, 2)]
    shown = desk.page.result[:]
    first = tmp_path / "project/models/classes-1.model"
    before = first.read_bytes()
    np.testing.assert_array_equal(
        read_mask(tmp_path / "project/results/classes-1/a.png"), shown
    )
    desk.paint(np.s_[80:84, 10:110], 1)
    desk.session.save()
    desk.settle()
    assert "classes-2.model" in desk.status
    assert first.read_bytes() == before


def test_a_model_learns_all_strokes_even_before_an_image_is_open(desk, tmp_path):
    desk.paint_both()
    desk.session.close()
    session = Session(Project(tmp_path / "project"), Listener(), lambda call: call())
    try:
        saved = session.classes.save(Run(Listener(), lambda call: call()))
    finally:
        session.close()
    assert saved.model.classes_.tolist() == [1, 2]


def test_a_stopped_errand_leaves_no_model(desk, tmp_path):
    desk.paint_both()
    desk.session.apply()
    desk.session.stop_errand()
    desk.settle()
    assert (desk.session.is_busy, desk.error) == (False, "")
    assert not (tmp_path / "project/models").exists()


def test_the_view_comes_first_and_only_it_is_kept(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((3000, 5000), np.uint8))
    with Desk(Project(tmp_path / "a.tif")) as desk:
        near, far = tiles_for(desk.page)
        assert len(near) + len(far) == 6 * 10
        assert len(near) == 12
        desk.page.view = view = np.s_[2000:2100, 4100:4200]
        near, far = tiles_for(desk.page)
        assert [overlap(tile, view) for tile in near] == [True, True]
        assert [overlap(tile, view) for tile in far] == [False] * 10
        desk.page.marks[2090, 4150] = 1
        assert overlap(tiles_for(desk.page)[0][0], np.s_[2090:2091, 4150:4151])


def test_far_tiles_in_view_are_labelled_too(tmp_path, monkeypatch):
    monkeypatch.setattr(_answering, "_NEAR_PIXELS", 96 * 512)
    wide = np.tile((60 + 120 * DISC).astype(np.uint8), 14)
    tifffile.imwrite(tmp_path / "a.tif", wide)
    with Desk(Project(tmp_path / "a.tif")) as desk:
        desk.paint_both()
        desk.session.save()
        desk.settle()
        model = load_model(tmp_path / "a-project/models/classes-1.model")
        np.testing.assert_array_equal(desk.page.result[:], model.predict([wide])[0])
        assert desk.session.classes.has_answered(desk.page, desk.page.view)


def test_each_unsure_place_is_visited_in_turn(desk):
    page = desk.page
    assert page.least_sure() is None
    page.doubt[64:, 96:], page.doubt[:32, :32], page.doubt[32:64, :32] = 100, 200, 255
    page.marks[40, 5] = 1
    assert [page.least_sure() for _ in range(3)] == [(16, 16), (80, 112), (16, 16)]


def test_missing_pixels_get_no_class(tmp_path):
    bands = np.random.default_rng(0).normal(1000 + 900 * DISC, 30, (5, *DISC.shape))
    bands[:, 90:] = np.nan
    metadata = {"axes": "CYX"}
    tifffile.imwrite(
        tmp_path / "a.tif", bands.astype("f4"), imagej=True, metadata=metadata
    )
    with Desk(Project(tmp_path / "a.tif")) as desk:
        desk.paint_both()
        assert not desk.page.result[90:].any()
        assert desk.page.result[:90].all()
        limits = np.array([channel.limits for channel in desk.page.channels])
        assert limits == pytest.approx(np.tile([910, 1980], (5, 1)), abs=30)


def test_corrected_objects_are_learnt_and_outlast_the_window(tmp_path, segclass):
    (tmp_path / "images").mkdir()
    for name, top in (("a.png", 90), ("b.png", 160)):
        Image.fromarray(coins()[top : top + 70, :130]).save(tmp_path / "images" / name)
    folder = tmp_path / "project"
    with Desk(Project(tmp_path / "images", folder)) as desk:
        desk.open(mode=desk.session.objects)
        assert desk.advice.startswith("Objects here: 2.")
        desk.session.learn()
        desk.settle()
        assert "Correct an object first" in desk.error
        desk.paint(np.s_[35, 45], 0)
        corrected = desk.page.marks[:]
        desk.open("b.png")
        shown = desk.page
        desk.session.learn()
        desk.settle()
        assert desk.status.startswith("Learnt")
        assert desk.page is not shown
    with Desk(Project(folder)) as desk:
        desk.open("a.png")
        np.testing.assert_array_equal(desk.page.marks[:], corrected)
        desk.session.save()
        desk.settle()
    assert load_model(folder / "models/objects-1.model")[-1].mixture_ is not None
    status, _, errors = segclass(
        "train", tmp_path / "images", folder / "objects", "--method", "objects",
        "--set", "n_steps=1", "-o", tmp_path / "my.model",
    )  # fmt: skip
    assert status == 0, errors


def test_a_cut_out_takes_its_box_from_the_frame(desk):
    desk.open(mode=desk.session.modes[2])
    frame = np.zeros(DISC.shape, np.uint8)
    frame[19:78, 31:90] = 3
    frame[20:77, 32:89] = 0
    desk.paint(np.s_[:], frame)
    photo = desk.page.picture.source.rgb()
    expected = cut_out(photo, box=(19, 31, 78, 90))
    assert expected[DISC].mean() > 0.9
    assert_array_equal(desk.page.result[:] == 1, expected)


def test_a_cut_out_obeys_its_strokes(desk, tmp_path):
    desk.open(mode=desk.session.modes[2])
    desk.session.save()
    desk.settle()
    assert "nothing to save" in desk.error
    desk.paint(np.s_[46:50, 45:75], 1)
    desk.paint(np.s_[28:30, 55:65], 2)
    assert np.mean((desk.page.result[:] == 1) == DISC) > 0.9
    desk.session.save()
    desk.settle()
    saved = np.asarray(
        Image.open(tmp_path / "project/results/cutouts-1/a.png.cutout.png")
    )
    assert saved[48, 60, 3] == 255
    assert not saved[28:30, 55:65].any()
