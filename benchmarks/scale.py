"""How fits scale: python -m benchmarks.scale [growth] [huge] [crowding]. It needs Linux."""

import argparse
import ctypes
import mmap
import multiprocessing
import os
from functools import partial
from time import perf_counter

import numpy as np
from scipy import sparse
from sklearn.model_selection import GridSearchCV

from fastlogreg import LogisticRegression

from . import data
from .measure import Entrant, measure

SIZES = {  # generators of a problem at some multiple of its usual size
    "dense rows": lambda times: data.correlated(200_000 * times, 100),
    "dense columns": lambda times: data.correlated(500, 10_000 * times),
    "classes": lambda times: data.correlated(20_000, 50, 10 * times),
    "text": lambda times: data.words(20_000 * times, 20_000 * times),
}
MAP_FIXED = 0x10


def _fit(X, y, _=None, **options):
    return LogisticRegression(**options).fit(X, y)


def _measured(X, y, **options):
    return measure(Entrant(partial(_fit, X, y, **options), lambda _: 0.0), limit=600)


def growth():
    print("| Ten times the | Penalty | Seconds | Growth | Extra MB | Growth |\n|---|---|--:|--:|--:|--:|")
    for name, generate in SIZES.items():
        problems = generate(1), generate(10)
        for penalty, l1_ratio in ("L2", 0), ("L1", 1):
            small, large = (_measured(*problem, alpha=3, l1_ratio=l1_ratio) for problem in problems)
            print(
                f"| {name} | {penalty} | {large.seconds:.2f} | {large.seconds / small.seconds:.1f} "
                f"| {large.extra_bytes / 1e6:.0f} | {large.extra_bytes / small.extra_bytes:.1f} |",
                flush=True,
            )


def _repeated(block, times):
    """Copies of a vector end to end, all mapped to one copy's memory. It must fill whole pages."""
    whole = np.frombuffer(mmap.mmap(-1, block.nbytes * times), block.dtype)
    with open(os.memfd_create("block"), "w+b") as file:
        block.tofile(file)
        for copy in whole.reshape(times, -1):
            place = ctypes.c_void_p(copy.ctypes.data), ctypes.c_size_t(block.nbytes)
            flags = mmap.MAP_SHARED | MAP_FIXED
            if ctypes.CDLL(None).mmap(*place, mmap.PROT_READ, flags, file.fileno(), ctypes.c_long(0)) == -1:
                raise OSError("The block could not be mapped")
    return whole


def huge():
    """X is one block of rows many times over, so the optimum is the block's own under a weaker penalty."""
    block, labels = data.correlated(4096, 256, dtype=np.float32)
    times = 2**31 // block.size + 50
    values, y = _repeated(block.ravel(), times), np.tile(labels, times)
    compressed = sparse.csr_array((len(y), block.shape[1]), dtype=np.float32)
    compressed.data, compressed.indptr = values, np.arange(len(y) + 1) * block.shape[1]
    compressed.indices = _repeated(np.indices(block.shape)[1].ravel(), times)
    for layout, X in ("dense", values.reshape(len(y), -1)), ("CSR", compressed):
        for l1_ratio in 0, 1:
            start, model = perf_counter(), _fit(X, y, alpha=10 * times, l1_ratio=l1_ratio)
            seconds, expected = (
                perf_counter() - start,
                _fit(block, labels, alpha=10, l1_ratio=l1_ratio, tol=0),
            )
            error = np.abs(model.predict_proba(X)[-len(block) :] - expected.predict_proba(block)).max()
            print(
                f"{values.size:,} entries, {layout}, l1_ratio={l1_ratio}: {seconds:.1f} s, error {error:.0e}"
            )
            if not error < 1e-3:
                raise AssertionError("The probabilities are wrong")


def _spin():
    while True:
        pass


def crowding():
    """The time with all threads over the time with one, when other work wants the cores."""
    for name in "small dense", "dense", "tall", "text", "dense, 5 classes":
        X, y = data.load(name)
        rival = multiprocessing.Process(target=_spin)
        rival.start()
        busy = [_mean_seconds(partial(_fit, X, y, n_jobs=n_jobs)) for n_jobs in (None, 1)]
        rival.kill()
        grid = {"alpha": [0.1, 1, 10]}
        searches = (GridSearchCV(LogisticRegression(n_jobs=n_jobs), grid, n_jobs=2) for n_jobs in (None, 1))
        search = [_mean_seconds(partial(each.fit, X, y)) for each in searches]
        print(f"{name}: {busy[0] / busy[1]:.2f} beside a busy core, {search[0] / search[1]:.2f} in a search")


def _mean_seconds(run):
    """Not the least, which would hide the waits."""
    run()
    start, count = perf_counter(), 0
    while perf_counter() - start < 1:
        run()
        count += 1
    return (perf_counter() - start) / count


if __name__ == "__main__":
    parts = {part.__name__: part for part in (growth, huge, crowding)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, help="by default, all of them")
    for name in parser.parse_args().parts or parts:
        parts[name]()
