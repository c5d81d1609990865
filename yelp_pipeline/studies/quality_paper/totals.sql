-- The counts that the export prints beside each user and business. They include the votes on the
-- very review that is being predicted, and everything after it.
SELECT
    reviewer.review_count AS user_reviews, reviewer.average_stars AS user_mean_stars,
    reviewer.useful AS user_useful, reviewer.funny AS user_funny, reviewer.cool AS user_cool,
    reviewer.fans AS user_fans, reviewer.compliment_hot, reviewer.compliment_more,
    reviewer.compliment_profile, reviewer.compliment_cute, reviewer.compliment_list,
    reviewer.compliment_note, reviewer.compliment_plain, reviewer.compliment_cool,
    reviewer.compliment_funny, reviewer.compliment_writer, reviewer.compliment_photos,
    coalesce(len(reviewer.elite), 0) AS user_elite_years,
    place.review_count AS business_reviews, place.stars AS business_mean_stars
FROM wanted
LEFT JOIN warehouse.users AS reviewer USING (user_id)
LEFT JOIN warehouse.businesses AS place USING (business_id)
ORDER BY review
