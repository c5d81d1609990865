SELECT as_id(business_id) AS business_id, as_flag(deleted) AS deleted, NULL AS problem, raw FROM raw
