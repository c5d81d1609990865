-- Ranks the counted dishes by the formula in dishes.py.
WITH names AS (SELECT business, coalesce(chain_name(name), '') AS letters FROM restaurants),
corpus AS (
    SELECT dish, ln(1 + {reviews} / sum(mentioned_by)) AS idf,
        -- The rate is damped towards 5%, so that one cue does not make a rare phrase a dish.
        (sum(cues) + 0.1) / (sum(mentioned_by) + 2) AS cue_rate
    FROM counts JOIN names USING (business) GROUP BY dish
    -- A part of a restaurant's name is a dish only if it is praised at a place of another name.
    HAVING bool_or(praised_by >= {min_praised_by}
        AND NOT contains(letters, regexp_replace(phrase, '[ '']', '', 'g')))
),
shortlist AS (
    SELECT business, phrase, praised_by, rtrim(replace(phrase, ' ', ''), 's') AS letters,
        row_number() OVER (
            PARTITION BY business ORDER BY praise * idf ** 1.5 * sqrt(cue_rate) DESC, phrase
        ) AS place
    FROM counts JOIN corpus USING (dish)
    WHERE praised_by >= {min_praised_by} AND praised_by > criticised_by
    QUALIFY place <= 2 * {max_dishes}
),
-- After "fish tacos", "tacos" adds nothing.
informative AS (
    FROM shortlist ANTI JOIN shortlist AS better
    ON better.business = shortlist.business AND better.place < shortlist.place
        AND contains(better.letters, shortlist.letters)
)
SELECT
    business_id, (row_number() OVER (PARTITION BY business ORDER BY place))::INTEGER AS rank,
    phrase AS dish, praised_by::INTEGER AS praised_by
FROM informative JOIN restaurants USING (business)
QUALIFY rank <= {max_dishes}
ORDER BY business_id, rank
