"""The app and the navigation entry that the plugin registers with Airflow.

The scheduler and every task load the plugin too, so nothing is imported before the first request.
"""

import asyncio
from functools import cache
from typing import Any
from urllib.parse import quote

PREFIX = "/recommendations"
ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="{}" '
    'stroke-width="2" stroke-linejoin="round"><circle cx="12" cy="10" r="3"/>'
    '<path d="M12 22C7 17 4 13.5 4 10a8 8 0 0 1 16 0c0 3.5-3 7-8 12z"/></svg>'
)

build_lock = asyncio.Lock()


async def recommendations_page(scope: Any, receive: Any, send: Any) -> None:
    # The app is built on a thread, because its imports would delay the running tasks' heartbeats.
    async with build_lock:
        app = await asyncio.to_thread(airflow_app)
    await app(scope, receive, send)


@cache
def airflow_app() -> Any:
    from airflow.api_fastapi.app import get_auth_manager
    from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
    from airflow.api_fastapi.core_api.security import GetUserDep
    from airflow.models.dag import DagModel

    from yelp_pipeline.settings import load_settings
    from yelp_pipeline.web.access import PERMISSION_DAG
    from yelp_pipeline.web.app import create_app

    def may_see_users(user: GetUserDep) -> bool:
        dag = DagDetails(id=PERMISSION_DAG, team_name=DagModel.get_team_name(PERMISSION_DAG))
        return get_auth_manager().is_authorized_dag(method="PUT", details=dag, user=user)

    settings = load_settings()
    settings.apply_limits()
    return create_app(settings, may_see_users)


def add_slash(app: Any) -> Any:
    """A middleware that redirects the bare prefix, which a mounted app never receives."""

    async def respond(scope: Any, receive: Any, send: Any) -> None:
        from starlette.responses import RedirectResponse

        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        is_bare = scope["type"] == "http" and path == PREFIX
        await (RedirectResponse(f".{PREFIX}/") if is_bare else app)(scope, receive, send)

    return respond


SLASH: Any = {"name": "Recommendations without a slash", "middleware": add_slash}
APP: Any = {"name": "Recommendations", "app": recommendations_page, "url_prefix": PREFIX}
NAVIGATION: Any = {
    # The side bar cuts a longer name short.
    "name": "Yelp",
    # Relative to Airflow's base, wherever that is.
    "href": f".{PREFIX}/",
    "destination": "nav",
    "url_route": "recommendations",
    "nav_top_level": True,
    "icon": f"data:image/svg+xml,{quote(ICON.format('#27272a'))}",
    "icon_dark_mode": f"data:image/svg+xml,{quote(ICON.format('#e4e4e7'))}",
}
