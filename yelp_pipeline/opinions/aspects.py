"""Each restaurant's aspect scores, as damped means (Bayesian averages) of its reviews' verdicts.

score = (sum of weight * verdict + DAMPING * metro mean) / (sum of weight + DAMPING)
"""

import numpy as np
import pandas as pd

from yelp_pipeline.learning.weighting import damped_mean
from yelp_pipeline.opinions.verdicts import verdicts
from yelp_pipeline.sentiment.lexicon.roles import ASPECTS

DAMPING = 6
MIN_MENTIONS = 3
# People speak up when something is wrong, so silence on an aspect counts as mild approval.
SILENT_VERDICT, SILENT_WEIGHT = 0.7, 0.5
NEUTRAL = 0.5
# Silence lifts every score, so one under `GOOD` is negative too if it is well below the metro's.
GOOD, METRO_MARGIN = 0.6, 0.05


def sum_aspects(mentions: pd.DataFrame, reviews: pd.DataFrame) -> pd.DataFrame:
    """The formula's sums for every restaurant and aspect. `mentions` then counts reviews."""
    cells = mentions["row"].to_numpy() * len(ASPECTS) + mentions["aspect"].to_numpy()
    verdict = verdicts(cells, mentions["sentiment"].to_numpy(), len(reviews) * len(ASPECTS))
    is_silent = np.isnan(verdict)
    weight = np.repeat(reviews["weight"].to_numpy(), len(ASPECTS))
    weight[is_silent] *= SILENT_WEIGHT
    verdict[is_silent] = SILENT_VERDICT
    terms = {
        "business": np.repeat(reviews["business"].to_numpy(), len(ASPECTS)),
        "aspect": np.tile(np.arange(len(ASPECTS)), len(reviews)),
        "mentions": ~is_silent,
        "weight": weight,
        "total": weight * verdict,
    }
    return pd.DataFrame(terms).groupby(["business", "aspect"], as_index=False).sum()


def score_aspects(sums: pd.DataFrame, metros: np.ndarray) -> pd.DataFrame:
    """The scores that rest on enough mentions. `metros` has each restaurant's metro."""
    metro = sums.groupby([metros[sums["business"]], "aspect"])[["total", "weight"]].transform("sum")
    prior = metro["total"] / metro["weight"]
    score = damped_mean(sums["total"], sums["weight"], DAMPING, prior)
    is_positive = score >= np.clip(prior - METRO_MARGIN, NEUTRAL, GOOD)
    return sums.assign(score=score, is_positive=is_positive)[sums["mentions"] >= MIN_MENTIONS]
