"""Who may see users' data: their ids, histories, lists, reviews, and rows that failed a check.

Every route needs that permission unless it is marked with `open_to_viewers`, so a new route is
protected from the start. A marked route must leave users' data out when `SeesUsers` is false.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from yelp_pipeline.core.errors import PipelineError

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

# Whoever may edit this DAG sees users' data. A Viewer may not, under any of Airflow's default
# roles. A custom view would not do, because the simple auth manager opens those to Viewers.
GUARDING_DAG = "yelp_refresh"
OPEN_ENDPOINTS: set[Callable[..., Any]] = set()


class Forbidden(PipelineError):
    """The caller is logged in, but may not see users' data."""


def open_to_viewers(endpoint: Endpoint) -> Endpoint:
    OPEN_ENDPOINTS.add(endpoint)
    return endpoint


def guard(login: Callable[..., bool]) -> Callable[..., None]:
    """The dependency of every route. `login` says whether the caller may see users' data."""

    def check(request: Request, allowed: Annotated[bool, Depends(login)]) -> None:
        request.state.sees_users = allowed
        if not allowed and request.scope["endpoint"] not in OPEN_ENDPOINTS:
            raise Forbidden(
                "This shows users' data, which your Airflow role may not see.",
                "Ask an administrator for the role User or a higher one, or for permission to "
                f"edit the DAG `{GUARDING_DAG}`.",
            )

    return check


def sees_users(request: Request) -> bool:
    return bool(request.state.sees_users)


SeesUsers = Annotated[bool, Depends(sees_users)]
