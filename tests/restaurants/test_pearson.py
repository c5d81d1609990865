import numpy as np
import pandas as pd
import pytest

from yelp_pipeline.restaurants import pearson
from yelp_pipeline.restaurants.pearson import common_reviewers, pearson_neighbours


def neighbours(rows, count, k, **options):
    return pearson_neighbours(*np.array(rows).T, count, k, **options)


def test_a_case_worked_by_hand():
    # Each user's mean is 3, so the preferences are (2, 0, -2) and (1, -1, 0): a correlation of
    # 2 / sqrt(8 * 2) = 0.5, and three common reviewers halve it.
    stars = [[5, 4, 1, 2], [3, 2, 3, 4], [1, 3, 5, 3]]
    rows = [(user, place, each) for user, row in enumerate(stars) for place, each in enumerate(row)]
    found = neighbours(rows, 4, 2)
    assert found.businesses[0].tolist() == [1, -1]
    assert found.similarity[0].tolist() == pytest.approx([0.25, 0])


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_a_plain_computation(seed, monkeypatch):
    monkeypatch.setattr(pearson, "BLOCK", 7)
    rng = np.random.default_rng(seed)
    rows = rng.integers([0, 0, 1], [40, 25, 6], (400, 3))
    table = pd.DataFrame(rows).pivot_table(2, 0, 1)
    centred, rated = table.sub(table.mean(axis=1), axis=0), table.notna().astype(int)
    support = (rated.T @ rated).to_numpy()
    plain = np.nan_to_num(centred.round(12).corr().to_numpy() * support / (support + 3))
    np.fill_diagonal(plain, 0)

    found = neighbours(rows, 25, 8)
    best = -np.sort(-plain.clip(0), axis=1)[:, :8]
    assert found.similarity == pytest.approx(best, abs=1e-6)
    kept = found.businesses >= 0
    assert np.take_along_axis(plain, found.businesses, 1)[kept] == pytest.approx(best[kept])
    common = common_reviewers(rows[:, 0], rows[:, 1], found.businesses)
    assert (common == np.take_along_axis(support, found.businesses, 1) * kept).all()


def test_ties_go_to_the_lower_number_among_the_eligible():
    rows = [(0, place, 5) for place in (4, 3, 2, 1, 0)] + [(0, 5, 1), (1, 5, 5)]
    rows += [(1, place, 1) for place in range(5)]
    found = neighbours(rows, 6, 2, eligible=np.arange(6) != 1)
    assert found.businesses[[0, 1, 4]].tolist() == [[2, 3], [0, 2], [0, 2]]


def test_one_common_reviewer_gives_no_similarity_however_prolific():
    places = np.arange(5_000)
    found = pearson_neighbours(np.zeros_like(places), places, places % 5 + 1, len(places), 3)
    assert (found.businesses == -1).all()


def test_no_reviews_give_no_neighbours():
    nothing = np.empty(0, int)
    assert pearson_neighbours(nothing, nothing, nothing, 2, 1).businesses.tolist() == [[-1], [-1]]
