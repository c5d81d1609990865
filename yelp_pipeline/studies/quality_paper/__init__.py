"""Lee, Liu, Mai, Tang and Wu, Review Quality Based Recommendation for Yelp."""
