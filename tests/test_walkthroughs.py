"""The manual's walk-throughs do what they say."""

import doctest
import re
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[1] / "doc"


def sections_of(page):
    text = (MANUAL / page).read_text("utf-8")
    _, *parts = re.split(r"^(.+)\n-+\n", text, flags=re.MULTILINE)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [pytest.param(part, id=title) for title, part in pairs if ">>>" in part]


@pytest.mark.parametrize(
    "text", sections_of("walkthroughs.rst") + sections_of("stacks.rst")
)
def test_a_walkthrough(segclass, tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    names, failures = {}, []
    for i, part in enumerate(re.split(r"\$ segclass (.+)", text)):
        if i % 2:
            status, _, errors = segclass(*part.split())
            assert status == 0, errors
        else:
            test = doctest.DocTestParser().get_doctest(part, names, "the page", None, 0)
            doctest.DocTestRunner(verbose=False).run(test, None, failures.append, False)
            assert not failures, "".join(failures)
            names = test.globs
