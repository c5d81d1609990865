"""A refresh: planning it, its graph of steps, publishing its release, and operating releases."""
