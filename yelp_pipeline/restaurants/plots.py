"""The topics as a figure."""

from matplotlib.figure import Figure

from yelp_pipeline.restaurants.topics import Topics


def topics_figure(topics: Topics, words: list[list[str]]) -> Figure:
    """How much of the text each topic holds, beside its most probable words."""
    figure = Figure((8, 1 + 0.3 * len(topics)))
    axes = figure.add_axes((0.62, 0.15, 0.35, 0.8))
    mass = topics.strengths.sum(axis=1)
    axes.barh(range(len(topics)), mass / max(mass.sum(), 1))
    axes.set_yticks(range(len(topics)), [", ".join(each) for each in words], fontsize=9)
    axes.set_xlabel("Share of the words")
    axes.invert_yaxis()
    return figure
