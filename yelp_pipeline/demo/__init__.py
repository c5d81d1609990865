"""Synthetic Yelp data, for the demo, the tests and the speed benchmarks."""
