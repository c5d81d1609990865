"""The quality paper's recommender (section 5): a content pool, ordered by similar users."""
