"""What is known of a business before anyone rates it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from yelp_pipeline.core import sql
from yelp_pipeline.snapshot.tables import Snapshot

# How far each kind of trait is expected to move a business's stars, beside the others.
SCALES = {"category": 1.0, "chain": 2.3, "name word": 0.7}


@dataclass
class Traits:
    matrix: sparse.csr_array
    """A row for each business, and a column for each category, name and word of a name."""
    chain: np.ndarray
    """Equal for businesses of the same name."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        found = snapshot.connect().sql(sql.script(__file__, "traits")).df()
        scales = found["kind"].map(SCALES).to_numpy(np.float64)
        matrix = sparse.csr_array((scales, (found["business"], found["trait"])))
        return cls(matrix, found.loc[found["kind"] == "chain", "trait"].to_numpy(np.int32))
