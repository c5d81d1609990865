"""A backtest's results, as tables of text and as a plot."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from yelp_pipeline.backtest.request import Window
from yelp_pipeline.backtest.summary import EVERYONE, Row
from yelp_pipeline.learning.plots import CHARACTER_INCHES, GREY, new_figure
from yelp_pipeline.settings.recommenders import BASELINE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SYNTHETIC = "The data is synthetic, so these are not results."


@dataclass
class Backtest:
    windows: list[Window]
    lists: list[Row]
    models: list[Row]
    synthetic: bool
    folder: Path
    """It holds `lists.csv` and `ndcg.png`, and `models.csv` if other models differ."""
    run_id: str
    mlflow_url: str

    def headline(self) -> str:
        overall = (row for row in self.lists if row["slice"] == EVERYONE)
        scores = "; ".join(f"{row['recommender']} {row['ndcg_at_10']:.4f}" for row in overall)
        return f"NDCG@10: {scores}. {SYNTHETIC if self.synthetic else ''}".strip()

    def text(self, slices: bool = True) -> str:
        spans = ", ".join(f"{each.as_of} to {each.until}" for each in self.windows)
        rows = [row for row in self.lists if slices or row["slice"] == EVERYONE]
        parts = [f"Lists scored on {spans}, with 95% intervals.", self._lists_table(rows)]
        if self.models:
            parts += ["Other models, on the held-out days before each date.", self._models_table()]
        return "\n\n".join([*parts, SYNTHETIC] if self.synthetic else parts)

    def _lists_table(self, rows: list[Row]) -> str:
        return _table(
            {
                "Slice": row["slice"],
                "Recommender": row["recommender"],
                "Users": f"{row['users']:,}",
                "NDCG@10": _figure(row, "ndcg_at_10", ".4f"),
                "Over popularity": _figure(row, "over_popularity", "+.4f"),
                f"Over {rows[0]['recommender']}": _figure(row, "over_first", "+.4f"),
                "Disappointed": _figure(row, "share_disappointed", ".1%"),
            }
            for row in rows
        )

    def _models_table(self) -> str:
        return _table(
            {
                "Model": f"{row['model']}, {row['score_name']}",
                "Settings of": row["recommender"],
                "Rows": f"{row['rows']:,}",
                "Score": _figure(row, "score", ".4f"),
                f"Over {self.models[0]['recommender']}": _figure(row, "over_first", "+.4f"),
            }
            for row in self.models
        )

    def save(self) -> None:
        self.folder.mkdir(parents=True)
        for name, rows in {"lists": self.lists, "models": self.models}.items():
            if rows:
                pd.DataFrame(rows).to_csv(self.folder / f"{name}.csv", index=False)
        self._plot().savefig(self.folder / "ndcg.png")

    def _plot(self) -> "Figure":
        table = pd.DataFrame(self.lists)
        slices, labels = table.drop_duplicates("slice"), table["recommender"].unique()
        names = [f"{row.slice} ({row.users:,} users)" for row in slices.itertuples()]
        left = 0.4 + CHARACTER_INCHES * max(map(len, names))
        height = 1.2 + len(names) * (0.15 + 0.1 * len(labels))
        figure, axes = new_figure(left + 6, height, left)
        for label, shift in zip(labels, np.linspace(-0.25, 0.25, len(labels)), strict=True):
            rows, heights = table[table["recommender"] == label], np.arange(len(names)) + shift
            marker, colour = ("x", GREY) if label == BASELINE else ("o", None)
            [points] = axes.plot(rows["ndcg_at_10"], heights, marker, color=colour, label=label)
            ends = rows["ndcg_at_10_low"], rows["ndcg_at_10_high"]
            axes.hlines(heights, *ends, color=points.get_color())
        axes.set_yticks(range(len(names)), names, parse_math=False)
        note = " (synthetic data)" if self.synthetic else ""
        axes.set(xlabel=f"NDCG@10, with 95% interval{note}", xlim=(0, None))
        axes.invert_yaxis()
        legend = figure.legend(loc="upper center", ncols=len(labels), frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
        return figure


def _figure(row: Row, name: str, style: str) -> str:
    if row[name] is None:
        return ""
    return f"{row[name]:{style}} ({row[f'{name}_low']:{style}} to {row[f'{name}_high']:{style}})"


def _table(rows: Iterable[dict[str, str]]) -> str:
    """Plain columns, which read alike in a terminal, a task's log and MLflow. Empty ones go."""
    columns = [[name, *cells] for name, cells in pd.DataFrame(rows).items() if any(cells)]
    padded = ([cell.ljust(max(map(len, column))) for cell in column] for column in columns)
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))
