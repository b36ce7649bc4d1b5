"""The manual's walk-throughs do what they say."""

import doctest
import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "doc/walkthroughs.rst"
_, *PARTS = re.split(r"^(.+)\n-+\n", PAGE.read_text("utf-8"), flags=re.MULTILINE)


@pytest.mark.parametrize("text", PARTS[1::2], ids=PARTS[::2])
def test_a_walkthrough(segclass, tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    names, failures = {}, []
    for i, part in enumerate(re.split(r"\$ segclass (.+)", text)):
        if i % 2:
            status, _, errors = segclass(*part.split())
            assert status == 0, errors
        else:
            test = doctest.DocTestParser().get_doctest(part, names, PAGE.name, None, 0)
            doctest.DocTestRunner(verbose=False).run(test, None, failures.append, False)
            assert not failures, "".join(failures)
            names = test.globs
