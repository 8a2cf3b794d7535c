"""The coefficients and their covariance, and the delta method for any smooth function of them.

Covariances are held as factors F, with F F' the matrix. The error of a function with gradient g is |g' F|,
which loses half as many digits to cancellation as g' (F F') g would.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastlogreg.inputs.caller import warn

_MOST_UNSUPPORTED = 0.05  # the share of a variance that may come from coefficients whose errors are withheld

Slopes = Callable[[np.ndarray], np.ndarray]  # from directions as columns to (functions, directions)


@dataclass
class Estimates:
    """Every array has a row for each row of the summary."""

    coef: np.ndarray
    factor: np.ndarray  # of the inverse Hessian
    robust_factor: np.ndarray | None
    flat: np.ndarray  # directions, as columns, that the data do not resolve
    noise: np.ndarray  # of each of those, as in `Span`
    withheld: np.ndarray  # whether too few rows support each robust error

    @property
    def chosen_factor(self) -> np.ndarray:
        return self.factor if self.robust_factor is None else self.robust_factor

    def errors(self, slopes: Slopes, slack: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Each function's standard error or NaN, and whether its value is arbitrary.

        `slack` is the error in the slopes along the flat directions, if they are not exact.
        """
        errors = plain = np.linalg.norm(slopes(self.factor), axis=1)
        arbitrary = (np.abs(slopes(self.flat)) > np.outer(plain, self.noise) + slack).any(axis=1)
        if self.robust_factor is not None:
            doubtful = np.diag(np.linalg.norm(self.factor, axis=1))[:, self.withheld]
            unsupported = (slopes(doubtful) ** 2).sum(axis=1) > _MOST_UNSUPPORTED * plain**2
            errors = np.where(unsupported, np.nan, np.linalg.norm(slopes(self.robust_factor), axis=1))
        return np.where(arbitrary, np.nan, errors), arbitrary


def explain_gaps(errors: np.ndarray, arbitrary: np.ndarray, what: str) -> None:
    """Warn of the values that `Estimates.errors` left out."""
    if arbitrary.any():
        warn(
            f"{arbitrary.sum():,} of the {what} are NaN: they depend on coefficients that collinear or "
            "separating columns leave arbitrary. The summary's notes name the columns."
        )
    if count := (np.isnan(errors) & ~arbitrary).sum():
        warn(f"{count:,} of the {what} have no error: too few rows or clusters support a robust one.")
