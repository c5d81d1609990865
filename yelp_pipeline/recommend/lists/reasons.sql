-- The rows of a list as people see them: with Yelp's ids, and a reason made only of facts.
-- A reason names no distance, which would show where the user has been, and no single friend.
-- `restaurant_texts` is the catalogue, or a copy whose texts are cheaper to sort.
CREATE OR REPLACE TEMP MACRO explained(list, restaurant_texts) AS TABLE
SELECT * EXCLUDE (like_stars, like_name, has_friends, description)
    REPLACE (rank::INTEGER AS rank, business_id::VARCHAR AS business_id, source::VARCHAR AS source),
    description || CASE
        WHEN has_friends THEN '; popular with your friends'
        ELSE coalesce('; like ' || like_name || ', which you gave ' || like_stars || ' stars', '')
    END AS reason
FROM (
    SELECT listed.* EXCLUDE (business, like_business), place.business_id, liked.name AS like_name,
        source = 'friends' AND score >= 2 AS has_friends,
        -- `standing` is the short description, which leaves room for the personal part.
        if(has_friends OR like_name IS NOT NULL, place.standing, place.popular_reason) AS description
    FROM query_table(list) AS listed
    JOIN query_table(restaurant_texts) AS place USING (business)
    LEFT JOIN query_table(restaurant_texts) AS liked ON liked.business = like_business
    ORDER BY "user", rank
);
