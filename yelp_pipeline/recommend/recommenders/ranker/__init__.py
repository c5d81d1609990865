"""The default recommender: two-stage learning to rank.

    score(user, restaurant) = retrieval logit + reranker logit + the terms of `objective`

The retrieval logit scores the user's whole metro by the chance of a visit. The reranker and the
chance that the user likes the visit then reorder its best candidates.
Data flows from `dataset` to `state` (one day's aggregates) to `features` to `stages`.
"""
