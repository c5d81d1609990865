"""Who may see users' data: their ids, histories, lists, reviews, and rows that failed a check.

Every route needs that permission unless it is in `VIEWER_ROUTES`, so a new route is protected from
the start. A route in that set must leave users' data out when `SeesUsers` is false.
"""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request

from yelp_pipeline.core.errors import PipelineError

# Permission to edit this DAG grants access to users' data, and Airflow's Viewer role lacks it.
# A custom-view permission would not work, because the simple auth manager grants those to Viewers.
PERMISSION_DAG = "yelp_refresh"
VIEWER_ROUTES = {"/", "/restaurants", "/restaurant", "/text", "/reference", "/page.js"}
VIEWER_ROUTES |= {"/api/overview", "/api/restaurants", "/api/restaurant", "/api/sentiment"}
VIEWER_ROUTES |= {"/api/openapi.json"}


class Forbidden(PipelineError):
    """The caller is logged in, but may not see users' data."""


def guard(login: Callable[..., bool]) -> Callable[..., None]:
    """The dependency of every route. `login` says whether the caller may see users' data."""

    def check(request: Request, allowed: Annotated[bool, Depends(login)]) -> None:
        request.state.sees_users = allowed
        if not allowed and request.scope["route"].path not in VIEWER_ROUTES:
            raise Forbidden(
                "This shows users' data, which your Airflow role may not see.",
                "Ask an administrator for the role User or a higher one, or for permission to "
                f"edit the DAG `{PERMISSION_DAG}`.",
            )

    return check


def sees_users(request: Request) -> bool:
    return bool(request.state.sees_users)


SeesUsers = Annotated[bool, Depends(sees_users)]
