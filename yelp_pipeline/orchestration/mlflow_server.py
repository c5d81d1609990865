"""The MLflow server behind a login, as both `up` and Docker Compose start it.

The arguments are passed on to `mlflow server`. Secrets come from the environment, because every
user of a machine can read a command line:

- MLFLOW_AUTH_ADMIN_PASSWORD is the password of the user `admin`.
- MLFLOW_ACCOUNTS_URI names the database of accounts. The default is MLFLOW_BACKEND_STORE_URI.

MLFLOW_PUBLIC_URL is where browsers find the server, which may be behind a proxy.
"""

import os
import secrets
import sys
from tempfile import NamedTemporaryFile

import httpx2

from yelp_pipeline.orchestration.client import USER

# Without the cache, every request would hash the password, which is slow by design.
AUTH_CONFIG = """\
[mlflow]
database_uri = {accounts_uri}
admin_username = {user}
default_permission = NO_PERMISSIONS
auth_cache_ttl_seconds = 300
"""
# The default server, uvicorn, adds the routes of MLflow's Assistant, which can run commands.
# Under gunicorn they do not exist.
GUNICORN_OPTIONS = (
    "--threads 4 --timeout 120 --no-control-socket "
    "--config python:yelp_pipeline.orchestration.mlflow_page"
)
FIXED_VARIABLES = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    # This is a price list of language models, which MLflow would fetch from GitHub.
    "MLFLOW_MODEL_CATALOG_URI": "",
}


def serve(options: list[str]) -> None:
    accounts_uri = os.environ.get("MLFLOW_ACCOUNTS_URI") or os.environ["MLFLOW_BACKEND_STORE_URI"]
    # MLflow takes these settings only from a file. A temporary one leaves no path in the home.
    with NamedTemporaryFile("w", suffix=".ini") as config:
        config.write(AUTH_CONFIG.format(accounts_uri=accounts_uri.replace("%", "%%"), user=USER))
        config.flush()
        os.environ.update(FIXED_VARIABLES, MLFLOW_AUTH_CONFIG_PATH=config.name)
        # The key signs only the form that creates an account, so it need not outlive the server.
        os.environ["MLFLOW_FLASK_SERVER_SECRET_KEY"] = secrets.token_hex(32)
        # MLflow reads its settings when it is imported.
        from mlflow.cli import server

        allow_public_url(httpx2.URL(os.environ["MLFLOW_PUBLIC_URL"]))
        update_admin_password(accounts_uri, os.environ["MLFLOW_AUTH_ADMIN_PASSWORD"])
        fixed = ["--app-name", "basic-auth", "--workers", "1", "--gunicorn-opts", GUNICORN_OPTIONS]
        server([*fixed, *options])


def allow_public_url(url: httpx2.URL) -> None:
    """MLflow refuses a request whose Host or Origin it has not been told of."""
    from mlflow.server.security import get_allowed_hosts, get_allowed_origins

    address = url.netloc.decode()
    # A proxy may pass on the host without its port.
    hosts = [*get_allowed_hosts(), address, url.raw_host.decode()]
    origins = [*get_allowed_origins(), f"{url.scheme}://{address}"]
    os.environ["MLFLOW_SERVER_ALLOWED_HOSTS"] = ",".join(hosts)
    os.environ["MLFLOW_SERVER_CORS_ALLOWED_ORIGINS"] = ",".join(origins)


def update_admin_password(accounts_uri: str, password: str) -> None:
    """MLflow reads the password only when it creates the account, and would ignore a new one."""
    from mlflow.server.auth.sqlalchemy_store import SqlAlchemyStore

    accounts = SqlAlchemyStore()
    accounts.init_db(accounts_uri)
    if accounts.has_user(USER):
        accounts.update_user(USER, password, is_admin=True)
    accounts.engine.dispose()


if __name__ == "__main__":
    serve(sys.argv[1:])
