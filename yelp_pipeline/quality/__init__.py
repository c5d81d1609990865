"""The review quality model: whether readers will vote for a review."""
