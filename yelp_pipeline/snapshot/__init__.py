"""An immutable view of the warehouse, for one scope and one as-of date."""
