"""Writes the secrets of docker-compose.yaml to .env, for its owner alone to read.

A secret that is there is kept, because the database was set up with it. It needs only Python.
"""

import base64
import os
import sys
from pathlib import Path

NAMES = (
    "AIRFLOW_ADMIN_PASSWORD",
    "AIRFLOW_API_SECRET_KEY",
    "AIRFLOW_FERNET_KEY",
    "AIRFLOW_JWT_SECRET",
    "MLFLOW_ADMIN_PASSWORD",
    "POSTGRES_PASSWORD",
    "REDIS_PASSWORD",
    "SERVE_TOKEN",
)


def new_secret(name: str) -> str:
    # Hexadecimal needs no quoting in a URL or on a command line.
    key = os.urandom(32)
    return base64.urlsafe_b64encode(key).decode() if "FERNET" in name else key.hex()


def write_secrets(path: Path) -> None:
    path.touch(mode=0o600)
    path.chmod(0o600)
    lines = path.read_text().splitlines()
    if not lines and sys.platform == "darwin":
        lines = ["# AirPlay listens on port 5000.", "MLFLOW_PORT=5001"]
    # Compose accepts `export`, and the last line for a name wins, so an empty value is replaced.
    assignments = (line.strip().removeprefix("export ").partition("=") for line in lines)
    known = {name.strip() for name, _, value in assignments if value.strip(" \"'")}
    lines += [f"{name}={new_secret(name)}" for name in NAMES if name not in known]
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    write_secrets(Path(".env"))
    print("The secrets are in .env. Log in as admin: to Airflow with AIRFLOW_ADMIN_PASSWORD,")
    print("and to MLflow with MLFLOW_ADMIN_PASSWORD.")
