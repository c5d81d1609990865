"""Nightly restaurant recommendations from Yelp data."""

import os

# These are read when their libraries are first imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_DISABLE_AGENT_HINT", "1")
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
