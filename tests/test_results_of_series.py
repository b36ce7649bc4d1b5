"""How files are joined, how a series is planned, and how its frames are gathered."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_segclass.io import Reading, Source
from sklearn_segclass.objects._census import Counting
from sklearn_segclass.results import _planning
from sklearn_segclass.results._jobs import Job, Outcome
from sklearn_segclass.results._joining import join_files
from sklearn_segclass.results._legends import NUMBERS
from sklearn_segclass.results._mask_types import mask_type
from sklearn_segclass.results._running import run_job
from tests.stacks import save_imagej


@dataclass(frozen=True)
class Copying(Job):
    """Take each frame's own values for its regions, or for its objects."""

    as_objects: bool = False

    def __call__(self, source, parts, progress=id):
        with source.open() as image:
            numbers = image.stored((slice(0, 20), slice(0, 20)))[..., 0]
        if self.as_objects:
            return Outcome.of_objects(numbers.astype(np.int32), int(numbers.max()))
        return Outcome(numbers.astype(mask_type(numbers.max())), NUMBERS, {}, None)


def series_of(*counts):
    frames = [np.arange(400, dtype=np.uint16).reshape(20, 20) % n + 1 for n in counts]
    return np.stack(frames), Source.of(np.stack(frames), reading=Reading(axes="TYX"))


def test_a_later_frame_may_have_more_regions_than_a_byte_holds():
    frames, source = series_of(3, 300, 5)
    mask = run_job(Copying(None), source, ["mask"], None, id).mask
    assert mask.dtype == np.uint16
    assert_array_equal(mask, frames)


def test_the_fullest_frame_decides_how_many_objects_there_can_be():
    frames, source = series_of(3, 300, 5)
    found = run_job(Copying(None, True), source, ["mask"], Counting(min_size=1), id)
    assert found.shares == {"frame": [0, 1, 2], "object count": [3, 300, 5]}
    assert len(found.objects.values) == 300
    assert_array_equal(found.objects.numbers, frames)


@pytest.mark.parametrize(("n_frames", "is_large"), [(2, False), (3, True)])
def test_all_frames_count_for_the_size(monkeypatch, tmp_path, n_frames, is_large):
    monkeypatch.setattr(_planning, "_PIXELS_FOR_TILES", 1000)
    path = save_imagej(tmp_path / "a.tif", series_of(*[3] * n_frames)[0], "TYX")
    plan = _planning.plan_for(Copying(None), Source.of(path), ())
    assert (plan.is_large, plan.can_be_sent) == (is_large, not is_large)


@pytest.mark.parametrize(
    ("marks", "is_joined"),
    [
        ([8, 9, 10, 11], True),
        ([8, 9, 11, 12], False),
        ([20240105, 20240117, 20240302, 20240621], True),  # dates have no usual step
    ],
)
def test_only_a_gap_in_even_steps_is_a_missing_file(marks, is_joined):
    paths = [Path(f"a_t{mark}.tif").absolute() for mark in marks]
    names, errors = {path: Path(path.name) for path in sorted(paths)}, []
    images = join_files(names, [("T", "_t")], errors.append).values()
    found = [[Path(path) for path in image.files.paths] for image in images]
    assert (found, len(errors)) == (([paths], 0) if is_joined else ([], 1))
