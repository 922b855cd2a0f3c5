import numpy as np
import pytest
from numba.core import config

from teamenvs._core import simd
from teamenvs._core.jit import kernel


def blend(hint, one, other, blended):
    simd.prefetch(blended)
    tops, found = simd.load(hint, one, 0), 0.0
    for at in range(0, simd.length(hint, one), simd.width(hint)):
        lanes = (0.3 * simd.load(hint, one, at) + simd.load(hint, other, at) * simd.load(hint, one, at)) / 7
        simd.store(blended, at, lanes)
        tops, found = simd.maximum(tops, simd.load(hint, one, at)), found + simd.total(lanes)
    return found, simd.largest(tops)


compiled = kernel(blend)


@pytest.mark.parametrize("size", [1, 3, 8, 9])
def test_lanes_compute_as_numpy_does_to_the_bit(size):
    rng = np.random.default_rng(size)
    one, other = rng.random(size, np.float32), rng.random((size, 2))[:, 1]  # Narrow, and strided.
    expected = (0.3 * one.astype(float) + other * one) / 7
    for function in compiled, blend:
        blended = np.full(size + 1, -1.0)
        assert function(simd.unrolled(size), one, other, blended) == (expected.cumsum()[-1], one.max())
        assert blended.tolist() == [*expected, -1]


@kernel
def checked(rows, columns, array):
    simd.check_shapes((rows, columns), (array,))
    return array.size


@pytest.mark.skipif(config.DISABLE_JIT, reason="only compiled code relies on a hint")
def test_a_wrong_hint_is_refused():
    assert checked(simd.unrolled(20), simd.unrolled(3), np.zeros((5, 20, 3))) == 300
    with pytest.raises(ValueError, match="hint"):
        checked(simd.unrolled(20), simd.unrolled(3), np.zeros((5, 20, 4)))
