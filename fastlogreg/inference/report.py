"""What `summary` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastlogreg.inference.tables import Displayed
from fastlogreg.inference.weighting import FREQUENCY, SAMPLING, TRIALS

_WEIGHTS = {
    FREQUENCY: "Frequency weights: each counts identical rows.",
    SAMPLING: "Sampling weights: each row is one observation.",
    TRIALS: "Binomial counts: the weights are frequencies of trials.",
}


@dataclass(repr=False, eq=False)
class Summary(Displayed):
    """A fitted model's coefficients and statistics. One that does not hold is None, or NaN in `table`.

    Attributes
    ----------
    names : list of str
        Each row's feature. The intercept, or the thresholds, come first.
    outcomes : list or None
        Each row's class, if the model has coefficients per class.
    columns : ndarray
        Each row's column of X, or -1 for an intercept or threshold.
    table : dict of ndarray
        "coef" and "odds_ratio" and, if there are tests, "std_err", "z", "p_value", "odds_ratio_lower" and
        "odds_ratio_upper".
    robust : bool
        Whether the standard errors are sandwich ones.
    weights : {"frequency", "sampling", "trials"} or None
        How the sample weights were read, if there are any.
    log_likelihood, null_log_likelihood, deviance, mcfadden_r2, aic, bic : float or None
        Measures of fit. The null model keeps the offset, and has intercepts if the model does or if X holds
        the constant.
    pearson_chi2, df_residual : float or None
        For binomial counts, Pearson's statistic, and the degrees of freedom that it and the deviance have.
    lr_statistic, lr_df, lr_p_value : float or None
        The likelihood-ratio test against the null model.
    collinear, separating : list of str
        The columns that keep coefficients from being determined.
    undetermined : ndarray of bool
        Whether they leave each row's coefficient arbitrary.
    notes : list of str
        Why anything is missing, and what to do about it.
    """

    title: str
    names: list[str]
    outcomes: list | None
    columns: np.ndarray
    undetermined: np.ndarray
    n_rows: int
    confidence: float
    table: dict[str, np.ndarray] = field(default_factory=dict)
    robust: bool = False
    weights: str | None = None
    log_likelihood: float | None = None
    null_log_likelihood: float | None = None
    deviance: float | None = None
    mcfadden_r2: float | None = None
    aic: float | None = None
    bic: float | None = None
    pearson_chi2: float | None = None
    df_residual: int | None = None
    lr_statistic: float | None = None
    lr_df: int | None = None
    lr_p_value: float | None = None
    collinear: list[str] = field(default_factory=list)
    separating: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def _labels(self) -> dict[str, list]:
        return ({"class": self.outcomes} if self.outcomes else {}) | {"feature": self.names}

    def to_frame(self) -> Any:
        """Return `table` as a pandas DataFrame, indexed by feature, or by class and feature."""
        import pandas as pd

        return pd.DataFrame(self._labels() | self.table).set_index(list(self._labels()))

    def _parts(self) -> tuple[str, dict[str, Any], int, list[str]]:
        measures = {
            "log-likelihood": self.log_likelihood,
            "deviance": self.deviance,
            "AIC": self.aic,
            "BIC": self.bic,
        }
        fit = [f"{name} {value:.2f}" for name, value in measures.items() if value is not None]
        footer = ["; ".join([f"{self.n_rows:,} rows", *fit]) + "."]
        if self.mcfadden_r2 is not None:
            footer.append(f"McFadden's R squared: {self.mcfadden_r2:.4f}.")
        if self.pearson_chi2 is not None:
            footer.append(f"Pearson's statistic: chi-squared({self.df_residual}) = {self.pearson_chi2:.2f}.")
        if self.lr_statistic is not None:
            footer.append(
                f"Likelihood-ratio test: chi-squared({self.lr_df}) = {self.lr_statistic:.2f}, "
                f"p = {self.lr_p_value:.3g}."
            )
        if self.weights is not None:
            footer.append(_WEIGHTS[self.weights])
        if "std_err" in self.table:
            errors = "Robust (HC0)" if self.robust else "Model-based"
            footer.append(f"{errors} standard errors; {100 * self.confidence:g}% confidence limits.")
        return self.title, self._labels() | self.table, len(self._labels()), footer + self.notes
