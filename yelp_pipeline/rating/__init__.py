"""The stars that a user would give a restaurant."""
