"""Maps that are compared by their runs, against counting their pixels."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sklearn_segclass.grid.runs import Runs


@given(st.data(), array_shapes(min_dims=2, max_dims=3), st.sampled_from(["u1", "U1"]))
def test_overlaps_are_those_of_the_pixels_in_their_order(data, shape, dtype):
    maps = arrays(np.int64, shape, elements=st.integers(0, 2))
    first, second = data.draw(maps).astype(dtype), data.draw(maps) * 2**40
    first_gaps, second_gaps = (data.draw(maps) == 2 for _ in range(2))
    table = Runs.of(first, first_gaps).overlaps(Runs.of(second, second_gaps))
    in_both = ~first_gaps & ~second_gaps
    expected = Counter(zip(first[in_both], second[in_both], strict=True))
    assert list(zip(table.first, table.second, strict=True)) == list(expected)
    assert table.counts.tolist() == list(expected.values())
