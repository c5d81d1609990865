"""The secrets that `up` generates. Only their owner can read them, and they hold no paths."""

import base64
import json
import re
import secrets
from pathlib import Path

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import atomic_write
from yelp_pipeline.core.home import Home
from yelp_pipeline.orchestration.client import USER

# MLflow refuses a shorter password.
MIN_PASSWORD_LENGTH = 12


def password_file(home: Home) -> Path:
    return home.airflow / "passwords.json"


def admin_password(home: Home) -> str:
    """The password for both servers. The file that Airflow would generate is readable by all."""
    path = password_file(home)
    create_private(path, json.dumps({USER: secrets.token_urlsafe(18)}))
    try:
        password = json.loads(path.read_text())[USER]
    except (ValueError, KeyError, TypeError):
        password = None
    if not isinstance(password, str) or len(password) < MIN_PASSWORD_LENGTH:
        raise PipelineError(
            f"{path} has no password of at least {MIN_PASSWORD_LENGTH} characters for {USER}.",
            f'Write it as {{"{USER}": "PASSWORD"}}, or delete the file to have one generated.',
        )
    return password


def airflow_config(home: Home) -> Path:
    """An airflow.cfg with only secrets. The default one holds paths, so the home could not move."""
    path = home.airflow / "airflow.cfg"
    fernet_key = base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()
    create_private(
        path,
        f"[core]\nfernet_key = {fernet_key}\n\n"
        f"[api]\nsecret_key = {secrets.token_hex(32)}\n\n"
        f"[api_auth]\njwt_secret = {secrets.token_hex(32)}\n",
    )
    return path


def mlflow_accounts(home: Home) -> Path:
    """The SQLite database of MLflow's accounts. SQLite takes an empty file as a new database."""
    path = home.airflow / "mlflow-accounts.db"
    create_private(path, "")
    return path


def create_private(path: Path, text: str) -> None:
    """Write the file unless it exists, and close it to others, as a restored one may not be."""
    if not path.exists():
        with atomic_write(path) as temporary:
            temporary.touch(mode=0o600)
            temporary.write_text(text)
    path.chmod(0o600)


def without_login(url: str) -> str:
    """A URL parser would stop at a `/` or `#` in the password, and keep or quote the rest."""
    return re.sub("//.*@", "//", url)
