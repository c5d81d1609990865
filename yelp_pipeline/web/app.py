"""The web application: its routes behind one login, and failures as a cause and a fix."""

import gc
import logging
from collections.abc import Callable
from pkgutil import resolve_name
from urllib.parse import urlencode

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from starlette.exceptions import HTTPException
from starlette.middleware.base import RequestResponseEndpoint

from yelp_pipeline.core.errors import PipelineError, explain
from yelp_pipeline.settings import Settings
from yelp_pipeline.settings.recommenders import RECOMMENDERS
from yelp_pipeline.text.tokens import tokenize
from yelp_pipeline.web import api, pages
from yelp_pipeline.web.access import Forbidden, guard
from yelp_pipeline.web.cached_release import NotFound, NothingPublished
from yelp_pipeline.web.rendering import environment

log = logging.getLogger(__name__)

HEADERS = {
    # Even if a text escaped as markup, it could run no script and reach no other host.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
        "img-src data:; form-action 'self'; frame-ancestors 'self'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(settings: Settings, login: Callable[..., bool]) -> FastAPI:
    """`login` is a dependency that returns whether the caller may see users' data.

    It raises 401 or 403 without a valid login. FastAPI's own docs would bypass it, so are off.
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
    app.middleware("http")(handle_errors)
    app.add_exception_handler(RequestValidationError, invalid_request)
    for status in (401, 403):
        app.add_exception_handler(status, not_logged_in)
    for status in (404, 405):
        app.add_exception_handler(status, unknown_route)
    warm_up(settings)
    return app


def warm_up(settings: Settings) -> None:
    """Load the modules, compiled code and templates, so that no request waits for them."""
    if not settings.outside_recommender:
        resolve_name(RECOMMENDERS[settings.lists.recommender])
    tokenize(["Numba sets itself up on its first call."])
    for name in environment.list_templates():
        environment.get_template(name)
    # Otherwise a full garbage collection would scan every imported object during a request.
    gc.freeze()


async def handle_errors(request: Request, call_next: RequestResponseEndpoint) -> Response:
    try:
        response = await call_next(request)
    except (Forbidden, NotFound) as error:
        response = error_response(request, error, 403 if isinstance(error, Forbidden) else 404)
    except Exception as error:
        log.exception("Cannot answer %s", request.url.path)
        fix = (
            "`yelp-pipeline run` rebuilds a damaged or outdated release. See the API server's log."
        )
        response = error_response(request, PipelineError(explain(error).cause, fix), 500)
    response.headers.update(HEADERS)
    return response


def invalid_request(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    cause = " ".join(f"`{each['loc'][-1]}`: {each['msg']}." for each in error.errors())
    return error_response(request, PipelineError(cause, "The API tab lists every parameter."), 422)


def unknown_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    cause = f"There is no route `{request.method} {own_path(request)}`."
    response = error_response(
        request, PipelineError(cause, "The API tab lists every route."), error.status_code
    )
    response.headers.update(error.headers or {})
    return response


def not_logged_in(request: Request, error: Exception) -> Response:
    """Redirect a browser to the login page, which returns it here. Other callers get a 401."""
    if wants_html(request):
        # Both are relative, so that the browser keeps the scheme and host of a proxy.
        back = urlencode({"next": str(request.url.replace(scheme="", netloc=""))})
        return RedirectResponse(f"{request.base_url.path}api/v2/auth/login?{back}")
    fix = "Send a token from Airflow's /auth/token as `Authorization: Bearer TOKEN`."
    response = error_response(request, PipelineError("You are not logged in.", fix), 401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def error_response(request: Request, error: PipelineError, status: int) -> Response:
    if not wants_html(request):
        return JSONResponse({"cause": error.cause, "fix": error.fix}, status)
    # In a browser, a home without a release is an ordinary empty state.
    status = 200 if isinstance(error, NothingPublished) else status
    root = "../" * (own_path(request).count("/") - 1)
    return pages.view("failure", status, answer=None, error=error, root=root)


def own_path(request: Request) -> str:
    return str(request.scope["path"].removeprefix(request.scope["root_path"]))


def wants_html(request: Request) -> bool:
    is_api = own_path(request).startswith("/api/")
    return "text/html" in request.headers.get("accept", "") and not is_api
