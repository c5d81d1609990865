"""Whether an aspect's score foretells later complaints about it better than the mean stars do.

A later review complains if its raw text matches the aspect's pattern below. The label uses neither
the sentiment model nor the review's stars, which would each favour one side. The patterns were
written by a language model, and they share some words, such as "rude", with the aspects' seeds.
"""

import time
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.harness import STANDARD_SPLIT, Bench, Row, timed
from benchmarks.restaurants import open_inputs
from yelp_pipeline.opinions.tables import write_opinions

RESAMPLES = 1000
MAX_SECONDS = 1.2
BAD = "(bad|poor|terrible|horrible|awful|lousy|mediocre|disappointing|lacking|subpar|worst)"


def bad(nouns: str) -> str:
    return rf"{BAD} (\w+ )?({nouns})|({nouns}) (was|is|were|are) (\w+ )?{BAD}"


COMPLAINTS = {
    "food": bad("food|meal")
    + "|bland|tasteless|flavorless|soggy|overcooked|undercooked|stale|inedible|rubbery",
    "service": bad("service|server|waiter|waitress|staff")
    + "|rude|ignored|inattentive|unfriendly|unprofessional|never (checked|apologized|refilled)",
    "price": "over ?-?priced|(too|very|so|bit|little) (expensive|pricey|pricy)|rip ?-?off"
    + "|not worth the (price|money|cost)|prices (are|were) (\\w+ ){0,2}(high|steep)",
    "ambience": bad("atmosphere|ambi[ae]nce|decor|music")
    + "|(too|very|so|really) (loud|noisy|dark)|cramped|dingy|dirty|run ?-?down|outdated",
    "wait": "(took|waited|waiting|takes) (forever|too long)|long wait|slow service"
    + r"|(was|is|very|so|bit|little) slow|waited (\w+ ){0,2}([2-9]\d min\w*|an hour)",
}
LATER = """
    SELECT business_id, count(*) AS reviews,
        count(*) FILTER (regexp_matches(lower(text), $pattern)) AS complaints
    FROM later GROUP BY ALL ORDER BY ALL"""


def accuracy(bench: Bench) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        write(bench.phoenix_home, Path(folder))
        scores = pd.read_parquet(Path(folder) / "restaurant_aspects.parquet")
    stars = pd.read_parquet(bench.phoenix_home / "published/current/restaurants.parquet")
    yield from compare(scores.merge(stars, on="business_id"), bench.phoenix, STANDARD_SPLIT)


def speed(bench: Bench) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        ours = timed(write, bench.phoenix_home, Path(folder))
    met = ours.seconds <= MAX_SECONDS
    yield Row("Dishes and aspects on Phoenix", str(ours), "", f"{MAX_SECONDS} s", met)


def write(home: Path, folder: Path) -> tuple[float, None]:
    inputs = open_inputs(home)
    write_opinions(inputs, folder)  # Loads the compiled code, as earlier steps of a run have.
    start = time.perf_counter()
    write_opinions(inputs, folder)
    return time.perf_counter() - start, None


def compare(scores: pd.DataFrame, source: Path, split: date) -> Iterator[Row]:
    """`scores` has the published aspects, with each restaurant's mean `stars` before the split."""
    connection = duckdb.connect().execute(
        """CREATE TABLE later AS SELECT business_id, text FROM read_json(?, sample_size = -1)
        WHERE date >= ? AND text IS NOT NULL""",
        [str(source / "*review.json*"), split],
    )
    for aspect, pattern in COMPLAINTS.items():
        later = connection.execute(LATER, {"pattern": rf"\b({pattern})\b"}).df()
        places = scores[scores["aspect"] == aspect].merge(later, on="business_id")
        ours, peer = aucs(places)
        # Reviews of one restaurant are not independent, so whole restaurants are resampled.
        draws = np.random.default_rng(0).integers(len(places), size=(RESAMPLES, len(places)))
        gains = [np.subtract(*aucs(places.iloc[rows])) for rows in draws]
        low, high = np.quantile(gains, [0.025, 0.975])
        yield Row(
            f"Later complaints about {aspect} ({places['complaints'].sum():,} "
            f"in {places['reviews'].sum():,} reviews)",
            f"AUC {ours:.3f} ({ours - peer:+.3f}, 95% interval {low:+.3f} to {high:+.3f})",
            f"Mean stars: AUC {peer:.3f}",
            "higher",
            bool(low > 0),
        )


def aucs(places: pd.DataFrame) -> tuple[float, float]:
    """How well a low score, and low stars, rank the later reviews that complain above the rest."""
    complains = np.repeat([True, False], len(places))
    counts = np.r_[places["complaints"], places["reviews"] - places["complaints"]]
    ours, peer = (
        roc_auc_score(complains, -np.tile(places[name], 2), sample_weight=counts)
        for name in ("score", "stars")
    )
    return ours, peer
