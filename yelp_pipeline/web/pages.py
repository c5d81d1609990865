"""The views, and the reports and Data Docs that they link to.

Every page is at the same depth and links relatively, so Airflow can be served under any path.
"""

from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse, Response

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.ingest.ledger import validation_folder
from yelp_pipeline.release.reader import REPORT, Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.validation.results import DATA_DOCS_FILE
from yelp_pipeline.web import api, texts
from yelp_pipeline.web.access import SeesUsers, open_to_viewers
from yelp_pipeline.web.metro_map import map_of
from yelp_pipeline.web.opened import NotFound
from yelp_pipeline.web.rendering import render
from yelp_pipeline.web.restaurants import Restaurant, RestaurantMatches
from yelp_pipeline.web.users import User, UserMatches

router = APIRouter(include_in_schema=False)


def page(template: str, **values: Any) -> HTMLResponse:
    return HTMLResponse(render(template, served=True, **values))


@router.get("/")
@open_to_viewers
def overview(answer: Annotated[api.Overview, Depends(api.overview)]) -> Response:
    return page("overview", overview=answer, answer=answer.live)


@router.get("/users")
def users(answer: Annotated[UserMatches, Depends(api.find_users)], q: str = "") -> Response:
    if [each.user_id for each in answer.users] == [q.strip()]:
        return RedirectResponse(f"user?{urlencode({'id': q.strip()})}")
    return page("users", answer=answer, query=q.strip())


@router.get("/user")
def user(answer: Annotated[User, Depends(api.user)], live: api.Live) -> Response:
    return page("user", answer=answer, map=map_of(live, answer))


@router.get("/restaurants")
@open_to_viewers
def restaurants(
    answer: Annotated[RestaurantMatches, Depends(api.find_restaurants)], q: str = ""
) -> Response:
    return page("restaurants", answer=answer, query=q.strip())


@router.get("/restaurant")
@open_to_viewers
def restaurant(
    answer: Annotated[Restaurant, Depends(api.restaurant)], sees_users: SeesUsers
) -> Response:
    return page("restaurant", answer=answer, sees_users=sees_users)


@router.get("/text")
@open_to_viewers
def text(live: api.Live, sees_users: SeesUsers, text: api.Text = "") -> Response:
    if not text.strip():
        telling = live.sentiment.top_words(texts.TELLING_WORDS)
        return page("text", answer=live.stamp, text="", telling=telling)
    similar = api.similar_reviews(live, text).reviews if sees_users else None
    return page("text", answer=api.sentiment(live, text), text=text, similar=similar)


@router.get("/reference")
@open_to_viewers
def reference(request: Request) -> Response:
    return page("reference", schema=request.app.openapi(), answer=None)


@router.get("/api/openapi.json")
@open_to_viewers
def openapi(request: Request) -> dict[str, Any]:
    return dict(request.app.openapi())


@router.get("/page.js")
@open_to_viewers
def script() -> Response:
    return FileResponse(Path(__file__).with_name("page.js"))


# A request only ever chooses among the kept releases, or names a number.


@router.get("/report")
def report(settings: api.Configured, release: str) -> Response:
    return stored(kept_folder(settings, release) / REPORT)


@router.get("/audit-docs")
def audit_docs(settings: api.Configured, release: str) -> Response:
    return stored(kept_folder(settings, release) / "audit" / DATA_DOCS_FILE)


@router.get("/data-docs")
def data_docs(settings: api.Configured, batch: Annotated[int, Query(ge=0, lt=2**31)]) -> Response:
    return stored(validation_folder(settings.paths, batch) / DATA_DOCS_FILE)


def kept_folder(settings: Settings, release_id: str) -> Path:
    try:
        return Release.named(settings.paths, release_id).folder
    except PipelineError as error:
        raise NotFound(error.cause, error.fix) from error


def stored(path: Path) -> Response:
    if not path.exists():
        raise NotFound("No such report is kept.", "The overview links to those that are.")
    return FileResponse(path)
