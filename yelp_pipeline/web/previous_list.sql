-- A user's list in the previous release, with whether each restaurant is open in this one.
SELECT business_id, earlier.name, rank AS previous_rank, present.is_open
FROM {lists} JOIN {names} AS earlier USING (business_id)
LEFT JOIN published.restaurants AS present USING (business_id)
WHERE user_id = ? ORDER BY rank
