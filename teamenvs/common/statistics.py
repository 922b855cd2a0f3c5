"""The suite's one confidence interval."""

import numpy as np
from numpy.typing import ArrayLike


def half_width(values: ArrayLike) -> float:
    """Of the 95% interval of the mean of independent `values[E]`, by Student's t. It is NaN for a single value."""
    from scipy.special import stdtrit  # SciPy is slow to import.

    values = np.asarray(values, float)
    count = len(values)
    return float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / count**0.5) if count > 1 else np.nan
