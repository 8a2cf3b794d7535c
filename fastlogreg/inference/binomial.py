"""The statistics of successes out of trials (McCullagh and Nelder 1989, "Generalized linear models", 4.4).

With s successes in n trials of probability p, a row's log-likelihood is log C(n, s) minus its weighted loss,
and its term in Pearson's statistic is (s - n p)^2 / (n p (1 - p)).
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import chdtrc, gammaln

from fastlogreg.inference.equations import Equations
from fastlogreg.inference.fitted import Fitted
from fastlogreg.inference.reduction import over_rows

if TYPE_CHECKING:
    from fastlogreg.inference.report import Summary


@over_rows()
def log_binomial_coefficients(fitted: Fitted) -> float:
    trials = fitted.weights
    successes = (trials * fitted.objective.loss.targets).round()
    return float((gammaln(trials + 1) - gammaln(successes + 1) - gammaln(trials - successes + 1)).sum())


@over_rows()
def _pearson_sums(equations: Equations) -> np.ndarray:
    """The statistic, the rows, and those of five trials or more."""
    trials, residuals = equations.fitted.weights, equations.residuals()[:, 0]
    variances = equations.curvatures()[:, 0].clip(1e-300)
    return np.array([trials @ (residuals**2 / variances), len(trials), np.count_nonzero(trials >= 5)])


def add_pearson(result: "Summary", equations: Equations, rank: int) -> None:
    statistic, n_rows, n_large = _pearson_sums(equations).tolist()
    degrees = int(n_rows) - rank
    result.pearson_chi2, result.df_residual = statistic, degrees
    # The statistic is only near its chi-squared distribution if rows have several trials.
    if degrees > 0 and 2 * n_large >= n_rows and chdtrc(degrees, statistic) < 0.001 and not result.robust:
        result.notes.append(
            f"Pearson's statistic is {statistic / degrees:.3g} times its degrees of freedom: the rows vary "
            "more than binomial counts do, so these errors are too small. Add the missing terms, or pass "
            'weights="sampling" for robust errors.'
        )
