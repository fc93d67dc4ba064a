from itertools import islice

import pytest

from afterheat.core.parallel import parallel_map, using_workers
from afterheat.core.study.result import Method
from afterheat.core.study.search import best_trial, search


def suggest(trial):
    return {"x": trial.suggest_float("x", -5, 5)}


def parabola(params):
    return Method("", {"loss": (params["x"] - 1) ** 2}, curves={"loss": [2.0, 1.0]})


def test_a_resumed_search_repeats_no_trial_and_ends_as_the_whole_one(tmp_path):
    calls = []

    def counted(params):
        calls.append(params["x"])
        return parabola(params)

    list(islice(search("s", suggest, counted, 30, 0, tmp_path), 13))
    resumed = list(search("s", suggest, counted, 30, 0, tmp_path))
    assert len(calls) == len(set(calls)) == 30
    assert resumed == list(search("s", suggest, parabola, 30, 0))
    assert best_trial(resumed).params["x"] == pytest.approx(1, abs=0.3)


def test_the_number_of_workers_changes_nothing():
    with using_workers(2):
        spread = list(search("s", suggest, parabola, 7, 1))
        assert parallel_map(lambda n: sum(parallel_map(abs, [-n, n])), [1, 2, 3]) == [2, 4, 6]
    assert spread == list(search("s", suggest, parabola, 7, 1))


def test_a_diverged_trial_never_wins():
    trials = [Method("a", {"loss": float("nan")}), Method("b", {"loss": 3.0})]
    assert best_trial(trials).name == "b"
