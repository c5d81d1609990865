"""`yelp-pipeline similar`: the nearest restaurants or reviews in the live release."""

import textwrap
from typing import Annotated

import typer

from yelp_pipeline.cli.common import Invocation, command, print_table

app = typer.Typer(help="Find similar restaurants or reviews.", no_args_is_help=True)

EXCERPT_CHARACTERS = 240


# An id may begin with a hyphen, and so may a text.
@app.command(context_settings={"ignore_unknown_options": True})
@command
def restaurant(
    cli: Invocation,
    business_id: Annotated[str, typer.Argument(help="The restaurant's business_id.")],
    top: Annotated[int, typer.Option(min=1, max=20, help="How many of each kind.")] = 10,
) -> None:
    """Open restaurants like this one, by their content, their ratings and who liked them."""
    from yelp_pipeline.release.reader import Release
    from yelp_pipeline.restaurants.search import similar_restaurants

    found = similar_restaurants(Release.live(cli.settings.paths).connect(), business_id, top)
    header = "By", "Rank", "Restaurant", "City", "Similarity", "Common reviewers", "Id"
    rows = [
        (row["kind"], row["rank"], row["name"], row["city"], f"{row['similarity']:.3f}",
         row["common_reviewers"], row["business_id"])
        for row in found
    ]  # fmt: skip
    nothing = "No open restaurant is similar to this one."
    cli.print(found, lambda: print_table(header, rows) if rows else print(nothing))


@app.command(context_settings={"ignore_unknown_options": True})
@command
def review(
    cli: Invocation,
    text: Annotated[str, typer.Argument(help="A review, or a few words.")],
    top: Annotated[int, typer.Option(min=1, max=1000, help="How many reviews.")] = 5,
) -> None:
    """The reviews in scope that share a text's words, and its opinion if it has one."""
    from yelp_pipeline.release.reader import Release
    from yelp_pipeline.restaurants.review_search import similar_reviews
    from yelp_pipeline.sentiment.model import SentimentModel

    cli.settings.apply_limits()
    inputs = Release.live(cli.settings.paths).inputs(cli.settings)
    sentiment = SentimentModel.load(inputs.model_folder("sentiment")).fitted
    found = similar_reviews(inputs, sentiment, text, top)
    header = "Similarity", "Stars", "Restaurant", "Date", "Review"
    rows = [
        (f"{row['similarity']:.3f}", row["stars"], row["name"], row["date"].date(),
         textwrap.shorten(row["text"], EXCERPT_CHARACTERS))
        for row in found
    ]  # fmt: skip
    nothing = "No review in scope shares a word with this text."
    cli.print(found, lambda: print_table(header, rows) if rows else print(nothing))
