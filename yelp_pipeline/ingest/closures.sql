-- How many open businesses a change closes, overall and in each metro. Restaurants are also
-- counted on their own, because they may be a small part of the businesses.
SELECT
    name AS metro, in_scope, count(*) AS open,
    countif(business IN (SELECT unnest($closing::VARCHAR[]))) AS closing
FROM businesses JOIN placed USING (business) LEFT JOIN metros USING (metro)
WHERE business NOT IN (SELECT unnest($closed::VARCHAR[]))
GROUP BY CUBE ((metros.metro, name), in_scope)
HAVING in_scope IS NOT false AND (name IS NOT NULL OR grouping(name) = 1)
ORDER BY name NULLS FIRST, in_scope NULLS FIRST
