-- Gives each score the quote on its own side, which is cut out of the review's raw text.
WITH chosen AS MATERIALIZED (
    SELECT scores.*, review, sentence
    FROM scores LEFT JOIN quotes USING (business, aspect, is_positive)
),
-- Sentences were numbered on the tokens, so the pattern must split where `SENTENCE_ENDS` does.
sentences AS (
    SELECT business, aspect,
        regexp_extract_all(text, '[^.!?\n]*(?:[.!?\n]|$)')[sentence::INTEGER + 1] AS sentence
    FROM texts JOIN chosen USING (review)
)
SELECT
    business_id, {aspects}[aspect + 1] AS aspect, score::FLOAT AS score,
    mentions::INTEGER AS mentions,
    -- A sentence may begin with a bullet, or with a bracket that closes the one before.
    regexp_replace(sentences.sentence, '^[^\pL\pN$]+|\s+$', '', 'g') AS quote,
    review_id
FROM chosen
JOIN restaurants USING (business)
LEFT JOIN sentences USING (business, aspect)
LEFT JOIN (FROM reviews SEMI JOIN chosen USING (review)) USING (review)
ORDER BY business_id, chosen.aspect
