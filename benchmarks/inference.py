"""Contests with statsmodels, in which its own converged fit is the reference."""

from functools import cached_property

import numpy as np

import fastlogreg

from . import data
from .cases import ACCURACY, Case
from .measure import Entrant


class FitAndSummary(Case):
    """An unpenalised fit and its printed table. Coefficients and standard errors must be within 1e-4."""

    rivals = ("statsmodels",)

    @cached_property
    def arrays(self):
        return data.correlated(100_000, 20)

    def _theirs(self, _):
        from statsmodels.api import Logit, add_constant

        X, y = self.arrays
        result = Logit(y, add_constant(X)).fit(disp=0)
        return result.params, result.bse, str(result.summary())

    def _ours(self, _):
        result = fastlogreg.summary(fastlogreg.LogisticRegression(alpha=0).fit(*self.arrays), *self.arrays)
        return result.table["coef"], result.table["std_err"], str(result)

    @cached_property
    def expected(self):
        return np.array(self._theirs(None)[:2])

    def _error(self, answer):
        """In standard errors."""
        return np.abs((answer[:2] - self.expected) / self.expected[1]).max()

    def ours(self):
        return Entrant(self._ours, self._error, 1e-4)

    def rival(self, name):
        return Entrant(self._theirs, self._error, 1e-4)


class OrdinalFit(Case):
    """Time to within ACCURACY of the greatest likelihood. OrderedModel's default method stops far short of
    it, so it runs BFGS, and is spared the Hessian that it would compute for standard errors.
    """

    rivals = ("statsmodels",)
    limit = 60.0

    @cached_property
    def arrays(self):
        X, _ = data.correlated(10_000, 20)
        rng = np.random.default_rng(4)
        latent = X @ rng.normal(0, 0.3, X.shape[1]) + rng.logistic(size=len(X))
        return X, np.digitize(latent, np.quantile(latent, [0.1, 0.35, 0.65, 0.9]))

    def _theirs(self, tol):
        from statsmodels.miscmodels.ordinal_model import OrderedModel

        model = OrderedModel(*self.arrays[::-1], distr="logit")
        params = model.fit(method="bfgs", gtol=tol, maxiter=1000, disp=0, skip_hessian=True).params
        return params[: model.k_vars], model.transform_threshold_params(params)[1:-1]

    def _ours(self, _):
        model = fastlogreg.OrdinalLogisticRegression(alpha=0).fit(*self.arrays)
        return model.coef_, model.thresholds_

    def _loss(self, coef, thresholds):
        X, y = self.arrays
        edges = np.r_[-np.inf, thresholds, np.inf][[y, y + 1]]
        lower, upper = 1 / (1 + np.exp(X @ coef - edges))
        return -np.log(upper - lower).sum()

    @cached_property
    def least(self):
        return self._loss(*self._theirs(1e-6))

    def _error(self, answer):
        return abs(self._loss(*answer) / self.least - 1)

    def ours(self):
        return Entrant(self._ours, self._error, ACCURACY)

    def rival(self, name):
        return Entrant(self._theirs, self._error, ACCURACY, (1e-2, 1e-3, 1e-4, 1e-5))
