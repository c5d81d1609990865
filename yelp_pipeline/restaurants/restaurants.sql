-- The published table: the snapshot's restaurants with their profiles and review summaries.
SELECT
    business_id, restaurants.name, address, city, state, restaurants.latitude, restaurants.longitude,
    is_open, metro, metros.name AS metro_name, categories,
    cluster, cluster_name, topics::FLOAT[] AS topics, coalesce(topic_words, []) AS topic_words,
    review_count::INTEGER AS review_count, stars::FLOAT AS stars, sentiment::FLOAT AS sentiment,
    price, hours, attributes
FROM restaurants JOIN summaries USING (business) JOIN cluster_names USING (cluster)
LEFT JOIN metros USING (metro)
ORDER BY business
