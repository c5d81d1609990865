"""The default recommender: a choice model over the whole metro, refined by boosted trees."""
