import numpy as np
import pytest
from numba.core import config

from teamenvs.common import simd
from teamenvs.common.jit import bound, kernel


def blend(hint, one, other, blended):
    simd.prefetch(blended)
    found = 0.0
    for at in range(0, simd.length(hint, one), simd.width(hint)):
        own = simd.load(hint, one, at)
        lanes = (0.3 * own + simd.load(hint, other, at) * (1 - own)) / 7
        simd.store(blended, at, lanes)
        found += simd.total(lanes)
    return found


compiled = kernel(blend)


@pytest.mark.parametrize("size", [1, 3, 8, 9])
def test_lanes_compute_as_numpy_does_to_the_bit(size):
    rng = np.random.default_rng(size)
    one, other = rng.random(size, np.float32), rng.random((size, 2))[:, 1]  # Narrow, and strided.
    expected = (0.3 * one.astype(float) + other * (1 - one.astype(float))) / 7
    for function in compiled, blend:
        blended = np.full(size + 1, -1.0)
        assert function(simd.unrolled(size), one, other, blended) == expected.cumsum()[-1]
        assert blended.tolist() == [*expected, -1]


def larger(hint, table, rows, found):
    chosen = simd.as_tuple(hint, rows)
    simd.store(found, 0, simd.maximum(simd.gather(table, chosen, (0, 1)), simd.gather(table, chosen, (2, 0))))


def test_a_bound_gather_reads_the_rows_as_they_are_now():
    table, rows, found = np.random.default_rng(0).random((2, 3, 50), np.float32).T, np.zeros(4, int), simd.aligned(4)
    assert found.ctypes.data % 64 == 0
    arguments = simd.unrolled(4), table, rows, found
    for call, chosen in (bound(kernel(larger), *arguments), [7, 49, 7, 0]), (lambda: larger(*arguments), [1, 2, 3, 4]):
        rows[:] = chosen
        call()
        assert found.tolist() == np.maximum(table[chosen, 0, 1], table[chosen, 2, 0]).tolist()


@kernel
def checked(rows, columns, array):
    simd.check_shapes((rows, columns), (array,))
    return array.size


@pytest.mark.skipif(config.DISABLE_JIT, reason="only compiled code relies on a hint")
def test_a_wrong_hint_is_refused():
    assert checked(simd.unrolled(20), simd.unrolled(3), np.zeros((5, 20, 3))) == 300
    with pytest.raises(ValueError, match="hint"):
        checked(simd.unrolled(20), simd.unrolled(3), np.zeros((5, 20, 4)))
