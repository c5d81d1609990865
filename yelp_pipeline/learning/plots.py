"""The plots that are logged with a model's evaluation."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BINS = 10
CHARACTER_INCHES = 0.08
BLUE, RED, GREY = "#2a6fbb", "#c8502d", "#999999"


def calibration_curve(predicted: np.ndarray, observed: np.ndarray) -> tuple[np.ndarray, ...]:
    """The mean prediction, mean outcome and row count of each decile of the predictions."""
    edges = np.quantile(predicted, np.linspace(0, 1, BINS + 1)[1:-1])
    bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    sizes = np.bincount(bins)
    return np.bincount(bins, predicted) / sizes, np.bincount(bins, observed) / sizes, sizes


def calibration_plot(predicted: np.ndarray, observed: np.ndarray, quantity: str) -> "Figure":
    figure, axes = new_figure(4.5, 4.5, left=0.8)
    axes.set(xlabel=f"Predicted {quantity}", ylabel="Observed", title="Calibration")
    ends = [min(*predicted, *observed), max(*predicted, *observed)]
    axes.plot(ends, ends, "--", color=GREY)
    axes.plot(predicted, observed, "o-", color=BLUE)
    return figure


def bar_plot(bars: Iterable[tuple[str, float]], title: str, quantity: str) -> "Figure":
    """Horizontal bars, the largest on top."""
    names, values = zip(*sorted(bars, key=lambda bar: bar[1]), strict=True)
    left = 0.4 + CHARACTER_INCHES * max(map(len, names))
    figure, axes = new_figure(left + 4, 1 + len(names) / 5, left)
    axes.set(xlabel=quantity, title=title)
    colours = [BLUE if value > 0 else RED for value in values]
    axes.barh(range(len(names)), values, color=colours)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    return figure


def new_figure(width: float, height: float, left: float) -> tuple["Figure", "Axes"]:
    """Sizes are in inches. The margins are fixed, since a layout engine draws everything twice."""
    from matplotlib.figure import Figure

    figure = Figure((width, height))
    figure.subplots_adjust(left / width, 0.55 / height, 1 - 0.2 / width, 1 - 0.35 / height)
    return figure, figure.add_subplot()
