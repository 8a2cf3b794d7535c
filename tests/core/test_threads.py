"""Threads change no bits, survive a fork, and stop for Ctrl-C."""

import _thread
import multiprocessing
import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal
from problems import LAYOUTS, Problem, make_data, solve_problem
from scipy import sparse

from fastlogreg.matrix import as_design
from fastlogreg.objective import BinaryLoss, Objective, Penalty, SoftmaxLoss
from fastlogreg.runtime import thread_count
from fastlogreg.solvers import solve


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
    assert [thread_count(n_jobs) for n_jobs in (1, -1, -2, 300)] == [1, cores, max(cores - 1, 1), 300]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(-1), thread_count(3)) == (1, 3)


@pytest.mark.skipif(thread_count() < 2, reason="needs two cores")
@pytest.mark.parametrize("user_api", [None, "openmp"])
def test_threadpoolctl_limits_every_thread_of_the_process(user_api):
    cores = thread_count()
    with threadpoolctl.threadpool_limits(1, user_api), ThreadPoolExecutor(1) as pool:
        assert thread_count(2) == pool.submit(thread_count).result() == 1
        limited = fit()
    assert thread_count() == cores
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        assert_array_equal(limited, fit())
        with threadpoolctl.threadpool_limits(cores, user_api):
            assert thread_count() == 1
    assert thread_count() == cores  # the count that threadpoolctl restored did not become a limit


def test_threadpoolctl_lists_the_pool_once():
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["internal_api"] == "fastlogreg"]
    assert [pool["num_threads"] for pool in pools] == [thread_count()]


@pytest.mark.parametrize("launch", ["threading.Thread(target=late).start()", "atexit.register(late)"])
def test_cross_validation_after_the_main_thread_has_ended(launch):
    script = f"""if True:
        import atexit, threading
        import numpy as np
        from fastlogreg import LogisticRegressionCV
        X = np.random.default_rng(0).normal(size=(4000, 15))

        def search():
            return LogisticRegressionCV(alphas=2, n_jobs=2, verbose=1).fit(X, X[:, 0] > X[::-1, 1]).coef_

        def late():
            if threading.current_thread() is not threading.main_thread():
                threading.main_thread().join()
            print((search() == early).all())

        early = search()
        {launch}
    """
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert result.stdout.strip() == "True", result.stderr


def solve_on(n_jobs, X, y, l1_ratio):
    objective = Objective(as_design(X, n_jobs), SoftmaxLoss(y, y.max() + 1) if y.max() > 1 else BinaryLoss(y))
    return solve(objective, Penalty(objective, 30, l1_ratio))


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("layout", ["c", "fortran", "csr", "csc"])
def test_the_number_of_threads_changes_no_choice(layout, l1_ratio):
    X, y = make_data(6000, 150, 2, "correlated")
    alone, *others = (solve_on(n_jobs, LAYOUTS[layout](X), y, l1_ratio) for n_jobs in (1, 3, 16, 256))
    for solution in others:
        assert (solution.routes, solution.n_iter) == (alone.routes, alone.n_iter)
        assert_allclose(solution.coef, alone.coef, atol=1e-8)


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_memory_does_not_grow_with_the_threads(l1_ratio):
    X, y = make_data(22_000, 600, 2, "correlated")
    assert peak_bytes(lambda: solve_on(256, X, y, l1_ratio)) < X.nbytes / 2 + l1_ratio * X.nbytes / 2


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_a_wide_sparse_pass_is_split_by_columns(layout):
    rng = np.random.default_rng(0)
    columns = np.sort(rng.integers(10**5 // 50, size=(2000, 50)) + np.arange(50) * 10**5 // 50).ravel()
    X = sparse.csr_array((rng.random(10**5), columns, np.arange(2001) * 50), (2000, 10**5)).asformat(layout)
    y, coef, results = np.arange(2000) % 30, rng.normal(size=(30, 10**5)), []
    for n_jobs in 1, 16:
        objective = Objective(as_design(X, n_jobs), SoftmaxLoss(y, 30))
        results.append(objective.loss_and_gradient(coef, np.zeros(30)))
    for alone, split in zip(*results, strict=True):
        assert_allclose(split, alone, atol=1e-10)
    # One lane adds each column's entries in order, as one thread does. Lanes of rows would round otherwise.
    assert_array_equal(results[1][1], results[0][1])
