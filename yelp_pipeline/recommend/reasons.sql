-- The rows of a list as people see them: with Yelp's ids, and a reason made only of facts.
CREATE OR REPLACE TEMP MACRO nearness(km) AS CASE
    WHEN km < 0.1 THEN 'next to a place you visited'
    WHEN km <= 5 THEN km::DECIMAL(4, 1) || ' km from a place you visited' END;

CREATE OR REPLACE TEMP MACRO explained(list) AS TABLE
SELECT listed."user", listed.rank::INTEGER AS rank, place.business_id, score, predicted_stars, source,
    CASE source
        WHEN 'popular' THEN place.popular_reason
        WHEN 'friends' THEN concat('liked by ', score::INTEGER, ' of your friends; ', place.standing)
        ELSE concat_ws('; ', nearness(distance_km), coalesce(
            'similar to ' || liked.name || ', which you gave ' || like_stars || ' stars', place.standing))
    END AS reason
FROM query_table(list) AS listed
JOIN catalogue AS place USING (business)
LEFT JOIN catalogue AS liked ON liked.business = like_business;
