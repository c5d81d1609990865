"""Text for the pages of Airflow and MLflow, which render Markdown."""

# Lists show the same text unrendered, so only what could make a link, an image or a tag is escaped.
ESCAPES = str.maketrans({"<": "&lt;", "[": "&#91;", "\\": "&#92;", "`": None})


def as_markdown(text: str) -> str:
    """One paragraph that shows the text as it is, even if it quotes names from the data."""
    return " ".join(text.split()).translate(ESCAPES)
