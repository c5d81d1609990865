"""From Yelp files to a warehouse that can be trusted."""
