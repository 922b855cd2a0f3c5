import numpy as np
import pytest

from teamenvs.common.statistics import half_width


@pytest.mark.parametrize("count", [2, 5, 30])
def test_an_interval_covers_the_mean_19_times_in_20_however_few_the_values(count):
    samples = np.random.default_rng(0).normal(size=(4000, count))
    assert np.mean([abs(each.mean()) < half_width(each) for each in samples]) == pytest.approx(0.95, abs=0.01)


def test_one_value_says_nothing_of_the_spread():
    assert np.isnan(half_width([3.0]))
