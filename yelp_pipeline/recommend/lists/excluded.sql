-- What the steps wrote, as the views `stored_*`, after the exclusions that concern single users.
CREATE OR REPLACE TEMP VIEW listed_users AS FROM stored_users ANTI JOIN excluded_users USING ("user");

-- To a list, a dismissed restaurant is the same as one that the user has reviewed.
CREATE OR REPLACE TEMP VIEW visited AS FROM stored_visited UNION ALL FROM dismissals;

CREATE OR REPLACE TEMP VIEW user_metros AS
SELECT stored_user_metros.* REPLACE (reviews + coalesce(dismissed, 0) AS reviews)
FROM stored_user_metros ANTI JOIN excluded_users USING ("user")
LEFT JOIN (SELECT "user", count(*)::INTEGER AS dismissed FROM dismissals GROUP BY "user") USING ("user");

CREATE OR REPLACE TEMP VIEW lost_pairs AS FROM dismissals UNION ALL FROM lost_picks;

-- A reason does not cite an excluded review.
CREATE OR REPLACE TEMP VIEW candidates AS
SELECT stored_candidates.* REPLACE (if(is_excluded, NULL, like_business) AS like_business)
FROM stored_candidates ANTI JOIN lost_pairs USING ("user", business)
LEFT JOIN (
    SELECT DISTINCT "user", business AS like_business, true AS is_excluded FROM excluded_reviews
) USING ("user", like_business);
