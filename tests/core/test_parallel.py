import threading
import time

import pytest

from yelp_pipeline.core.parallel import both, parallel_map
from yelp_pipeline.core.resources import limits


def test_maps_keep_their_order_and_share_the_threads_when_nested(monkeypatch):
    monkeypatch.setattr(limits, "threads", 3)
    used = set()

    def square(number):
        used.add(threading.current_thread())
        time.sleep(0.002 * (number % 3))
        return number * number

    sums = parallel_map(lambda count: sum(parallel_map(square, range(count))), range(8))
    assert list(sums) == [0, 0, 1, 5, 14, 30, 55, 91]
    assert 1 < len(used) <= 3


def test_an_inner_map_gets_the_thread_that_the_outer_one_has_finished_with(monkeypatch):
    monkeypatch.setattr(limits, "threads", 2)
    meeting = threading.Barrier(2, timeout=30)

    def meet():
        return sorted(parallel_map(lambda _: meeting.wait(), range(2)))

    assert both(meet, lambda: "quick") == ([0, 1], "quick")


@pytest.mark.parametrize("threads", [1, 2])
def test_a_failure_deep_inside_reaches_the_caller(monkeypatch, threads):
    monkeypatch.setattr(limits, "threads", threads)

    with pytest.raises(ZeroDivisionError):
        both(lambda: list(parallel_map(lambda number: 1 / number, range(-9, 9))), int)
