"""The views, and the reports and Data Docs that they link to.

Every page is at the same depth and links relatively, so Airflow can be served under any path.
"""

import re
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
from yelp_pipeline.web import api, restaurants, texts, users
from yelp_pipeline.web.access import SeesUsers
from yelp_pipeline.web.cached_release import AppSettings, Live, NotFound
from yelp_pipeline.web.metro_map import draw_map
from yelp_pipeline.web.rendering import render
from yelp_pipeline.web.schemas import Page

router = APIRouter(include_in_schema=False)

SERVED_PART = (
    '<script src="page.js"></script>'
    '<p style="margin: 0; padding: .6rem 1rem"><a href="./">← Back to the overview</a></p>'
)


def view(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(render(template, served=True, **values), status)


@router.get("/")
def overview(answer: Annotated[api.Overview, Depends(api.overview)]) -> Response:
    return view("overview", overview=answer, answer=answer.live)


@router.get("/users")
def user_search(release: Live, q: users.Prefix = "", page: Page = 1) -> Response:
    answer = users.find_users(release, q, page)
    if [each.user_id for each in answer.users] == [q.strip()]:
        return RedirectResponse(f"user?{urlencode({'id': q.strip()})}")
    return view("users", answer=answer, query=q.strip())


@router.get("/user")
def user(release: Live, user_id: users.UserId, page: Page = 1) -> Response:
    answer = users.describe_user(release, user_id, page)
    return view("user", answer=answer, map=draw_map(release, answer))


@router.get("/restaurants")
def restaurant_search(release: Live, q: restaurants.Words = "", page: Page = 1) -> Response:
    answer = restaurants.find_restaurants(release, q, page)
    return view("restaurants", answer=answer, query=q.strip())


@router.get("/restaurant")
def restaurant(release: Live, id: restaurants.BusinessId, sees_users: SeesUsers) -> Response:
    answer = restaurants.describe_restaurant(release, id, sees_users)
    return view("restaurant", answer=answer, sees_users=sees_users)


@router.get("/text")
def text(release: Live, sees_users: SeesUsers, text: texts.TypedText = "") -> Response:
    if len(text) > texts.MAX_CHARACTERS:
        return view("text", 422, answer=release.metadata, text=text, limit=texts.MAX_CHARACTERS)
    if not text.strip():
        top_words = release.sentiment.top_words(texts.TOP_WORDS)
        return view("text", answer=release.metadata, text="", top_words=top_words)
    similar = texts.find_similar_reviews(release, text).reviews if sees_users else None
    return view("text", answer=texts.predict_sentiment(release, text), text=text, similar=similar)


@router.get("/reference")
def reference(request: Request) -> Response:
    return view("reference", schema=request.app.openapi(), answer=None)


@router.get("/api/openapi.json")
def openapi(request: Request) -> dict[str, Any]:
    return dict(request.app.openapi())


@router.get("/page.js")
def script() -> Response:
    return FileResponse(Path(__file__).with_name("page.js"))


@router.get("/report")
def report(settings: AppSettings, release: str) -> Response:
    return send_report(release_folder(settings, release) / REPORT)


@router.get("/audit-docs")
def audit_docs(settings: AppSettings, release: str) -> Response:
    return send_report(release_folder(settings, release) / "audit" / DATA_DOCS_FILE)


@router.get("/data-docs")
def data_docs(settings: AppSettings, batch: Annotated[int, Query(ge=0, lt=2**31)]) -> Response:
    return send_report(validation_folder(settings.paths, batch) / DATA_DOCS_FILE)


def release_folder(settings: Settings, release_id: str) -> Path:
    """Only the id of a kept release is accepted, so a request cannot name another path."""
    try:
        return Release.named(settings.paths, release_id).folder
    except PipelineError as error:
        raise NotFound(error.cause, error.fix) from error


def send_report(path: Path) -> Response:
    """A stored report stands alone. When served, it gains Airflow's theme and a link back."""
    if not path.exists():
        raise NotFound("No such report is kept.", "The overview links to those that are.")
    # The response's own policy replaces the stored one, which forbids every script.
    html = re.sub(
        '<meta http-equiv="Content-Security-Policy".*', "", path.read_text("utf-8"), count=1
    )
    return HTMLResponse(html.replace("<body>", f"<body>{SERVED_PART}", 1))
