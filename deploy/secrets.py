"""Writes the secrets of docker-compose.yaml to .env, for its owner alone to read.

A secret that is there is kept, because the database was set up with it. It needs only Python.
"""

import base64
import os
from pathlib import Path

NAMES = (
    "AIRFLOW_ADMIN_PASSWORD",
    "AIRFLOW_API_SECRET_KEY",
    "AIRFLOW_FERNET_KEY",
    "AIRFLOW_JWT_SECRET",
    "POSTGRES_PASSWORD",
    "REDIS_PASSWORD",
)


def new_secret(name: str) -> str:
    # Hexadecimal needs no quoting in a URL or on a command line.
    key = os.urandom(32)
    return base64.urlsafe_b64encode(key).decode() if "FERNET" in name else key.hex()


def write_secrets(path: Path) -> None:
    path.touch(mode=0o600)
    path.chmod(0o600)
    lines = path.read_text().splitlines()
    known = {line.partition("=")[0].strip() for line in lines}
    lines += [f"{name}={new_secret(name)}" for name in NAMES if name not in known]
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    write_secrets(Path(".env"))
    print("The secrets are in .env. Log in to Airflow as admin, with AIRFLOW_ADMIN_PASSWORD.")
