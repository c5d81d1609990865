"""Charts as inline SVG, drawn by Matplotlib and coloured by the page's style sheet.

No text from the data goes into a chart.
"""

import io
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import dates, rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yelp_pipeline.web.restaurants import Period

# Matplotlib needs real colours, so it gets placeholders that `as_svg` turns into CSS variables.
CSS_COLOURS = "text", "muted", "faint", "line", "card", "accent", "good", "bad"
COLOURS = {name: f"#abcde{number}" for number, name in enumerate(CSS_COLOURS)}
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "font.size": 12,
    "text.color": COLOURS["muted"],
    "xtick.color": COLOURS["muted"],
    "ytick.color": COLOURS["muted"],
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 7,
    "grid.color": COLOURS["line"],
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.facecolor": "none",
    "axes.linewidth": 0,
}
# Matplotlib's settings and fonts are shared by all threads.
matplotlib_lock = threading.Lock()


@contextmanager
def canvas(width: int, height: int, left: int = 0, bottom: int = 0, pad: int = 0) -> Iterator[Axes]:
    """Sizes are in pixels. The margins are fixed, because a layout engine would draw twice."""
    with matplotlib_lock, rc_context(STYLE):
        figure = Figure((width / 72, height / 72), facecolor="none")
        inner = (width - left - pad) / width, (height - bottom - pad) / height
        yield figure.add_axes((left / width, bottom / height, *inner))


def as_svg(axes: Axes, label: str) -> Markup:
    axes.get_figure(root=True).savefig(svg := io.StringIO(), format="svg")  # type: ignore[union-attr]
    [(view, body)] = re.findall(r'(?s)(viewBox="[^"]*").*?</style>\s*</defs>(.*)', svg.getvalue())
    # Matplotlib numbers its groups from 1 in each chart, and a page's ids must be unique.
    body = re.sub(r""" id="\w+[_.]\w+"|font-family: [^;"]*;?""", "", body)
    for name, colour in COLOURS.items():
        body = body.replace(colour, f"var(--{name})")
    return Markup('<svg role="img" aria-label="{}" {}>{}').format(label, Markup(view), Markup(body))


def trend(
    label: str, days: Sequence[object], style: str, *series: Sequence[float | None]
) -> Markup:
    """A line over releases. Optional further series are the low and high bounds, and a baseline."""
    return _trend(label, tuple(map(str, days)), style, tuple(map(tuple, series)))


@lru_cache(maxsize=32)
def _trend(label: str, days: tuple[str, ...], style: str, series: tuple[Any, ...]) -> Markup:
    values = np.array(series, float)
    known = np.flatnonzero(~np.isnan(values[0]))
    line, *others = values[:, known]
    with canvas(300, 130, left=58, bottom=22, pad=8) as axes:
        axes.plot(known, line, "o-", color=COLOURS["accent"], markersize=5, clip_on=False)
        if others:
            low, high, baseline = others
            axes.vlines(known, low, high, color=COLOURS["accent"], alpha=0.3, linewidth=5)
            axes.plot(known, baseline, "s--", color=COLOURS["muted"], markersize=4, linewidth=1)
        else:
            axes.set_ylim(0, line.max() * 1.15 or 1)
        axes.set_xlim(-0.2 * (len(days) - 1), 1.2 * (len(days) - 1))
        axes.set_xticks([0, len(days) - 1], [days[0], days[-1]])
        axes.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5], integer="," in style))
        axes.yaxis.set_major_formatter(lambda value, _: style.format(value))
        return as_svg(axes, label)


def sentiment_over_time(periods: Sequence[Period]) -> Markup:
    days = dates.date2num([each.start for each in periods])
    shares = np.array([each.sentiment for each in periods], float)
    reviews = np.array([each.reviews for each in periods])
    unit, known = periods[0].unit, ~np.isnan(shares)
    with canvas(440, 200, left=42, bottom=22, pad=14) as axes:
        liked = [each.liked for each in periods]
        axes.plot(days, liked, "--", color=COLOURS["muted"], linewidth=1, clip_on=False)
        axes.plot(days[known], shares[known], color=COLOURS["accent"], linewidth=2, clip_on=False)
        areas = 8 + 70 * reviews / reviews.max()
        axes.scatter(days, shares, areas, COLOURS["accent"], linewidths=0, clip_on=False, zorder=3)
        axes.set_ylim(0, 1)
        axes.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
        shown = periods[:: len(periods) // 5 + 1]
        names = [f"{each.start:%Y}" if unit == "year" else f"{each.start:%b %Y}" for each in shown]
        axes.set_xticks(dates.date2num([each.start for each in shown]), names)
        return as_svg(axes, f"Sentiment and the share of 4 or 5 stars, by {unit}")
