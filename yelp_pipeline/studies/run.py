"""The entry point of the studies. It checks for the optional libraries before importing them."""

from importlib.util import find_spec
from pathlib import Path

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.settings import Settings
from yelp_pipeline.studies.options import StudyOptions

LIBRARIES = "catboost", "lightgbm", "textblob", "vaderSentiment", "wordcloud"


def run_studies(settings: Settings, options: StudyOptions) -> Path:
    """Run the papers' experiments and return the report's path. Nothing is published."""
    if missing := [name for name in LIBRARIES if not find_spec(name)]:
        raise PipelineError(
            f"The study needs libraries that are not installed: {', '.join(missing)}.",
            "In the checkout, run: pip install '.[studies]'",
        )
    from yelp_pipeline.studies.study import run_papers

    return run_papers(settings, options)
