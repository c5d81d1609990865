-- How the lists of two releases differ.
CREATE TEMP MACRO is_asked(id) AS getvariable('user_id') IS NULL OR id = getvariable('user_id');

CREATE TEMP TABLE restaurant_names AS
SELECT (row_number() OVER ())::INTEGER AS business, business_id, coalesce(new.name, old.name) AS name
FROM old_restaurants AS old FULL JOIN new_restaurants AS new USING (business_id);

-- Hashes and numbers in place of ids keep tens of millions of rows small enough to join.
CREATE TEMP MACRO numbered(lists) AS TABLE
SELECT hash(user_id) AS person, business, rank
FROM query_table(lists) JOIN restaurant_names USING (business_id) WHERE is_asked(user_id);

CREATE TEMP TABLE paired AS
SELECT person, business, old.rank AS old_rank, new.rank AS new_rank
FROM numbered('old_recommendations') AS old
FULL JOIN numbered('new_recommendations') AS new USING (person, business);

CREATE TEMP VIEW list_changes AS
WITH people AS (
    SELECT count(old_rank) AS old, count(new_rank) AS new, count(old_rank + new_rank) AS kept,
        bool_and(old_rank IS NOT DISTINCT FROM new_rank) AS is_same
    FROM paired GROUP BY person
)
SELECT
    count(*) FILTER (old = 0) AS users_added,
    count(*) FILTER (new = 0) AS users_removed,
    count(*) FILTER (is_same) AS lists_unchanged,
    count(*) FILTER (old > 0 AND new > 0 AND NOT is_same) AS lists_changed,
    coalesce(1 - sum(kept) / sum(old) FILTER (new > 0), 0) AS churn
FROM people;

CREATE TEMP TABLE moves AS
SELECT business_id, name, change
FROM (SELECT business, count(new_rank) - count(old_rank) AS change FROM paired GROUP BY business)
JOIN restaurant_names USING (business);
