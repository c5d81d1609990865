"""The routes of the JSON API. The HTML pages render the results of the same functions."""

from dataclasses import replace
from datetime import datetime

from fastapi import APIRouter

from yelp_pipeline.monitoring.status import status
from yelp_pipeline.registry.records import Record
from yelp_pipeline.release.reader import Release
from yelp_pipeline.web import restaurants, texts, users
from yelp_pipeline.web.access import SeesUsers
from yelp_pipeline.web.cached_release import AppSettings
from yelp_pipeline.web.overview import Summary, summarise
from yelp_pipeline.web.schemas import ErrorResponse

PROBLEM_WITHHELD = "Something needs attention. The details need a role above Viewer."

ERRORS = {
    403: "It shows users' data, and the role is too low",
    404: "It is not in the release, or nothing is published",
    422: "A parameter is missing or too long",
}

router = APIRouter(
    prefix="/api",
    responses={code: {"model": ErrorResponse, "description": why} for code, why in ERRORS.items()},
)


class Overview(Record):
    healthy: bool
    problems: list[str]
    """What `yelp-pipeline status` would complain of."""
    held_since: datetime | None
    """When a rollback began to hold the live release."""
    releases: list[str]
    """Every release that is kept, oldest first."""
    live: Summary | None


def overview(settings: AppSettings, sees_users: SeesUsers) -> Overview:
    """The pipeline's health, and the live release's checks, models, drift and trends."""
    live = Release.find_live(settings.paths)
    found = Overview.model_validate(status(settings) | {"live": live and summarise(live, settings)})
    return found if sees_users else redact(found)


def redact(found: Overview) -> Overview:
    """Remove the sample rows of failed checks, and failure messages, which may quote them."""
    found.problems = [PROBLEM_WITHHELD] if found.problems else []
    if found.live:
        for checks in found.live.audit, *(batch.checks for batch in found.live.batches):
            checks[:] = [replace(check, samples=[]) for check in checks]
    return found


router.add_api_route("/overview", overview)
router.add_api_route("/users", users.find_users)
router.add_api_route("/user", users.describe_user)
router.add_api_route("/restaurants", restaurants.find_restaurants)
router.add_api_route("/restaurant", restaurants.describe_restaurant)
router.add_api_route("/sentiment", texts.predict_sentiment)
router.add_api_route("/similar-reviews", texts.find_similar_reviews)
