"""Converts the columns of any Yelp release to the warehouse's, with one SQL file per table."""
