"""Cross-validation and a summary on a local Dask cluster, from Parquet files larger than its memory.

    python benchmarks/cluster/tables.py

The table has a text column in use, and another that is not. A worker is lost during each search and
each summary. The script fails if a result on two of the files differs from that in memory.
"""

import argparse
import os
import tempfile
from pathlib import Path
from time import perf_counter

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from out_of_core import WORKERS, local_cluster
from scipy.special import expit

from fastlogreg import LogisticRegression, LogisticRegressionCV, summary

NUMBERS, FILE_ROWS = [f"x{column}" for column in range(30)], 50_000
FEATURES, REGIONS = [*NUMBERS, "region"], np.array([f"region {number}" for number in range(20)])


def write_file(folder, index):
    random, truth = np.random.default_rng(index + 1), np.random.default_rng(0)
    X, regions = random.normal(size=(FILE_ROWS, len(NUMBERS))), random.integers(len(REGIONS), size=FILE_ROWS)
    margins = X @ truth.normal(0, 0.3, len(NUMBERS)) + truth.normal(0, 0.5, len(REGIONS))[regions]
    table = pd.DataFrame(X, columns=NUMBERS).assign(
        region=REGIONS[regions],
        y=random.random(FILE_ROWS) < expit(margins),
        comment=random.integers(2**62, size=FILE_ROWS).astype(str),
    )
    table.to_parquet(path := folder / f"{index:04}.parquet")
    return path


def fit(table):
    return LogisticRegression().fit(table[FEATURES], table.y).coef_


def search(table):
    """Five folds times ten strengths."""
    return LogisticRegressionCV(use_legacy_attributes=False).fit(table[FEATURES], table.y).scores_


def errors(table):
    model = LogisticRegression(alpha=0).fit(table[FEATURES], table.y)
    return summary(model, table[FEATURES], table.y).table["std_err"]


def losing_a_worker(table, log):
    """The same table, but the worker that makes the fourth read of its first partition exits."""

    def read(rows, partition_info=None):
        if partition_info and partition_info["number"] == 0:
            with open(log, "a") as file:
                print(os.getpid(), file=file)
            if len(log.read_text().split()) == 4:
                os._exit(1)
        return rows

    used = table[[*FEATURES, "y"]]
    return used.map_partitions(read, meta=used._meta)


def seconds_of(task, table):
    start = perf_counter()
    task(table)
    return perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--worker-megabytes", type=int, default=600, help="each worker's limit")
    parser.add_argument(
        "--multiple", type=float, default=2.0, help="the files' size over the workers' memory"
    )
    arguments = parser.parse_args()
    memory = WORKERS * arguments.worker_megabytes * 10**6
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        size = write_file(folder, 0).stat().st_size
        count = max(int(arguments.multiple * memory / size) + 1, 2)
        files = dask.compute([dask.delayed(write_file)(folder, index) for index in range(count)])[0]
        with local_cluster(memory):
            small, table = dd.read_parquet(files[:2]), dd.read_parquet(files)
            for task in search, errors:
                found = task(losing_a_worker(small, folder / f"small {task.__name__}.log"))
                assert_allclose(found, task(small.compute()), rtol=1e-4)
            total = count * size
            print(f"{total / 1e9:.2f} GB of Parquet, {total / memory:.1f} x the workers' memory")
            single = seconds_of(fit, table)
            print(f"  fit    {single:7.2f} s", flush=True)
            for task in search, errors:
                log = folder / f"{task.__name__}.log"
                seconds = seconds_of(task, losing_a_worker(table, log))
                assert len(log.read_text().split()) > 4
                cost = f"{seconds:7.2f} s, {seconds / single:.1f} fits"
                print(f"  {task.__name__:6} {cost}, with a lost worker", flush=True)


if __name__ == "__main__":
    main()
