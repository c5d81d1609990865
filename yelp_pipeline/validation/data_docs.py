"""Data Docs as one page that needs no network.

Great Expectations supplies the wording of each expectation. The page is ours, because its stock
pages load scripts and styles from public hosts and do not escape sample values.
"""

from pathlib import Path
from string import Template
from typing import Any

import jinja2
from great_expectations.expectations.registry import get_renderer_impl
from great_expectations.render import LegacyRendererType

from yelp_pipeline.validation.results import DATA_DOCS_FILE, CheckResult


def as_sentence(expectation: Any) -> str:
    """The expectation in Great Expectations' own words, as plain text."""
    renderer: Any = get_renderer_impl(expectation.type, LegacyRendererType.PRESCRIPTIVE)
    try:
        words = renderer.renderer(configuration=expectation)[0].string_template
    except (AttributeError, TypeError, ValueError):
        # Some expectations are drawn as a chart, and a user's faulty one may not render at all.
        return f"{expectation.type} {expectation.kwargs.get('column', '')}".strip()
    return Template(words["template"]).safe_substitute(words.get("params") or {})


def write_data_docs(found: dict[str, list[Any]], checks: list[CheckResult], folder: Path) -> None:
    rules = [as_sentence(each.expectation_config) for results in found.values() for each in results]
    source = Path(__file__).with_name("data_docs.html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        name=folder.name,
        tables=list(found),
        checks=checks,
        rows=list(zip(checks, rules, strict=True)),
    )
    (folder / DATA_DOCS_FILE).write_text(page, encoding="utf-8")
