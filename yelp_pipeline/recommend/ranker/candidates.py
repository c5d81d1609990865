"""Each user's best restaurants by the first stage, from the whole of their metro."""

from itertools import pairwise

import numpy as np

from yelp_pipeline.recommend.ranker.features import LINKS, NEARNESS, Diners
from yelp_pipeline.recommend.ranker.kernels import best_columns

# Few enough for a block's scores to stay in the processor's cache.
BLOCK = 48


def find_candidates(diners: Diners, weights: dict[str, np.ndarray], count: int) -> np.ndarray:
    """A row for each user, best first, with -1 where the metro has no more that are new to them.

    `weights` has a column for each feature to be used. Verdicts on chains and friends' likes are
    rare, and wait for the second stage. Users of one metro should stand together.
    """
    found = np.full((len(diners.users), count), -1)
    left, right = _factors(diners, weights)
    sums = {diners.near: NEARNESS, diners.linked: (LINKS,)}
    sources = [source for source, names in sums.items() if weights.keys() & names]
    reviewed = diners.reviewed
    for first, last in pairwise([0, *(np.flatnonzero(np.diff(diners.metros)) + 1), len(found)]):
        # A spare last column takes the place of every restaurant that is not in the catalogue.
        catalogue = np.append(diners.facts.places.contenders(diners.metros[first]), -1)
        columns = np.full(diners.restaurant_count, -1)
        columns[catalogue[:-1]] = np.arange(len(catalogue) - 1)
        layout = diners.lay_out(catalogue[None].clip(0))
        offered = np.hstack([each[catalogue] for each in right]).T
        for start in range(first, last, BLOCK):
            rows = slice(start, min(start + BLOCK, last))
            # Always a whole block, since BLAS rounds differently for other shapes.
            scores = (left[start : start + BLOCK] @ offered)[: rows.stop - start]
            for source in sources:
                for name, values in source(layout, rows).items():
                    if name in weights:
                        scores += np.multiply(values, weights[name][rows], out=values)
            seen = slice(reviewed.starts[start], reviewed.starts[rows.stop])
            scores[reviewed.row[seen] - start, columns[reviewed.business[seen]]] = -np.inf
            scores[:, -1] = -np.inf
            found[rows] = catalogue[best_columns(scores, count)]
    return found


def _factors(diners: Diners, weights: dict[str, np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Traits and matches are all products, so one multiplication of matrices scores them."""
    places = diners.facts.places
    traits = zip(places.trait_names, places.traits, strict=True)
    pairs = {name: (np.float32(1), trait[:, None]) for name, trait in traits} | diners.matches
    used = [name for name in pairs if name in weights]
    left = np.hstack([weights[name] * pairs[name][0] for name in used])
    return np.pad(left, [(0, BLOCK), (0, 0)]), [pairs[name][1] for name in used]
