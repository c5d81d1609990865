"""Rows as directions."""

import numpy as np
from scipy.sparse import csr_array


def unit(vectors: np.ndarray, doubt: float = 1e-9) -> np.ndarray:
    """Rows of length 1, or shorter where their length was not well above `doubt`."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return (vectors / (lengths[:, None] + doubt)).astype(np.float32, copy=False)


def main_axes(matrix: csr_array, count: int) -> np.ndarray:
    """Columns by `count` right singular vectors, which are zero beyond the matrix's rank."""
    from sklearn.utils.extmath import randomized_svd

    axes = np.zeros((matrix.shape[1], count), np.float32)
    if matrix.count_nonzero():
        _, strengths, found = randomized_svd(matrix, count, n_iter=3, random_state=0)
        found = found[strengths > 1e-4]
        axes[:, : len(found)] = found.T
    return axes
