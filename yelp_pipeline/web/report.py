"""One self-contained HTML file about a release, made of the page's own pieces."""

from pathlib import Path

from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.web.cached_release import CachedRelease, Row
from yelp_pipeline.web.metro_map import draw_map
from yelp_pipeline.web.overview import summarise
from yelp_pipeline.web.rendering import render
from yelp_pipeline.web.restaurants import describe_restaurant
from yelp_pipeline.web.texts import TOP_WORDS
from yelp_pipeline.web.users import describe_user


def write_report(release: Release, settings: Settings, path: Path) -> None:
    """The overview, a sample user and their first restaurant. An audited draft will do."""
    # A block is urgent, and must work even if this code can no longer load the release's models.
    shown = {} if release.manifest.variant_of else samples(release.folder, settings)
    page = render("report", served=False, answer=summarise(release, settings), **shown)
    path.write_text(page, encoding="utf-8")


def samples(folder: Path, settings: Settings) -> Row:
    release = CachedRelease(folder, settings)
    with release.connection:
        shown: Row = {"top_words": release.sentiment.top_words(TOP_WORDS)}
        users = (describe_user(release, each["user_id"]) for each in release.sample_users)
        if user := next((each for each in users if each.recommendations), None):
            restaurant = describe_restaurant(release, user.recommendations[0].business_id, True)
            shown |= {"user": user, "map": draw_map(release, user), "restaurant": restaurant}
        return shown
