-- The published table: pairs of restaurant numbers under Yelp's ids.
SELECT
    own.business_id, kind, rank::INTEGER AS rank, other.business_id AS similar_business_id,
    similarity, common_reviewers
FROM pairs
JOIN restaurants AS own ON own.business = pairs.business
JOIN restaurants AS other ON other.business = pairs.neighbour
ORDER BY pairs.business, kind, rank
