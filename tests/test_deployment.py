"""Threads, forks, read-only installs, and kernels under bounds checks."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

import sklearn_segclass as sc
from tests.helpers import run_python


def test_eight_threads_at_once(photos):
    calls = [(f, photo) for f in (sc.segment, sc.label_scene) for photo in photos] * 6
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda call: call[0](call[1]), calls))
    for (function, photo), result in zip(calls, results, strict=True):
        assert_array_equal(result, function(photo))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_after_a_first_call():
    code = """if True:
        import multiprocessing, skimage.data, sklearn_segclass as sc
        first = sc.label_scene(image := skimage.data.chelsea())
        with multiprocessing.get_context("fork").Pool(2) as pool:
            results = pool.map(sc.label_scene, [image] * 2)
        print([bool((result == first).all()) for result in results])
    """
    threaded = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert run_python(code, env=threaded).strip() == "[True, True]"


def test_a_search_in_two_processes(landscapes):
    search = GridSearchCV(sc.make_scene_labeler(), {"merge__n_regions": [2, 20]}, cv=3)
    scores = [
        search.set_params(n_jobs=n).fit(*landscapes).cv_results_["mean_test_score"]
        for n in (1, 2)
    ]
    assert_array_equal(*scores)


def test_no_folder_is_writable(tmp_path):
    """Files stand where the cache folders would be made, which stops even root."""
    package = tmp_path / "sklearn_segclass"
    shutil.copytree(
        Path(sc.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    for init in package.rglob("__init__.py"):
        init.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {"PYTHONPATH": str(tmp_path), "HOME": str(tmp_path / "home")}
    code = "import sklearn_segclass as s; print(s.__file__, s.segment([[0, 0]]))"
    before = sorted(tmp_path.rglob("*"))
    assert (
        run_python(code, env=environment, cwd=tmp_path).strip()
        == f"{package / '__init__.py'} [[1 1]]"
    )
    assert sorted(tmp_path.rglob("*")) == before


def test_every_kernel_stays_in_bounds(tmp_path):
    checks = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    code = "from tests.bounds_checked import main; main()"
    run_python(code, env=os.environ | checks, cwd=Path(__file__).parents[1])
