"""A change to a rule of the lists makes new lists from the same models."""

from collections import Counter

from tests.scenario import manifest_of


def test_other_rules_retrain_nothing_and_reach_the_tables_and_the_look_ups(first, monkeypatch):
    aliases, before = first.aliases(), first.lists()
    for name, value in {"SIZE": "4", "MIN_STARS": "3.3", "VARIETY": "0.06"}.items():
        monkeypatch.setenv(f"YELP_PIPELINE_LISTS__{name}", value)
    assert first.ask("run")["live"]
    assert set(first.verdicts().values()) == {"kept"} and first.aliases() == aliases
    assert manifest_of(first.live)["audit"]["figures"]["churn"] < 0.5

    def too_few_stars(rows):
        return sum(row[4] < 3.3 for row in rows if row[1] <= 4)

    after = first.lists()
    assert too_few_stars(after) < too_few_stars(before)

    # A variant and a look-up follow the release's rules, and not the settings of the moment.
    monkeypatch.undo()
    first.ask("block", *first.most_listed(1))
    assert set(Counter(row[0] for row in first.lists()).values()) == {4}
    assert len(first.ask("recommend", "--", after[0][0])["recommendations"]) == 4
