"""Per-user lists: one interface, the default ranker, and the two recommenders of the papers."""
