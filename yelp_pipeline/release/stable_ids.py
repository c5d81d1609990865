"""Keeping the numbers of metros and clusters from one release to the next."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment


def carry_ids(groups: pd.Series, earlier: pd.Series) -> dict[int, int]:
    """An id for each group. Both series give a group for each restaurant id in their index.

    Groups take the earlier ids that let most restaurants keep theirs, and the rest take new ones.
    Negative groups mean "none", and stay as they are.
    """
    groups, earlier = groups[groups >= 0], earlier[earlier >= 0]
    both = groups.index.intersection(earlier.index)
    overlap = pd.crosstab(groups[both].to_numpy(), earlier[both].to_numpy())
    pairs = zip(*linear_sum_assignment(overlap.to_numpy(float), maximize=True), strict=True)
    ids = {
        int(overlap.index[row]): int(overlap.columns[column])
        for row, column in pairs
        if overlap.iat[row, column]
    }
    unmatched = [int(group) for group in np.unique(groups) if group not in ids]
    first_free = int(earlier.max()) + 1 if len(earlier) else 0
    return ids | {group: first_free + offset for offset, group in enumerate(unmatched)}
