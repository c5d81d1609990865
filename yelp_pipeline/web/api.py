"""The JSON API. Each page takes these same functions as its dependencies, and only draws them."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from yelp_pipeline.monitoring.status import status
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.web import restaurants, texts, users
from yelp_pipeline.web.access import SeesUsers, open_to_viewers
from yelp_pipeline.web.answers import Problem, Shape
from yelp_pipeline.web.opened import OpenRelease, open_live
from yelp_pipeline.web.overview import Summary, summarise

# Yelp's own limit on a review.
LONGEST_TEXT = 5000
PROBLEM_WITHHELD = "Something needs attention. The details need a role above Viewer."

router = APIRouter(
    prefix="/api",
    responses={
        403: {"model": Problem, "description": "It shows users' data, and the role is too low"},
        404: {"model": Problem, "description": "It is not in the release, or nothing is published"},
        422: {"model": Problem, "description": "A parameter is missing or too long"},
    },
)


def settings_of(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


Configured = Annotated[Settings, Depends(settings_of)]


def live_release(settings: Configured) -> OpenRelease:
    return open_live(settings)


# FastAPI resolves it once a request, so no page mixes two releases.
Live = Annotated[OpenRelease, Depends(live_release)]
Text = Annotated[str, Query(max_length=LONGEST_TEXT, description="The text of a review.")]


class Overview(Shape):
    healthy: bool
    problems: list[str]
    """What `yelp-pipeline status` would complain of."""
    held_since: datetime | None
    """When a rollback began to hold the live release."""
    releases: list[str]
    """Every release that is kept, oldest first."""
    live: Summary | None


@router.get("/overview")
@open_to_viewers
def overview(settings: Configured, sees_users: SeesUsers) -> Overview:
    """The pipeline's health, and the live release's checks, models, drift and trends."""
    live = Release.find_live(settings.paths)
    found = Overview.model_validate(status(settings) | {"live": live and summarise(live, settings)})
    return found if sees_users else without_rows(found)


def without_rows(found: Overview) -> Overview:
    """A failed check keeps sample rows, and the message of a failure may quote them."""
    found.problems = [PROBLEM_WITHHELD] if found.problems else []
    if found.live:
        for checks in found.live.audit, *(batch.checks for batch in found.live.batches):
            checks[:] = [replace(check, samples=[]) for check in checks]
    return found


@router.get("/users")
def find_users(
    live: Live, q: Annotated[str, Query(max_length=200, description="The start of an id.")] = ""
) -> users.UserMatches:
    """Users whose id starts with `q`. Without it, a few samples of each kind of user."""
    return users.find_users(live, q.strip())


@router.get("/user")
def user(live: Live, id: Annotated[str, Query(description="A user_id.")]) -> users.User:
    """A user's history and list, each row's reason and contributions, and what has changed."""
    return users.describe_user(live, id)


@router.get("/restaurants")
@open_to_viewers
def find_restaurants(
    live: Live,
    q: Annotated[
        str, Query(max_length=200, description="Words of a name, city or category, or an id.")
    ] = "",
) -> restaurants.RestaurantMatches:
    """Restaurants that match every word of `q`. Without it, the most reviewed."""
    return restaurants.find_restaurants(live, q.strip())


@router.get("/restaurant")
@open_to_viewers
def restaurant(
    live: Live, id: Annotated[str, Query(description="A business_id.")], sees_users: SeesUsers
) -> restaurants.Restaurant:
    """A restaurant's cluster, topics, sentiment, neighbours and (above Viewer) best reviews."""
    found = restaurants.describe_restaurant(live, id)
    return found if sees_users else found.model_copy(update={"best_reviews": []})


@router.get("/sentiment")
@open_to_viewers
def sentiment(live: Live, text: Text) -> texts.Sentiment:
    """How positive a text is, and the words that decided it."""
    return texts.read_sentiment(live, text)


@router.get("/similar-reviews")
def similar_reviews(live: Live, text: Text) -> texts.SimilarReviews:
    """The reviews in scope that are most like a text."""
    return texts.find_reviews(live, text)
