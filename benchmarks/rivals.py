"""The other libraries' L1 paths, each as path(X, y, alphas, tol) -> (coefs, intercepts)."""

import os
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from scipy import sparse

MANY = 1_000_000  # iteration limits never bind: the tolerance or the clock ends a run


def _glmnet(X, y, alphas, tol):
    options = {"standardize": False, "n_splits": 0, "tol": tol, "max_iter": MANY}
    model = import_module("glmnet").LogitNet(lambda_path=alphas / len(y), **options).fit(X, y)
    return model.coef_path_[0].T, model.intercept_path_[0]


def _adelie(X, y, alphas, tol, n_threads):
    adelie = import_module("adelie")
    matrix = (
        adelie.matrix.sparse(X.tocsc(), n_threads=n_threads) if sparse.issparse(X) else np.asfortranarray(X)
    )
    options = {
        "tol": tol,
        "irls_tol": tol,
        "early_exit": False,
        "progress_bar": False,
        "n_threads": n_threads,
    }
    state = adelie.grpnet(matrix, adelie.glm.binomial(y.astype(float)), lmda_path=alphas / len(y), **options)
    return state.betas.toarray(), state.intercepts


PATHS = {}
if find_spec("glmnet"):
    PATHS["glmnet"] = _glmnet
if find_spec("adelie"):
    PATHS["adelie"] = partial(_adelie, n_threads=1)
    PATHS["adelie, threaded"] = partial(_adelie, n_threads=len(os.sched_getaffinity(0)))
