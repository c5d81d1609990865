"""Evening out two classes. imbalanced-learn would hold scikit-learn back to an older release."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

SMOTE_NEIGHBOURS = 5


def oversample(rows: np.ndarray, labels: np.ndarray, smote: bool) -> tuple[np.ndarray, np.ndarray]:
    """Add copies of the rarer class's rows until the classes are equal.

    SMOTE moves each copy a random part of the way to one of its nearest neighbours in the class.
    """
    random, rare = np.random.default_rng(0), labels.mean() < 0.5
    few = rows[labels == rare]
    drawn = random.integers(len(few), size=len(rows) - 2 * len(few))
    added = few[drawn]
    if smote:
        nearest = NearestNeighbors(n_neighbors=SMOTE_NEIGHBOURS).fit(few).kneighbors()[1]
        towards = few[nearest[drawn, random.integers(SMOTE_NEIGHBOURS, size=len(drawn))]]
        added = added + random.random((len(drawn), 1), np.float32) * (towards - added)
    return np.vstack([rows, added]), np.append(labels, np.full(len(added), rare))
