"""The routes of the service, behind a bearer token, and failures as a cause and a fix."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic_core import to_json

from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.core.home import Home
from yelp_pipeline.recommend.lookup.query import BadQuery, Query, UnknownUser
from yelp_pipeline.service.follower import Follower
from yelp_pipeline.service.schemas import Failure, Health, Recommendations

log = logging.getLogger(__name__)

POLL_SECONDS = 1
STATUS_OF: dict[type[Exception], int] = {UnknownUser: 404, BadQuery: 422, Unavailable: 503}
ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure, "description": meaning}
    for status, meaning in {
        401: "The token is missing or wrong",
        404: "The user has no list, and no place or like was given",
        422: "A parameter is wrong",
        503: "Nothing is published, or the live release cannot be read",
    }.items()
}
# `Query` checks the parameters, so that the command and the client give the same messages.
PARAMETERS = [
    {"name": name, "in": "query", "description": schema["description"], "schema": schema}
    for name, schema in Query.model_json_schema()["properties"].items()
]
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def create_app(home: Home, token: str) -> FastAPI:
    follower = Follower(home)

    async def poll() -> None:
        """Requests notice a new release themselves. This prepares one that comes between them."""
        while True:
            with suppress(Unavailable):
                follower.current()
            await asyncio.sleep(POLL_SECONDS)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        polling = asyncio.create_task(poll())
        yield
        polling.cancel()
        follower.close()

    # FastAPI's own pages would load their scripts from another host.
    app = FastAPI(
        title="Recommendations", version="1", docs_url=None, redoc_url=None, lifespan=lifespan
    )
    for kind in STATUS_OF:
        app.add_exception_handler(kind, refuse)

    @app.get(
        "/recommendations",
        response_model=Recommendations,
        responses=ERRORS,
        openapi_extra={"parameters": PARAMETERS},
    )
    async def recommendations(request: Request, credentials: Credentials) -> Response:
        """A user's or a visitor's list from the live release."""
        given = credentials.credentials if credentials else ""
        if not secrets.compare_digest(given.encode(), token.encode()):
            fix = "Send it as `Authorization: Bearer TOKEN`."
            return failure(401, PipelineError("The token is missing or wrong.", fix))
        query, lookup = read_query(request), follower.current()
        try:
            # A stored list takes less time than a switch of threads.
            answer = lookup.stored_answer(query) or await asyncio.wrap_future(
                follower.ranking_thread.submit(lookup.ranked_answer, query)
            )
        except BadQuery:
            raise
        except Exception:
            log.exception("Cannot answer from release %s.", lookup.release.manifest.release_id)
            fix = "See the service's log. `yelp-pipeline run` rebuilds a damaged release."
            return failure(503, PipelineError("The live release cannot be read.", fix))
        headers = {"Cache-Control": "no-store"}
        return Response(to_json(answer), media_type="application/json", headers=headers)

    @app.get("/health", responses={503: ERRORS[503]})
    async def health() -> Health:
        """Whether the live release is being served. It needs no token."""
        with suppress(Unavailable):
            release_id = follower.current().release.manifest.release_id
            if not follower.problem:
                return Health(release_id=release_id, warm=follower.is_warm)
        # The problem may name paths, which only the log and callers with the token get to see.
        raise Unavailable(f"{ERRORS[503]['description']}.", "See the service's log.")

    return app


def read_query(request: Request) -> Query:
    """A parameter that is repeated becomes a list, which `Query` refuses unless it may be one."""
    given = {name: request.query_params.getlist(name) for name in request.query_params}
    return Query.parse(**{name: each if each[1:] else each[0] for name, each in given.items()})


async def refuse(_: Request, error: Exception) -> Response:
    assert isinstance(error, PipelineError)
    return failure(STATUS_OF[type(error)], error)


def failure(status: int, error: PipelineError) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"cause": error.cause, "fix": error.fix}, status, headers)
