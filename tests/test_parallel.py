"""run_in_order: order, failures and memory. Events force each schedule."""

import itertools
import threading

import pytest

from cytrain.parallel import map_in_order, run_in_order

PATIENCE = 60


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("count", [0, 1, 3000])
def test_every_item_is_committed_once_and_in_order(threads, count):
    assert map_in_order(str, iter(range(count)), threads) == [str(n) for n in range(count)]


def test_work_that_finishes_backwards_is_committed_forwards():
    done = [threading.Event() for _ in range(5)]
    done[-1].set()

    def work(number):
        assert done[number + 1].wait(PATIENCE)
        done[number].set()
        return number

    assert map_in_order(work, range(4), 4) == [0, 1, 2, 3]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("place", ["items", "work", "commit"])
def test_a_failure_stops_endless_work_and_is_raised(threads, place):
    def failing(here):
        def step(number):
            if (here, number) == (place, 50):
                raise KeyError(place)
            return number

        return step

    committed, before = [], threading.active_count()
    with pytest.raises(KeyError, match=place):
        run_in_order(
            map(failing("items"), itertools.count()),
            failing("work"),
            lambda number: committed.append(failing("commit")(number)),
            threads,
        )
    assert committed == list(range(len(committed)))
    assert len(committed) <= 50
    assert threading.active_count() == before


def test_results_do_not_pile_up_behind_a_slow_item():
    far_ahead, piled_up = threading.Event(), []

    def work(number):
        if number == 0:
            piled_up.append(far_ahead.wait(0.3))
        elif number == 500:
            far_ahead.set()
        return number

    assert map_in_order(work, range(1000), 3) == list(range(1000))
    assert piled_up == [False]


def test_the_work_is_done_even_if_no_thread_can_start(monkeypatch):
    def refuse(self):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    results = []
    run_in_order(range(20), abs, results.append, 4)
    assert results == list(range(20))
