"""How earlier releases did on the reviews that have come since."""

from typing import Any

from yelp_pipeline.core import sql
from yelp_pipeline.core.home import Home
from yelp_pipeline.release.reader import Release
from yelp_pipeline.snapshot.tables import Snapshot


def later_scores(home: Home, snapshot: Snapshot) -> list[dict[str, Any]]:
    return []
