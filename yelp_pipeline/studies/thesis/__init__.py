"""Rui Qiao, Yelp Review Rating Prediction, UCLA, 2019."""
