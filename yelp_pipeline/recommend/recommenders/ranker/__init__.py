"""The default recommender: two-stage learning to rank.

    score(user, restaurant) = retrieval logit + reranker logit + boosted trees

The retrieval logit scores the user's whole metro, and the other two reorder its best candidates.
Data flows from `dataset` to `state` (one day's aggregates) to `features` to `stages`.
"""
