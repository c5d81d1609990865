from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array

from yelp_pipeline.evaluation import ranking

LISTS = np.array([[0, 1, 2], [0, 3, -1], [-1, -1, -1]])
STARS = csr_array([[2, 5, 0, 0, 4], [4, 4, 4, 5, 5], [0, 0, 0, 0, 5]])
LIKED = STARS >= 4
SECOND, THIRD = 1 / np.log2(3), 1 / 2


def test_ndcg_is_over_the_best_list_that_was_possible():
    expected = [SECOND / (1 + SECOND), (1 + SECOND) / (1 + SECOND + THIRD), 0]
    assert ranking.ndcg(LISTS, LIKED) == pytest.approx(expected)


def test_recall_and_hit_rate():
    assert list(ranking.recall(LISTS, LIKED)) == [1 / 2, 2 / 5, 0]
    assert list(ranking.hit_rate(LISTS, LIKED)) == [1, 1, 0]


def test_satisfaction_is_the_stars_of_listed_restaurants_that_were_visited():
    assert list(ranking.satisfaction(LISTS, STARS)) == [2, 5, 4, 5]


def test_diversity_is_the_mean_over_pairs():
    vectors = np.array([[1, 0], [0.6, 0.8], [0, 1], [0, 0], [1, 0]])
    assert ranking.diversity(LISTS, vectors) == pytest.approx([(0.4 + 1 + 0.2) / 3, 1])


def test_overlap_is_1_for_equal_lists_and_0_for_disjoint_ones():
    assert ranking.list_overlap(LISTS) == pytest.approx([1 / 6**0.5] * 2)
    assert ranking.list_overlap(np.array([[1, 2], [2, 1]])) == pytest.approx([1, 1])
    assert ranking.list_overlap(np.array([[1, 2], [3, 4]])) == pytest.approx([0, 0])
    assert len(ranking.list_overlap(LISTS[1:])) == 0


def test_overlap_agrees_with_comparing_every_pair():
    random = np.random.default_rng(0)
    lists = np.array([random.permutation(12)[:4] for _ in range(20)])
    plain = np.mean([len(set(one) & set(other)) / 4 for one, other in combinations(lists, 2)])
    assert ranking.list_overlap(lists).mean() == pytest.approx(plain)


def test_coverage():
    assert ranking.coverage(LISTS, 5) == 4 / 5


def test_lists_from_table_rows_in_any_order():
    rows = np.array([[9, 2, 5], [4, 1, 7], [9, 1, 6], [9, 3, 8]]).T
    assert ranking.as_lists(np.array([4, 6, 9]), *rows, 2).tolist() == [[7, -1], [-1, -1], [6, 5]]
