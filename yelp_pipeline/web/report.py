"""One self-contained HTML file about a release, made of the page's own pieces."""

from pathlib import Path

from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.web.metro_map import map_of
from yelp_pipeline.web.opened import OpenRelease
from yelp_pipeline.web.overview import summarise
from yelp_pipeline.web.rendering import render
from yelp_pipeline.web.restaurants import describe_restaurant
from yelp_pipeline.web.texts import TELLING_WORDS
from yelp_pipeline.web.users import describe_user


def write_report(release: Release, settings: Settings, path: Path) -> None:
    """The overview, a sample user and their first restaurant. An audited draft will do."""
    opened = OpenRelease(release, settings)
    with opened.connection:
        samples = (describe_user(opened, each["user_id"]) for each in opened.sample_users)
        user = next((each for each in samples if each.recommendations), None)
        page = render(
            "report",
            served=False,
            answer=summarise(release, settings),
            user=user,
            map=user and map_of(opened, user),
            restaurant=user and describe_restaurant(opened, user.recommendations[0].business_id),
            telling=opened.sentiment.top_words(TELLING_WORDS),
        )
    path.write_text(page, encoding="utf-8")
