-- The rows of a list as people see them: with Yelp's ids, and a reason made only of facts.
CREATE OR REPLACE TEMP MACRO distance_reason(km) AS CASE
    WHEN km < 0.1 THEN 'next to a place you visited'
    WHEN km <= 5 THEN km::DECIMAL(4, 1) || ' km from a place you visited' END;

-- `restaurant_texts` is the catalogue, or a copy whose texts are cheaper to sort.
CREATE OR REPLACE TEMP MACRO explained(list, restaurant_texts) AS TABLE
SELECT * EXCLUDE (distance_km, like_stars, like_name, note)
    REPLACE (rank::INTEGER AS rank, business_id::VARCHAR AS business_id, source::VARCHAR AS source),
    CASE source
        WHEN 'popular' THEN note::VARCHAR
        WHEN 'friends' THEN 'liked by ' || score::INTEGER || ' of your friends; ' || note
        ELSE concat_ws('; ', distance_reason(distance_km), coalesce(
            'similar to ' || like_name || ', which you gave ' || like_stars || ' stars', note::VARCHAR))
    END AS reason
FROM (
    SELECT listed.* EXCLUDE (business, like_business), place.business_id, liked.name AS like_name,
        if(source = 'popular', place.popular_reason, place.standing) AS note
    FROM query_table(list) AS listed
    JOIN query_table(restaurant_texts) AS place USING (business)
    LEFT JOIN query_table(restaurant_texts) AS liked ON liked.business = like_business
    ORDER BY "user", rank
);
