"""The sentiment model: whether a review's text is positive, and how many stars it suggests."""
