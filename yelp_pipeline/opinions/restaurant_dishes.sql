-- Ranks the counted dishes by the formula in dishes.py.
WITH corpus AS (
    SELECT dish, ln(1 + {reviews} / sum(mentioned_by)) AS idf,
        (sum(cues) + 0.1) / (sum(mentioned_by) + 2) AS cue_rate
    FROM counts GROUP BY dish
),
scored AS (
    SELECT business, name, praised_by, praise * idf ** {a} * cue_rate ** {b} AS score
    FROM counts JOIN corpus USING (dish)
    WHERE praised_by >= 3 AND praised_by > criticised_by
),
shortlist AS (
    SELECT *, row_number() OVER (PARTITION BY business ORDER BY score DESC, name) AS place,
        rtrim(replace(name, ' ', ''), 's') AS letters
    FROM scored QUALIFY place <= 10
),
distinct_dishes AS (
    FROM shortlist ANTI JOIN shortlist AS better
    ON better.business = shortlist.business AND better.place < shortlist.place
        AND (contains(better.letters, shortlist.letters) OR contains(shortlist.letters, better.letters))
)
SELECT
    business_id, (row_number() OVER (PARTITION BY business ORDER BY place))::INTEGER AS rank,
    distinct_dishes.name AS dish, praised_by::INTEGER AS praised_by
FROM distinct_dishes JOIN restaurants USING (business)
QUALIFY rank <= 5
ORDER BY business_id, rank
