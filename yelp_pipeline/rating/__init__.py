"""The rating model: the stars that a user would give a restaurant."""
