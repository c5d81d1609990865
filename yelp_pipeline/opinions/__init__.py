"""What reviewers say about each restaurant: the dishes they praise, and five aspects."""
