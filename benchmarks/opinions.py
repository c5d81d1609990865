"""Whether later reviews name our dishes, and whether aspect scores foretell later complaints.

A later review complains if its raw text matches the aspect's pattern below. The label uses neither
the sentiment model nor the review's stars, which would each favour one side. The patterns were
written by a language model, and they share some words, such as "rude", with the aspects' seeds.
"""

import re
import time
from collections.abc import Iterator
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
TEXTS = """
    CREATE TABLE texts AS SELECT business_id, stars, text, date >= $split AS is_later
    FROM read_json($files, sample_size = -1) WHERE text IS NOT NULL"""
LATER_COMPLAINTS = """
    SELECT business_id, count(*) AS reviews,
        count(*) FILTER (regexp_matches(lower(text), $pattern)) AS complaints
    FROM texts WHERE is_later GROUP BY ALL ORDER BY ALL"""
LATER_LIKES = """
    SELECT business_id, text FROM texts SEMI JOIN restaurants USING (business_id)
    WHERE is_later AND stars >= 4 AND business_id IN (
        SELECT business_id FROM texts WHERE NOT is_later GROUP BY ALL HAVING count(*) >= 20)
    ORDER BY ALL"""


def accuracy(bench: Bench) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        write_opinions(open_inputs(bench.phoenix_home), Path(folder))
        dishes = pd.read_parquet(Path(folder) / "restaurant_dishes.parquet")
        aspects = pd.read_parquet(Path(folder) / "restaurant_aspects.parquet")
    restaurants = pd.read_parquet(bench.phoenix_home / "published/current/restaurants.parquet")
    source = {"files": str(bench.phoenix / "*review.json*"), "split": STANDARD_SPLIT}
    connection = duckdb.connect().execute(TEXTS, source).register("restaurants", restaurants)
    yield dishes_row(dishes, connection.sql(LATER_LIKES).df())
    for aspect, pattern in COMPLAINTS.items():
        later = connection.execute(LATER_COMPLAINTS, {"pattern": rf"\b({pattern})\b"}).df()
        scores = aspects[aspects["aspect"] == aspect].merge(restaurants[["business_id", "stars"]])
        yield aspect_row(aspect, scores.merge(later))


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


def dishes_row(dishes: pd.DataFrame, likes: pd.DataFrame) -> Row:
    """Words like "food" are named in any restaurant's reviews, so the ratio matters too."""

    def words(text: str) -> str:
        return f" {' '.join(re.findall('[a-z0-9]+', text.lower()))} "

    top, texts = dishes[dishes["rank"] <= 3], likes["text"].map(words)
    menus = top["dish"].map(words).groupby(top["business_id"]).agg(list).to_dict()

    def share(places: pd.Series) -> float:
        pairs = zip(texts, places, strict=True)
        return np.mean([any(dish in text for dish in menus.get(at, [])) for text, at in pairs])

    own = share(likes["business_id"])
    shuffled = (likes["business_id"].sample(frac=1, random_state=seed) for seed in range(10))
    others = np.mean([share(places) for places in shuffled])
    return Row(
        "Later reviews of 4 or 5 stars that name one of the first three dishes",
        f"{own:.1%} ({own / others:.1f} times as often)",
        f"Another restaurant's dishes: {others:.1%}",
        "30%, 10 times as often",
        bool(own >= 0.3 and own >= 10 * others),
    )


def aspect_row(aspect: str, places: pd.DataFrame) -> Row:
    """`places` has each restaurant's score and earlier stars, and its later counts."""
    ours, peer = aucs(places)
    # Reviews of one restaurant are not independent, so whole restaurants are resampled.
    draws = np.random.default_rng(0).integers(len(places), size=(RESAMPLES, len(places)))
    gains = [np.subtract(*aucs(places.iloc[rows])) for rows in draws]
    low, high = np.quantile(gains, [0.025, 0.975])
    complaints, reviews = places[["complaints", "reviews"]].sum()
    return Row(
        f"Later complaints about {aspect} ({complaints:,} in {reviews:,} reviews)",
        f"AUC {ours:.3f} ({ours - peer:+.3f}, 95% interval {low:+.3f} to {high:+.3f})",
        f"Mean stars: AUC {peer:.3f}",
        "higher, with an interval above zero",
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
