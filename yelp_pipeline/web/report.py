"""One self-contained HTML file about a release, made of the page's own pieces."""

from pathlib import Path

from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.web.metro_map import map_of
from yelp_pipeline.web.opened import OpenRelease, Row
from yelp_pipeline.web.overview import summarise
from yelp_pipeline.web.rendering import render
from yelp_pipeline.web.restaurants import describe_restaurant
from yelp_pipeline.web.texts import TELLING_WORDS
from yelp_pipeline.web.users import describe_user


def write_report(release: Release, settings: Settings, path: Path) -> None:
    """The overview, a sample user and their first restaurant."""
    # A block is urgent, and must work even if this code can no longer load the release's models.
    shown = {} if release.manifest.variant_of else samples(OpenRelease(release, settings))
    page = render("report", served=False, answer=summarise(release, settings), **shown)
    path.write_text(page, encoding="utf-8")


def samples(opened: OpenRelease) -> Row:
    with opened.connection:
        shown: Row = {"telling": opened.sentiment.top_words(TELLING_WORDS)}
        users = (describe_user(opened, each["user_id"]) for each in opened.sample_users)
        if user := next((each for each in users if each.recommendations), None):
            restaurant = describe_restaurant(opened, user.recommendations[0].business_id)
            shown |= {"user": user, "map": map_of(opened, user), "restaurant": restaurant}
        return shown
