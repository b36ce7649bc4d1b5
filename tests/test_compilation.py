"""Kernels without a compiler, and with a cache that is stale, damaged or full."""

import os
import pickle
import subprocess

import numba
import numpy as np
import pytest
from numba.extending import is_jitted
from numpy.testing import assert_allclose
from skimage import data
from sklearn.base import clone

import sklearn_segclass as sc
from sklearn_segclass.cli import _warming
from tests.bounds_checked import all_kernels
from tests.helpers import run_python

HEADER = "from sklearn_segclass._core.jit import inline_kernel, kernel\n"


@pytest.fixture
def call(tmp_path):
    """Run a kernel that calls one in another file; count its loads from the cache."""
    (package := tmp_path / "own").mkdir()
    (package / "inner.py").write_text(f"{HEADER}@inline_kernel\ndef f(): return 1")
    (package / "outer.py").write_text(
        f"{HEADER}from own.inner import f\n@kernel\ndef g(): return f()"
    )

    def call(before=""):
        code = f"import sys; sys.path.append({str(tmp_path)!r}); import own.outer as o"
        report = "print(o.g(), sum(o.g.stats.cache_hits.values()))"
        cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        output = run_python(f"{code}\n{before}\n{report}", env=cache)
        return tuple(map(int, output.split()))

    return call


def test_a_change_in_a_called_kernel_reaches_its_callers(call, tmp_path):
    assert call() == (1, 0)
    inner = tmp_path / "own/inner.py"
    inner.write_text(inner.read_text().replace("return 1", "return 22"))
    assert [call(), call()] == [(22, 0), (22, 1)]


def test_a_cached_kernel_runs_without_the_compiler_being_set_up(call):
    assert call() == (1, 0)
    assert call("o.g(); assert 'numba.typed.typeddict' not in sys.modules") == (1, 1)


def test_the_cache_lies_outside_the_package(call, tmp_path):
    home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    code = (
        f"import sys; sys.path.append({str(tmp_path)!r}); import own.outer as o; o.g()"
    )
    run_python(code, env=os.environ | home | {"NUMBA_CACHE_DIR": ""})
    (entry,) = tmp_path.rglob("*.nbc")
    assert entry.is_relative_to(tmp_path / "home")


def test_kernels_call_only_inline_ones():
    for caller in all_kernels():
        known = caller.py_func.__globals__
        called = [known.get(name) for name in caller.py_func.__code__.co_names]
        assert not any(map(is_jitted, called)), caller


def cut_off(content):
    return content[: len(content) // 2]


def partly_zeroed(content):
    return cut_off(content) + bytes(64) + content[len(content) // 2 + 64 :]


@pytest.mark.parametrize(
    ("suffix", "damage"), [("nbi", cut_off), ("nbc", cut_off), ("nbc", partly_zeroed)]
)
def test_a_damaged_cache_costs_one_compilation(call, tmp_path, suffix, damage):
    call()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [call(), call()] == [(1, 0), (1, 1)]


def test_code_for_other_types_is_not_taken(call, tmp_path):
    (tmp_path / "own/twice.py").write_text(f"{HEADER}@kernel\ndef h(x): return 2 * x")
    both = "from own.twice import h; assert (h(1), h(1.25)) == (2, 2.5)"
    call(both)
    first, second = tmp_path.rglob("twice*.nbc")
    first.write_bytes(second.read_bytes())
    assert call(both) == (1, 1)


def test_a_second_process_compiles_only_on_a_first_run(monkeypatch):
    started = []
    monkeypatch.setattr(_warming, "cpu_count", lambda: 2)
    popen = subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(p := popen(*a, **k)) or p
    )
    fresh = numba.njit(lambda: 1)
    for _ in range(2):
        with _warming.warming():
            fresh()
            (helper,) = started
            assert helper.wait() == 0


def test_a_full_disk_costs_one_compilation(call):
    pytest.importorskip("resource")
    limit = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (1000, 1000))"
    assert [call(limit), call(), call()] == [(1, 0), (1, 0), (1, 1)]


def answers(models):
    """Apply or fit each estimator, on inputs small enough for plain Python."""
    photo, rng = data.coffee()[100:340:10, 150:420:10], np.random.default_rng(0)
    rows = rng.normal(size=(60, 3)) + 8 * rng.integers(3, size=(60, 1))
    found = {name: model.predict([photo])[0] for name, model in models.items()}
    found["segment"], found["scene"] = sc.segment(photo, 4), sc.label_scene(photo)
    found["objects"] = sc.separate_objects(photo[..., 1] > 100)
    for model in (
        sc.L1KMeans(3, random_state=0),
        sc.L1KMeans(3, circular_features=[0], random_state=0),
        sc.NeuralGas(3, random_state=0),
        sc.AdaptiveWard(3),
        sc.OneVsAllSegmentClassifier(solver="exact", random_state=0),
        sc.NeuralSegmentClassifier((4,), random_state=0),
    ):
        found[repr(model)] = clone(model).fit(rows, rows[:, 0] > 4).predict(rows)
    return found


def test_the_kernels_run_as_plain_python(landscapes, tmp_path):
    shrinking = sc.make_region_segmenter().set_params(rescale__max_pixels=300)
    pixels = sc.make_pixel_labeler().set_params(label__max_samples=2000)
    models = {
        "color": sc.make_color_segmenter(),
        "enlarged": shrinking.set_params(merge__n_regions=3),
        "blocks": sc.make_block_labeler().fit(*landscapes),
        "pixels": pixels.fit(*landscapes),
    }
    (path := tmp_path / "answers").write_bytes(pickle.dumps(models))
    code = f"""if True:
        import pathlib, pickle, warnings, {__name__} as tests
        path = pathlib.Path({str(path)!r})
        warnings.simplefilter("error", RuntimeWarning)
        path.write_bytes(pickle.dumps(tests.answers(pickle.loads(path.read_bytes()))))
    """
    run_python(code, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    plain = pickle.loads(path.read_bytes())
    for name, compiled in answers(models).items():
        assert_allclose(np.mean(plain[name] == compiled), 1, atol=0.02, err_msg=name)
