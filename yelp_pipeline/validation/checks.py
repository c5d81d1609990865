"""Running expectation suites on tables, and keeping what they found."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from string import Template
from typing import Any

from great_expectations.core import ExpectationValidationResult
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.validator.validator import Validator

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.validation.data_docs import as_sentence, write_data_docs
from yelp_pipeline.validation.engine import validator_for
from yelp_pipeline.validation.results import CHECKS_FILE, NOT_RUN, CheckResult

SAMPLE_ROWS = 3
SAMPLE_CHARACTERS = 80

COUNTS = {"result_format": "BASIC", "partial_unexpected_count": 0}
ROWS = {**COUNTS, "partial_unexpected_count": SAMPLE_ROWS, "include_unexpected_rows": True}


def validate(
    connection: sql.Connection,
    suites: Mapping[str, Path | Sequence[Path]],
    report_folder: Path,
    parameters: Mapping[str, Any] | None = None,
) -> list[CheckResult]:
    """Run each table's suite or suites, and keep results and Data Docs in `report_folder`.

    A failed check does not raise: look for results that `blocks`. A suite refers to a parameter as
    `{"$PARAMETER": "name"}`. The connection may be inside a transaction.
    """
    found: dict[str, list[ExpectationValidationResult]] = {}
    # Great Expectations prints advice on some queries, which would land in a command's JSON.
    with redirect_stdout(sys.stderr):
        for table, paths in suites.items():
            wanted = [
                expectation
                for path in ([paths] if isinstance(paths, Path) else paths)
                for expectation in read_suite(path, parameters or {})
            ]
            found[table] = evaluate(validator_for(connection, table), wanted)
    checks = [summarise(table, result) for table, results in found.items() for result in results]
    full = {table: [each.to_json_dict() for each in results] for table, results in found.items()}
    write_json(report_folder / "results.json", full)
    write_json(report_folder / CHECKS_FILE, [asdict(check) for check in checks])
    write_data_docs(found, checks, report_folder)
    return checks


def read_suite(path: Path, parameters: Mapping[str, Any]) -> list[ExpectationConfiguration]:
    try:
        # `ExpectationSuite` would log a faulty expectation and go on without it.
        listed = (ExpectationConfiguration(**each) for each in read_json(path)["expectations"])
        expectations = [each.to_domain_obj().configuration for each in listed]
        for expectation in expectations:
            expectation.process_suite_parameters(dict(parameters))
    except Exception as error:
        cause = f"Cannot read the expectation suite {path}: {type(error).__name__}: {error}."
        raise PipelineError(cause, "docs/ingest.md shows a valid suite.") from error
    return expectations


def evaluate(
    validator: Validator, expectations: list[ExpectationConfiguration]
) -> list[ExpectationValidationResult]:
    """Count violations in shared scans, then fetch sample rows for the failed checks only."""
    for index, expectation in enumerate(expectations):
        expectation.meta = {**expectation.meta, "index": index}
        is_query = expectation.type == "unexpected_rows_expectation"
        expectation.kwargs["result_format"] = "COMPLETE" if is_query else COUNTS
    results = by_index(validator.graph_validate(expectations))
    failed = [
        expectations[index]
        for index, result in results.items()
        if not result.success and "unexpected_count" in result.result
    ]
    for expectation in failed:
        expectation.kwargs["result_format"] = ROWS
    results |= by_index(validator.graph_validate(failed))
    for result in results.values():
        keep_samples_only(result.result)
    return [results[index] for index in range(len(expectations))]


def by_index(results: list[Any]) -> dict[int, ExpectationValidationResult]:
    return {result.expectation_config.meta["index"]: result for result in results}


def keep_samples_only(result: dict[str, Any]) -> None:
    """Keep only a few shortened sample rows, because reports get shared."""
    details = result.get("details", {})
    rows = result.pop("unexpected_rows", None) or details.pop("unexpected_rows", None)
    if rows:
        result["unexpected_rows"] = [
            {name: shorten(value) for name, value in row.items()} for row in rows[:SAMPLE_ROWS]
        ]


def shorten(value: Any) -> Any:
    if value is None or isinstance(value, int):
        return value
    text = str(value)
    return text if len(text) <= SAMPLE_CHARACTERS else f"{text[:SAMPLE_CHARACTERS]}..."


def summarise(table: str, result: Any) -> CheckResult:
    expectation = result.expectation_config
    check = expectation.description or as_sentence(expectation)
    if error := error_in(result.exception_info):
        observed = NOT_RUN if NOT_RUN in error else f"an error: {error}"
        return CheckResult(table, check, "fail", False, observed)
    observed = observation(expectation.type, result.result)
    return CheckResult(
        table,
        check,
        "fail" if expectation.severity == "critical" else "warn",
        bool(result.success),
        observed,
        result.result.get("unexpected_rows", []),
        "" if result.success else wording(expectation.meta, result.result, observed),
    )


def wording(meta: dict[str, Any], result: dict[str, Any], observed: str) -> str:
    """The expectation's `meta.problem`, with `$count`, `$total` and `$observed` filled in."""
    numbers = {
        "count": result.get("unexpected_count", result.get("observed_value")),
        "total": result.get("element_count"),
    }
    values = {name: f"{number:,}" for name, number in numbers.items() if isinstance(number, int)}
    return Template(str(meta.get("problem", ""))).safe_substitute(values, observed=observed)


def error_in(exception_info: Any) -> str | None:
    """Engine errors do not raise. They are recorded per expectation, or under a metric's id."""
    notes = [exception_info] if "raised_exception" in exception_info else exception_info.values()
    messages = (note["exception_message"] for note in notes if note["raised_exception"])
    lines = (str(message).strip().partition("\n")[0] for message in messages)
    # Its metrics run in any order, and only the first to fail has the cause.
    return min(lines, key=lambda line: NOT_RUN in line, default=None)


def observation(kind: str, result: dict[str, Any]) -> str:
    if "unexpected_count" in result:
        return f"{result['unexpected_count']:,} unexpected of {result['element_count']:,}"
    value = result.get("observed_value")
    if kind == "unexpected_rows_expectation":
        return f"{value:,} unexpected"
    if isinstance(value, list):
        return shorten(", ".join(map(str, value)))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
