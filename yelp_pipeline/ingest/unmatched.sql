-- For each table of flags, how many the batch sets for a review or a business that is not stored.
SELECT 'deleted_reviews', count(*)
FROM (FROM warehouse.deleted_reviews WHERE batch_id = $batch AND deleted)
ANTI JOIN warehouse.reviews USING (review_id)
UNION ALL
SELECT 'deleted_businesses', count(*)
FROM (FROM warehouse.deleted_businesses WHERE batch_id = $batch AND deleted)
ANTI JOIN warehouse.businesses USING (business_id)
UNION ALL
SELECT 'dismissals', count(*)
FROM (FROM warehouse.dismissals WHERE batch_id = $batch AND dismissed)
ANTI JOIN warehouse.businesses USING (business_id)
