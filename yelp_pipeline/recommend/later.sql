-- What placeable users went on to review that a list could have held. Their best stars count.
SELECT "user", business, max(stars) AS stars
FROM later_reviews
SEMI JOIN user_metros USING ("user")
SEMI JOIN (FROM catalogue WHERE is_candidate) USING (business)
ANTI JOIN visited USING ("user", business)
GROUP BY "user", business
ORDER BY "user", business
