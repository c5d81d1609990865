"""Which part of the warehouse a run looks at."""

from datetime import date

from pydantic import PositiveInt

from yelp_pipeline.settings.section import Section


class Scope(Section):
    category: str = "Restaurants"
    """The businesses to recommend. Letter case is ignored, here and in states and cities."""
    states: tuple[str, ...] = ()
    """Only businesses in these states; empty for all."""
    cities: tuple[str, ...] = ()
    """Only businesses in these cities; empty for all."""
    since: date | None = None
    """Only reviews from this day on."""
    until: date | None = None
    """Only reviews before this day."""
    min_user_reviews: PositiveInt = 1
    """Leave out users with fewer reviews in scope."""
    min_restaurant_reviews: PositiveInt = 1
    """Leave out restaurants with fewer reviews in scope."""
    open_only: bool = False
    """Also learn from open restaurants only. Closed ones are never recommended either way."""
