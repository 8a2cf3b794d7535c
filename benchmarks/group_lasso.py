"""The group lasso, beside adelie if it is installed."""

from functools import cached_property, partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from scipy import sparse

import fastlogreg

from .cases import ACCURACY, LADDER, OUR_TOLERANCE, Case
from .measure import Entrant
from .problem import loss_and_residuals


class GroupLasso(Case):
    """A twentieth of the strength that empties the model. A group is a field, or else five columns."""

    rivals = ("adelie", "adelie, threaded") if find_spec("adelie") else ()
    limit = 30.0

    @cached_property
    def groups(self):
        X, _ = self.arrays
        return (
            np.repeat(np.arange(8), 4 << np.arange(8)) if sparse.issparse(X) else np.arange(X.shape[1]) // 5
        )

    def _norms(self, values):
        return np.sqrt(np.bincount(self.groups, np.ravel(values) ** 2))

    @cached_property
    def alpha(self):
        X, y = self.arrays
        return (self._norms(X.T @ (y - y.mean())) / np.sqrt(np.bincount(self.groups))).max() / 20

    def _objective(self, model):
        penalty = np.sqrt(np.bincount(self.groups)) @ self._norms(model[0])
        return loss_and_residuals(*self.arrays, *model)[0] + self.alpha * penalty

    def _ours(self, tol):
        model = fastlogreg.LogisticRegression(alpha=self.alpha, l1_ratio=1.0, groups=self.groups, tol=tol)
        model.fit(*self.arrays)
        return model.coef_, model.intercept_

    def _adelie(self, n_threads, tol):
        adelie, (X, y) = import_module("adelie"), self.arrays
        matrix = (
            adelie.matrix.sparse(X.tocsc(), n_threads=n_threads)
            if sparse.issparse(X)
            else np.asfortranarray(X)
        )
        state = adelie.grpnet(
            matrix, adelie.glm.binomial(y.astype(float)), groups=np.unique(self.groups, return_index=True)[1],
            lmda_path=np.array([self.alpha / len(y)]), tol=tol, irls_tol=tol, n_threads=n_threads,
            early_exit=False, progress_bar=False,
        )  # fmt: skip
        return state.betas.toarray()[-1], state.intercepts[-1]

    @cached_property
    def least(self):
        """Of a fit proved to be within 1e-12 of the optimum. A rival below it would show as an error."""
        return self._objective(self._ours(1e-6))

    def _distance(self, model):
        return abs(self._objective(model) / self.least - 1)

    def ours(self):
        return Entrant(self._ours, self._distance, ACCURACY, OUR_TOLERANCE)

    def rival(self, name):
        return Entrant(partial(self._adelie, 1 + ("threaded" in name)), self._distance, ACCURACY, LADDER[3:])
