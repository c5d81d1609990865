"""Invented Yelp data, for the demo, the tests and the benchmarks of speed."""
