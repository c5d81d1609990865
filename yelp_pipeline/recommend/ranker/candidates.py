"""Each user's best restaurants by the first stage, from the whole of their metro."""

from itertools import pairwise

import numpy as np

from yelp_pipeline.recommend.ranker.features import Diners
from yelp_pipeline.recommend.ranker.kernels import best_columns

# Few enough for a block's scores to stay in the processor's cache.
BLOCK = 48


def find_candidates(diners: Diners, weights: dict[str, np.ndarray], count: int) -> np.ndarray:
    """A row for each user, best first, with -1 where the metro has no more that are new to them.

    `weights` has a column for each feature to be used. Users of one metro should stand together.
    """
    found = np.full((len(diners.users), count), -1)
    cuts = [0, *(np.flatnonzero(np.diff(diners.metros)) + 1), len(found)]
    left = _user_factors(diners, weights)
    reviewed = diners.reviewed
    for first, last in pairwise(cuts):
        catalogue = diners.facts.places.catalogue(diners.metros[first])
        right = _restaurant_factors(diners, catalogue)
        # Everything outside the catalogue goes to one spare column.
        columns = np.full(diners.restaurant_count, len(catalogue))
        columns[catalogue] = np.arange(len(catalogue))
        shared, numbers = diners.lay_out(np.append(catalogue, 0)[None]), np.append(catalogue, -1)
        for start in range(first, last, BLOCK):
            rows = slice(start, min(start + BLOCK, last))
            # Always a whole block, since BLAS rounds differently for other shapes.
            scores = (left[start : start + BLOCK] @ right)[: rows.stop - start]
            for name, values in diners.signals(shared, rows).items():
                scores += np.multiply(values, weights[name][rows], out=values)
            seen = slice(reviewed.starts[start], reviewed.starts[rows.stop])
            scores[reviewed.row[seen] - start, columns[reviewed.business[seen]]] = -np.inf
            scores[:, -1] = -np.inf
            found[rows] = numbers[best_columns(scores, count)]
    return found


def _user_factors(diners: Diners, weights: dict[str, np.ndarray]) -> np.ndarray:
    """Traits and matches are all products, so one multiplication of matrices scores them."""
    factors = [weights[name] for name in diners.facts.places.trait_names]
    factors += [weights[name] * vectors for name, (vectors, _) in diners.matches.items()]
    return np.pad(np.hstack(factors), [(0, BLOCK), (0, 0)])


def _restaurant_factors(diners: Diners, catalogue: np.ndarray) -> np.ndarray:
    columns = np.append(catalogue, 0)
    factors = [offered[columns].T for _, offered in diners.matches.values()]
    return np.vstack([diners.facts.places.traits[:, columns], *factors])
