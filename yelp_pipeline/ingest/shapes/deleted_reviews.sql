SELECT as_id(review_id) AS review_id, as_flag(deleted) AS deleted, NULL AS problem, raw FROM raw
