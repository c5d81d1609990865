"""The web application: its routes behind one login, and failures as a cause and a fix."""

import gc
import logging
from collections.abc import Awaitable, Callable
from pkgutil import resolve_name
from urllib.parse import urlencode

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from yelp_pipeline.core.errors import PipelineError, explain
from yelp_pipeline.recommend.model import RECOMMENDERS
from yelp_pipeline.settings import Settings
from yelp_pipeline.text.tokens import tokenize
from yelp_pipeline.web import api, pages
from yelp_pipeline.web.access import Forbidden, guard
from yelp_pipeline.web.opened import NotFound, NothingPublished
from yelp_pipeline.web.rendering import environment, render

log = logging.getLogger(__name__)

HEADERS = {
    # Should a text ever get out as markup, it can run nothing and reach no other host.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
        "img-src data:; form-action 'self'; frame-ancestors 'self'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(settings: Settings, login: Callable[..., bool]) -> FastAPI:
    """`login` is a dependency that returns whether the caller may see users' data.

    It raises 401 or 403 without a valid login. FastAPI's own docs are off, as they would skip it.
    """
    app = FastAPI(
        title="Recommendations",
        description="Look-ups in the live release. Every route needs Airflow's login.",
        version="1",
        openapi_url=None,
        dependencies=[Depends(guard(login))],
    )
    app.state.settings = settings
    app.include_router(api.router)
    app.include_router(pages.router)
    app.middleware("http")(guarded)
    app.add_exception_handler(RequestValidationError, invalid)
    for status in (401, 403):
        app.add_exception_handler(status, refused)
    warm_up(settings)
    return app


def warm_up(settings: Settings) -> None:
    """Do now what a process does only once, so that no view waits for it."""
    resolve_name(RECOMMENDERS[settings.lists.recommender])
    tokenize(["Numba sets itself up on its first call."])
    for name in environment.list_templates():
        environment.get_template(name)
    # Or the garbage collector would sweep all that was imported, in the middle of some view.
    gc.freeze()


async def guarded(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    try:
        response = await answer(request)
    except Forbidden as error:
        response = failure(request, error, 403)
    except NotFound as error:
        response = failure(request, error, 404)
    except Exception as error:
        log.exception("Cannot answer %s", request.url.path)
        fix = (
            "`yelp-pipeline run` rebuilds a damaged or outdated release. See the API server's log."
        )
        response = failure(request, PipelineError(explain(error).cause, fix), 500)
    response.headers.update(HEADERS)
    return response


def invalid(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    faults = " ".join(f"`{each['loc'][-1]}`: {each['msg']}." for each in error.errors())
    return failure(request, PipelineError(faults, "The API tab lists every parameter."), 422)


def refused(request: Request, error: Exception) -> Response:
    """A browser is sent to the login, and comes back here."""
    if wants_page(request):
        back = urlencode({"next": str(request.url)})
        return RedirectResponse(f"{request.base_url}api/v2/auth/login?{back}")
    fix = "Send a token from Airflow's /auth/token as `Authorization: Bearer TOKEN`."
    response = failure(request, PipelineError("You are not logged in.", fix), 401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def failure(request: Request, error: PipelineError, status: int) -> Response:
    if not wants_page(request):
        return JSONResponse({"cause": error.cause, "fix": error.fix}, status)
    # For a person, a home without a release is a state of the page and no error.
    status = 200 if isinstance(error, NothingPublished) else status
    return HTMLResponse(render("failure", served=True, answer=None, error=error), status)


def wants_page(request: Request) -> bool:
    path = request.scope["path"].removeprefix(request.scope["root_path"])
    return "text/html" in request.headers.get("accept", "") and not path.startswith("/api/")
