"""The few kinds of figure that the papers use."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.metrics import confusion_matrix
from wordcloud import WordCloud

from yelp_pipeline.learning.plots import BLUE

WIDTH = 11


def panels(count: int, columns: int = 0, height: float = 2.8) -> tuple[Figure, list[Axes]]:
    columns = columns or count
    rows = -(-count // columns)
    figure = Figure((WIDTH, height * rows), layout="constrained")
    every = [figure.add_subplot(rows, columns, at + 1) for at in range(count)]
    for axes in every:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, every


def bars(axes: Axes, values: ArrayLike, quantity: str, counted: str = "Reviews") -> None:
    """How often each value occurs."""
    distinct, counts = np.unique(values, return_counts=True)
    axes.bar(distinct, counts, width=0.8 * np.diff(distinct).min(initial=1), color=BLUE)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel=quantity, ylabel=counted)


def histogram(
    axes: Axes, values: ArrayLike, quantity: str, counted: str, log: bool = False
) -> None:
    axes.hist(values, bins=30, color=BLUE, log=log)
    axes.set(xlabel=quantity, ylabel=counted)


def heatmap(
    axes: Axes, cells: pd.DataFrame, label: str = "", cmap: str = "Blues", **colours: Any
) -> None:
    """A matrix with its row and column names, and with its values if given their format."""
    image = axes.imshow(cells, aspect="auto", cmap=cmap, **colours)
    axes.set_xticks(range(cells.shape[1]), map(str, cells.columns), fontsize=8)
    axes.set_yticks(range(cells.shape[0]), map(str, cells.index), fontsize=8)
    axes.set(xlabel=cells.columns.name, ylabel=cells.index.name)
    if not label:
        axes.figure.colorbar(image)
        return
    for (row, column), value in np.ndenumerate(cells):
        ink = "white" if value > 0.6 * cells.max(axis=None) else "black"
        axes.text(column, row, format(value, label), ha="center", va="center", color=ink, size=9)


def confusion(actual: np.ndarray, predicted: np.ndarray, names: Mapping[int, str]) -> pd.DataFrame:
    counts = confusion_matrix(actual, predicted, labels=list(names))
    labels = pd.Index(names.values())
    return pd.DataFrame(counts, labels.rename("Actual"), labels.rename("Predicted"))


def cloud(axes: Axes, weights: Mapping[str, float], title: str, width: int = 360) -> None:
    drawn = WordCloud(width=width, height=220, background_color="white", max_words=100,
                      colormap="Dark2", random_state=0)  # fmt: skip
    axes.imshow(drawn.generate_from_frequencies(weights).to_array())
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()
