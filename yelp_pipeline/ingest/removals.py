"""Deletions and dismissals, of which a copy is kept that can be read without the warehouse.

The copy has the columns `review_id`, `business_id` and `user_id`. A row with only a review or only
a business is a deletion, and one with a business and a user is a dismissal.
"""

from yelp_pipeline.core import sql
from yelp_pipeline.core.home import Home

NONE = "(SELECT '' AS review_id, '' AS business_id, '' AS user_id WHERE false)"


def stored_removals(home: Home) -> str:
    """The copy, to follow `FROM`. `warehouse.state` brings it up to date."""
    return sql.parquet(home.removals) if home.removals.exists() else NONE
