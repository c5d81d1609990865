"""What an experiment yields: tables, figures, and conclusions about a paper's claims."""

import io
import textwrap
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yelp_pipeline.evaluation.bootstrap import interval

PRINTED, MEASURED, OURS = "As printed", "Measured here", "Our default model"

Rows = Mapping[str, Mapping[str, Any]]


@dataclass
class ReportTable:
    key: str
    title: str
    cells: pd.DataFrame
    """Its columns have two levels: where the figures come from, and what they measure."""
    note: str = ""

    @classmethod
    def of(cls, key: str, title: str, groups: Mapping[str, Rows], note: str = "") -> Self:
        frames = {
            name: pd.DataFrame(list(rows.values()), list(rows), dtype=object)
            for name, rows in groups.items()
        }
        return cls(key, title, pd.concat(frames, axis=1, sort=False), note)

    @classmethod
    def beside_printed(cls, key: str, groups: Mapping[str, Rows], note: str = "") -> Self:
        paper = _printed()[key]
        rows = {
            name: dict(zip(paper["columns"], values, strict=True))
            for name, values in paper["rows"].items()
        }
        return cls.of(key, paper["title"], {PRINTED: rows, **groups}, note)

    @classmethod
    def of_values(cls, key: str, values: Mapping[str, Any], note: str) -> Self:
        """One column of measured values, beside the printed ones."""
        rows = {name: {"Value": value} for name, value in values.items()}
        return cls.beside_printed(key, {MEASURED: rows}, note)


@dataclass
class Plot:
    key: str
    title: str
    figure: Figure

    @cached_property
    def png(self) -> bytes:
        self.figure.savefig(file := io.BytesIO(), format="png", dpi=100)
        return file.getvalue()


@dataclass
class Conclusion:
    claim: str
    outcome: Literal["Held", "Did not hold", "Not shown", "Not measured"]
    """A claim is not shown when the difference is within chance, and not measured without data."""
    evidence: str

    @classmethod
    def that(cls, claim: str, held: bool | np.bool_, evidence: str) -> Self:
        return cls(claim, "Held" if held else "Did not hold", evidence)

    @classmethod
    def on_gains(cls, claim: str, gains: np.ndarray, quantity: str, context: str = "") -> Self:
        """Judge a claim that the mean of paired, per-row differences is above zero."""
        if len(gains) < 2:
            return cls(claim, "Not shown", "There are too few rows to tell.")
        gain, low, high = interval(gains)
        evidence = f"{context} {quantity}: {gain:+.4f} (95% interval {low:+.4f} to {high:+.4f})."
        if low > 0 or high < 0:
            return cls.that(claim, low > 0, evidence.strip())
        return cls(claim, "Not shown", evidence.strip())


Finding = ReportTable | Plot | Conclusion


@dataclass(eq=False)
class ReportSection:
    paper: str
    title: str
    findings: list[Finding] = field(default_factory=list)
    seconds: float = 0

    @property
    def verdicts(self) -> list[Conclusion]:
        return [each for each in self.findings if isinstance(each, Conclusion)]

    @property
    def tables(self) -> list[ReportTable]:
        return [each for each in self.findings if isinstance(each, ReportTable)]

    @property
    def plots(self) -> list[Plot]:
        return [each for each in self.findings if isinstance(each, Plot)]


def excerpt(text: str) -> str:
    return textwrap.shorten(text, 400)


@cache
def _printed() -> dict[str, Any]:
    """Parse numbers as decimals, so that each keeps the digits that the paper prints."""
    text = Path(__file__).with_name("printed.toml").read_text(encoding="utf-8")
    return tomllib.loads(text, parse_float=Decimal)
