import json
import re

import pytest

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.validation.checks import validate

MARKUP = "<script>alert('$x')</script>"


@pytest.fixture
def connection():
    with sql.connect() as connection:
        connection.begin()
        connection.execute("CREATE TEMP TABLE dishes (name VARCHAR, price INTEGER, tags VARCHAR[])")
        connection.execute(
            "INSERT INTO dishes VALUES ('soup', 4, ['hot']), ('soup', 6, []), (?, 90, NULL)",
            [MARKUP],
        )
        yield connection


@pytest.fixture
def check(connection, tmp_path):
    def run(*expectations, severity="critical", **parameters):
        listed = [{"type": t, "kwargs": k, "severity": severity} for t, k in expectations]
        (tmp_path / "suite.json").write_text(json.dumps({"name": "s", "expectations": listed}))
        return validate(connection, {"dishes": tmp_path / "suite.json"}, tmp_path, parameters)

    return run


PRICE, NAME = {"column": "price"}, {"column": "name"}
QUERY = "SELECT * FROM {batch} WHERE price > "
# Each kind of query that Great Expectations writes, with arguments that pass and that fail.
KINDS = {
    "expect_column_to_exist": (PRICE, {"column": "cost"}),
    "expect_table_row_count_to_equal": ({"value": 3}, {"value": 4}),
    "expect_column_values_to_not_be_null": (NAME, {"column": "tags"}),
    "expect_column_values_to_be_unique": (PRICE, NAME),
    "expect_column_values_to_be_of_type": (
        PRICE | {"type_": "INTEGER"},
        NAME | {"type_": "INTEGER"},
    ),
    "expect_column_values_to_be_between": (PRICE | {"max_value": 90}, PRICE | {"max_value": 9}),
    "expect_column_values_to_be_in_set": (
        PRICE | {"value_set": [4, 6, 90]},
        PRICE | {"value_set": [4]},
    ),
    "expect_column_values_to_match_regex": (NAME | {"regex": "[ou]|pt"}, NAME | {"regex": "^s"}),
    "expect_column_values_to_match_like_pattern": (
        NAME | {"like_pattern": "%s%"},
        NAME | {"like_pattern": "s%"},
    ),
    "expect_column_mean_to_be_between": (PRICE | {"min_value": 33.2}, PRICE | {"min_value": 34}),
    "expect_column_median_to_be_between": (PRICE | {"max_value": 6}, PRICE | {"max_value": 5}),
    "expect_compound_columns_to_be_unique": ({"column_list": ["name", "price"]}, None),
    "unexpected_rows_expectation": (
        {"unexpected_rows_query": QUERY + "90"},
        {"unexpected_rows_query": QUERY + "5"},
    ),
}


def test_each_kind_of_expectation_passes_and_fails_inside_a_transaction(check, connection):
    good = check(*((kind, passing) for kind, (passing, _) in KINDS.items()))
    assert [str(result) for result in good if not result.passed] == []
    bad = check(*((kind, failing) for kind, (_, failing) in KINDS.items() if failing))
    assert [str(r) for r in bad if not r.blocks or r.observed.startswith("an error")] == []
    connection.rollback()
    assert not connection.sql("SHOW TABLES").fetchall()


def test_a_warning_has_samples_and_does_not_block(check):
    limited = PRICE | {"max_value": {"$PARAMETER": "limit"}}
    [result] = check(("expect_column_values_to_be_between", limited), severity="warning", limit=9)
    assert (result.passed, result.blocks, result.observed) == (False, False, "1 unexpected of 3")
    assert result.samples == [{"name": MARKUP, "price": 90, "tags": None}]


@pytest.mark.parametrize(
    "expectation",
    [
        ("expect_column_values_to_not_be_null", {"column": "cost"}),
        ("unexpected_rows_expectation", {"unexpected_rows_query": QUERY + "name::INTEGER"}),
    ],
)
def test_an_expectation_that_errors_fails_even_as_a_warning(check, expectation):
    [result] = check(expectation, severity="warning")
    assert result.blocks
    assert re.match("an error: .*(cost|soup)", result.observed)


def test_an_unknown_expectation_or_parameter_is_an_error(check):
    with pytest.raises(PipelineError, match=r"suite\.json.*expect_miracles"):
        check(("expect_miracles", {}))
    with pytest.raises(PipelineError, match="limit"):
        check(("expect_table_row_count_to_equal", {"value": {"$PARAMETER": "limit"}}))


def test_data_docs_need_no_network_and_show_values_as_text(check, tmp_path):
    check(("expect_column_values_to_be_in_set", NAME | {"value_set": ["soup", "<b>"]}))
    page = (tmp_path / "index.html").read_text()
    assert "&lt;script&gt;alert(" in page
    assert "name values must belong to this set: soup &lt;b&gt;" in page
    assert not re.search(r"<script|<b>|//|src=|url\(|@import", page)
