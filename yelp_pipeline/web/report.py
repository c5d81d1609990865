"""One self-contained HTML file about a release."""

from pathlib import Path

from jinja2 import Environment, PackageLoader

from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings


def write_report(release: Release, settings: Settings, path: Path) -> None:
    templates = Environment(loader=PackageLoader("yelp_pipeline.web"), autoescape=True)
    page = templates.get_template("report.html").render(release.manifest)
    path.write_text(page, encoding="utf-8")
