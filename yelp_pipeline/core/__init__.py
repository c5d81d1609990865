"""General utilities that all other packages use. Nothing here is specific to restaurants."""
