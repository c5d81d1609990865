"""The recommenders: one interface, the default ranker, and the two methods of the papers."""
