"""Row normalisation and truncated SVD."""

import numpy as np
from scipy.sparse import csr_array


def normalize_rows(vectors: np.ndarray, damping: float = 1e-9) -> np.ndarray:
    """Divide each row by its L2 norm plus `damping`, so that rows with little data stay short."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return (vectors / (norms[:, None] + damping)).astype(np.float32, copy=False)


def truncated_svd(matrix: csr_array, rank: int) -> np.ndarray:
    """The top `rank` right singular vectors, as columns. Those beyond the matrix's rank are 0."""
    from sklearn.utils.extmath import randomized_svd

    components = np.zeros((matrix.shape[1], rank), np.float32)
    if matrix.count_nonzero():
        _, singular_values, right_vectors = randomized_svd(matrix, rank, n_iter=3, random_state=0)
        right_vectors = right_vectors[singular_values > 1e-4]
        components[:, : len(right_vectors)] = right_vectors.T
    return components
