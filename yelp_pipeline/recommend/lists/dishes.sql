-- Opens each restaurant's descriptions with its most praised dish.
UPDATE catalogue
SET standing = phrase, popular_reason = phrase || '; ' || popular_reason
FROM (SELECT business_id, 'known for its ' || dish AS phrase FROM dishes WHERE rank = 1) AS best
WHERE catalogue.business_id = best.business_id;
