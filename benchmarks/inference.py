"""Inference, beside statsmodels or in units of one fit with its summary. statsmodels is the reference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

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


@dataclass
class Question(Case):
    """A step of an analysis. Its rival is the unit of cost, and its answer must be within 1e-4."""

    n_rows: int = 100_000
    rivals = ("a fit with its summary",)

    @cached_property
    def arrays(self):
        return data.correlated(self.n_rows, 22)

    def _fit_and_summarise(self, _=None):
        return fastlogreg.summary(fastlogreg.LogisticRegression(alpha=0).fit(*self.arrays), *self.arrays)

    @cached_property
    def result(self):
        return self._fit_and_summarise()

    @cached_property
    def design(self):
        return np.column_stack([np.ones(self.n_rows), self.arrays[0]])

    def _held(self, row, value):
        """Twice the log-likelihood that is lost by holding one coefficient at a value."""
        from statsmodels.api import Logit

        others, offset = np.delete(self.design, row, axis=1), value * self.design[:, row]
        return 2 * (self.result.log_likelihood - Logit(self.arrays[1], others, offset).fit(disp=0).llf)

    def ours(self):
        return Entrant(self._run, self._error, 1e-4)

    def rival(self, name):
        return Entrant(self._fit_and_summarise, lambda _: 0.0)


class TermTests(Question):
    """All 22. The first and the last are checked."""

    def _run(self, _):
        return self.result.term_tests()["lr_statistic"].to_numpy()

    def _error(self, answer):
        return max(abs(answer[row - 1] - self._held(row, 0)) / (1 + answer[row - 1]) for row in (1, 22))


class ProfileIntervals(Question):
    """A summary with all 23. One is checked."""

    def _run(self, _):
        return fastlogreg.summary(self.result.model, *self.arrays, intervals="profile").limits

    def _error(self, answer):
        return max(abs(self._held(1, limit) / 3.8414588 - 1) for limit in answer[1])


class FirthFit(Question):
    """The error is the length of the modified score, in standard errors."""

    def _run(self, _):
        model = fastlogreg.FirthLogisticRegression().fit(*self.arrays)
        return np.append(model.intercept_, model.coef_)

    def _error(self, answer):
        p = expit(self.design @ answer)
        whitened, triangle = np.linalg.qr(np.sqrt(p * (1 - p))[:, None] * self.design)
        score = (self.arrays[1] - p + (whitened**2).sum(axis=1) * (0.5 - p)) @ self.design
        return np.linalg.norm(np.linalg.solve(triangle.T, score))


class MarginalEffects(Question):
    """All 22. The error is in standard errors."""

    def _run(self, _):
        return self.result.marginal_effects()[["effect", "std_err"]].to_numpy().T

    def _error(self, answer):
        coef, p = self.result.table["coef"], expit(self.design @ self.result.table["coef"])
        slope, bend = np.mean(p * (1 - p)), p * (1 - p) * (1 - 2 * p) @ self.design / self.n_rows
        gradients = (slope * np.eye(23) + np.outer(coef, bend))[1:]
        errors = np.sqrt(np.diag(gradients @ self.result.covariance @ gradients.T))
        return np.abs((answer - [slope * coef[1:], errors]) / errors).max()


QUESTIONS = [
    kind(f"{n_rows:,} x 22", name, n_rows)
    for n_rows in (100_000, 1_000_000)
    for kind, name in [
        (TermTests, "term tests"),
        (ProfileIntervals, "profile intervals"),
        (FirthFit, "Firth"),
        (MarginalEffects, "marginal effects"),
    ]
]
