-- The deletions and dismissals in force. An inherited one holds until a row says otherwise.
WITH flags AS NOT MATERIALIZED (
    SELECT review_id, NULL AS business_id, NULL AS user_id, deleted AS is_set
    FROM warehouse.deleted_reviews
    UNION ALL
    SELECT NULL, business_id, NULL, deleted FROM warehouse.deleted_businesses
    UNION ALL
    SELECT NULL, business_id, user_id, dismissed FROM warehouse.dismissals
)
SELECT review_id, business_id, user_id FROM flags WHERE is_set
UNION ALL
(FROM warehouse.ledger.inherited_removals EXCEPT SELECT review_id, business_id, user_id FROM flags)
