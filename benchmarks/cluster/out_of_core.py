"""Fits on a local Dask cluster: of files larger than its memory, and of persisted data against dask-glm.

    python benchmarks/cluster/out_of_core.py

It needs the `dask` extra, so it lies outside the package that asv imports.
dask-glm 0.4, which holds dask-ml's solvers, needs SciPy below 1.18 for its L-BFGS.
Without dask-glm, the rival is SciPy's L-BFGS over Dask array operations.
"""

import argparse
import tempfile
import warnings
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait
from scipy.optimize import minimize
from scipy.special import expit

from fastlogreg import LogisticRegression

FEATURES, CHUNK_ROWS, WORKERS = 50, 100_000, 2
CHUNK_BYTES = 8 * FEATURES * CHUNK_ROWS
ACCURACY = 1e-8  # the relative gap in the objective that every fit must reach


def make_chunk(seed):
    """Columns of unit variance, with a correlation of 0.7 between neighbours."""
    random = np.random.default_rng(seed)
    lags = np.abs(np.subtract.outer(np.arange(FEATURES), np.arange(FEATURES)))
    X = random.uniform(-(3**0.5), 3**0.5, (CHUNK_ROWS, FEATURES)) @ np.linalg.cholesky(0.7**lags).T
    coef = np.random.default_rng(0).normal(scale=2 / FEATURES**0.5, size=FEATURES)
    return X, (random.random(CHUNK_ROWS) < expit(X @ coef)).astype(float)


def write_chunk(folder, index):
    for name, values in zip("Xy", make_chunk(index + 1), strict=True):
        np.save(folder / f"{name}{index}.npy", values)


def read_chunks(folder, count):
    def stack(name, shape):
        files = [
            dask.delayed(np.load)(folder / f"{name}{index}.npy", mmap_mode="r") for index in range(count)
        ]
        return da.concatenate([da.from_delayed(file, shape, float) for file in files])

    return stack("X", (CHUNK_ROWS, FEATURES)), stack("y", (CHUNK_ROWS,))


def timed(client, fit, *arguments):
    """The result, the seconds and the rounds."""
    rounds = []

    def scheduler(*graph, **options):
        rounds.append(1)
        return client.get(*graph, **options)

    with dask.config.set(scheduler=scheduler):
        start = perf_counter()
        return fit(*arguments), perf_counter() - start, len(rounds)


def objective(coef, X, y):
    """The loss and its gradient, on Dask or NumPy arrays."""
    margins = X @ coef
    return dask.compute((np.logaddexp(0, margins) - y * margins).sum(), (expit(margins) - y) @ X)


def fit_ours(X, y, tol=ACCURACY**0.5):
    """With no penalty and no intercept, the one problem that all of dask-glm's solvers share with ours."""
    return LogisticRegression(alpha=0, fit_intercept=False, tol=tol).fit(X, y).coef_[0]


def fit_scipy(X, y, max_iter, callback=None):
    options = {"maxiter": max_iter, "ftol": 0, "gtol": 0}
    return minimize(
        objective, np.zeros(FEATURES), (X, y), "L-BFGS-B", True, callback=callback, options=options
    ).x


def lbfgs_iterations(X, y, enough):
    values = []

    def record(intermediate_result):
        values.append(intermediate_result.fun)
        if values[-1] <= enough:
            raise StopIteration

    fit_scipy(X, y, 1000, record)
    return len(values)


def newton_iterations(X, y, enough):
    coef, count = np.zeros(FEATURES), 0
    while (result := objective(coef, X, y))[0] > enough:
        chance = expit(X @ coef)
        coef, count = coef - np.linalg.solve(X.T * (chance * (1 - chance)) @ X, result[1]), count + 1
    return count


def rivals(X, y, enough):
    """Each is told the fewest iterations that reach the accuracy, found here in memory, so it wastes none."""
    if not find_spec("dask_glm"):
        return {"SciPy L-BFGS": partial(fit_scipy, max_iter=lbfgs_iterations(X, y, enough))}
    from dask_glm.algorithms import lbfgs, newton

    settings = {"tol": 0, "normalize": False}
    return {
        "dask-glm L-BFGS": partial(lbfgs, max_iter=lbfgs_iterations(X, y, enough), **settings),
        "dask-glm Newton": partial(
            newton, max_iter=newton_iterations(X, y, enough) - 1, **settings
        ),  # does one more
    }


def show_scaling(client, folder, count, memory):
    print(f"From .npy files, on {WORKERS} workers with {memory / 1e6:.0f} MB in all")
    for chunks in (count // 10, 3 * count // 10, count):
        _, seconds, rounds = timed(client, LogisticRegression().fit, *read_chunks(folder, chunks))
        size = chunks * CHUNK_BYTES
        print(
            f"  {size / 1e9:5.2f} GB, {size / memory:3.1f} x memory: {seconds:6.2f} s, "
            f"{seconds / size * 1e9:5.2f} s/GB, {rounds} rounds",
            flush=True,
        )


def show_comparison(client, folder, chunks):
    local = dask.compute(*read_chunks(folder, chunks), scheduler="sync")
    least = objective(fit_ours(*local, 1e-8), *local)[0]
    X, y = dask.persist(*(values.map_blocks(np.array) for values in read_chunks(folder, chunks)))
    wait([X, y])
    print(f"Persisted, {len(y):,} x {FEATURES} in {chunks} chunks")
    times = []
    for name, fit in ({"fastlogreg": fit_ours} | rivals(*local, least * (1 + ACCURACY))).items():
        fit(X[::1000], y[::1000], **({"max_iter": 1} if times else {}))  # the workers import it
        coef, seconds, rounds = timed(client, fit, X, y)
        times.append(seconds)
        print(
            f"  {name:16} {seconds:6.2f} s, {seconds / times[0]:4.1f} x, {rounds} rounds, "
            f"relative gap {objective(coef, *local)[0] / least - 1:.1e}",
            flush=True,
        )


@contextmanager
def local_cluster(memory):
    with (
        LocalCluster(
            n_workers=WORKERS, threads_per_worker=1, memory_limit=memory // WORKERS, host="127.0.0.1",
            dashboard_address=None, scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):  # fmt: skip
        yield client


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--worker-megabytes", type=int, default=500, help="each worker's limit; 0 skips that part"
    )
    parser.add_argument("--persisted-chunks", type=int, default=8, help="of 40 MB each; 0 skips that part")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*fuse_ave_width")
    memory = WORKERS * arguments.worker_megabytes * 10**6
    count = 10 * -(-3 * memory // (10 * CHUNK_BYTES))
    with tempfile.TemporaryDirectory() as name:
        folder, files = Path(name), max(count, arguments.persisted_chunks)
        dask.compute([dask.delayed(write_chunk)(folder, index) for index in range(files)])
        if arguments.persisted_chunks:
            with local_cluster(memory=0) as client:  # no limit, which the rivals' copies would meet
                show_comparison(client, folder, arguments.persisted_chunks)
        if count:
            with local_cluster(memory) as client:
                LogisticRegression().fit(*read_chunks(folder, 4))  # the workers import it
                show_scaling(client, folder, count, memory)


if __name__ == "__main__":
    main()
