"""Loads Yelp files into the warehouse as validated batches that can be undone."""
