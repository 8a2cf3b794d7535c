"""Threads change no bits, survive a fork, and stop for Ctrl-C."""

import _thread
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from optimality import Problem
from problems import LAYOUTS, make_data, solve_problem

from fastlogreg.objective import thread_count


def fit(layout="c", l1_ratio=0):
    X, y = make_data(6000, 40, 3)
    return solve_problem(Problem(LAYOUTS[layout](X), y, l1_ratio=l1_ratio)).coef


@pytest.mark.parametrize(("layout", "l1_ratio"), [("c", 0), ("csr", 1), ("csc", 0)])
def test_fits_side_by_side_equal_one_alone(layout, l1_ratio):
    alone = fit(layout, l1_ratio)
    with ThreadPoolExecutor(3) as pool:
        for coef in pool.map(fit, [layout] * 6, [l1_ratio] * 6):
            assert_array_equal(coef, alone)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_fits():
    alone = fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit).get(120), alone)


@pytest.mark.parametrize("solver", ["auto", "newton-cholesky", "newton-cd", "saga"])
def test_an_interrupt_leaves_the_pool_usable(solver):
    alone, problem = fit(), Problem(*make_data(20_000, 100, 3))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        while True:
            solve_problem(problem, solver, tol=0)
    assert_array_equal(fit(), alone)


def test_thread_limits(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = thread_count()
    assert [thread_count(n_jobs) for n_jobs in (1, -1, -2, 10**6)] == [1, cores, max(cores - 1, 1), cores]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count(-1) == 1
