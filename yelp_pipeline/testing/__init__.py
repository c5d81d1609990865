"""Tests for a recommender from outside the package to inherit. They need pytest."""

import pytest

# Without this, a failed assertion would not show its values.
pytest.register_assert_rewrite("yelp_pipeline.testing.contract")

from yelp_pipeline.testing.contract import RecommenderContract  # noqa: E402

__all__ = ["RecommenderContract"]
