"""Arrays as Numba's kernels take them."""

import numpy as np
from numpy.typing import ArrayLike


def frozen(array: ArrayLike, kind: type | None = None) -> np.ndarray:
    """A read-only view, so that Numba compiles one kernel for mapped and for ordinary arrays."""
    view = np.ascontiguousarray(array, kind).view(np.ndarray)
    view.flags.writeable = False
    return view
