-- Cuts each chosen sentence, with its closing mark, out of its review. The pattern must split
-- where `SENTENCE_ENDS` does, because the sentences were numbered on the tokens.
WITH quotes AS (
    SELECT business, aspect, review,
        trim(regexp_extract_all(text, '[^.!?\n]*(?:[.!?\n]|$)')[sentence::INTEGER + 1], E' \t\r\n') AS quote
    FROM texts JOIN scores USING (review)
)
SELECT
    business_id, {aspects}[aspect + 1] AS aspect, score::FLOAT AS score,
    mentions::INTEGER AS mentions, quote, review_id
FROM scores
JOIN restaurants USING (business)
LEFT JOIN quotes USING (business, aspect)
LEFT JOIN reviews ON reviews.review = scores.review
ORDER BY business_id, scores.aspect
