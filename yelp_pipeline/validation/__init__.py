"""Great Expectations suites, run inside DuckDB."""
