from datetime import date

import numpy as np

from tests.registry.test_gate import METRO, measured
from yelp_pipeline.registry.card import model_card
from yelp_pipeline.registry.decisions import MAX_DECISIONS, Decision
from yelp_pipeline.registry.gate import compare
from yelp_pipeline.registry.records import GateResult, Provenance

DAYS = {"as_of": date(2021, 2, 1), "trained_until": date(2021, 1, 1)}
PROVENANCE = Provenance(training_key="key", features_version=1, **DAYS)


def card_of(comparison):
    result = GateResult(verdict="rejected", reason="", comparison=comparison)
    return model_card("rating", PROVENANCE, result, synthetic=False)


def test_a_card_gives_the_figure_of_the_slice_that_decided():
    comparison = compare(measured(np.where(METRO == "small", 0.0, 1.0), 1), measured(0.5, 2))
    gain = comparison.slice_gains["metro small"]
    assert gain.low < -0.5 < gain.high < 0
    card = card_of(comparison)
    assert f"- Over the champion in metro small: {gain.mean:.4f} ({gain.low:.4f} to " in card
    assert "**" not in card and "|" not in card


def test_a_card_claims_no_measurement_that_was_not_made():
    assert "was not measured" in card_of(None) and "was measured" not in card_of(None)


def test_decisions_are_listed_newest_first_once_each_and_as_text():
    text, at = "A person's own words.", "2021-02-03T04:05:06+00:00"
    for number in [*range(9), 8]:
        text = Decision("held", "ann", f"<img> [x](y)\n\n{number}", at).prepend_to(text)
    *decisions, rest = text.split("\n\n")
    assert decisions[0] == "Held (ann, 2021-02-03 04:05 UTC). &lt;img> &#91;x](y) 8"
    assert (len(set(decisions)), rest) == (MAX_DECISIONS, "A person's own words.")
