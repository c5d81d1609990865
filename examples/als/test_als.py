from yelp_pipeline.testing import RecommenderContract


class TestALS(RecommenderContract):
    recommender = "als_recommender:ALS"
    options = {"factors": 8, "regularization": 10}
