import threading
import time

from yelp_pipeline.core.resources import limits, parallel_map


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
