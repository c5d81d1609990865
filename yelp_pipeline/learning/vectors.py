"""Row normalisation, truncated SVD and latent semantic analysis (LSA)."""

from collections.abc import Callable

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
    if rank and matrix.count_nonzero():
        _, singular_values, right_vectors = randomized_svd(matrix, rank, n_iter=3, random_state=0)
        right_vectors = right_vectors[singular_values > 1e-4]
        components[:, : len(right_vectors)] = right_vectors.T
    return components


def normalize_sparse_rows(rows: csr_array) -> csr_array:
    """Scale each row to unit L2 norm, in place."""
    squares = csr_array((rows.data**2, rows.indices, rows.indptr), rows.shape)
    norms = np.sqrt(squares @ np.ones(rows.shape[1], np.float32)) + 1e-9
    rows.data /= norms.repeat(np.diff(rows.indptr))
    return rows


def lsa_projection(tf: csr_array, rank: int, pool: Callable[[csr_array], csr_array]) -> np.ndarray:
    """Fit TF-IDF and a truncated SVD, and return the matrix that embeds rows such as `tf`'s.

    `pool` turns the normalised TF-IDF rows into the rows that the SVD is fitted on.
    """
    document_frequencies = np.bincount(tf.indices, minlength=tf.shape[1])
    idf = np.log((tf.shape[0] + 1) / (document_frequencies + 1)).astype(np.float32)
    tf_idf = csr_array((tf.data * idf[tf.indices], tf.indices, tf.indptr), tf.shape)
    return truncated_svd(pool(normalize_sparse_rows(tf_idf)), rank) * idf[:, None]
