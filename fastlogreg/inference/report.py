"""What `summary` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastlogreg.inference.questions import Questions
from fastlogreg.inference.tables import Displayed, as_frame, chi_squared_text
from fastlogreg.inference.weighting import FREQUENCY, SAMPLING, TRIALS

_WEIGHTS = {
    FREQUENCY: "Frequency weights: each counts identical rows.",
    SAMPLING: "Sampling weights: each row is one observation.",
    TRIALS: "Binomial counts: the weights are frequencies of trials.",
}


@dataclass(repr=False, eq=False)
class Summary(Questions, Displayed):
    """A fitted model's coefficients and statistics. One that does not hold is None, or NaN in `table`.

    Its methods answer further questions. Most read the data again, so a summary refers to them; a pickled one
    does not, and keeps only `contrast` and `predict`.

    Attributes
    ----------
    model : estimator
        The fitted estimator or Pipeline.
    names : list of str
        Each row's feature. The intercept, or the thresholds, come first.
    outcomes : list or None
        Each row's class, if the model has coefficients per class.
    columns : ndarray
        Each row's column of X, or -1 for an intercept or threshold.
    table : dict of ndarray
        "coef" and "odds_ratio" and, if there are tests, "std_err", "z", "p_value", "odds_ratio_lower" and
        "odds_ratio_upper". With `units`, "unit" has the rise that each odds ratio is for.
    limits : ndarray of shape (n_names, 2) or None
        The confidence limits of "coef".
    intervals : {"wald", "profile"}
        How they were found.
    covariance : ndarray of shape (n_names, n_names) or None
        Of the coefficients, of the same kind as "std_err".
    robust : bool
        Whether the standard errors are sandwich ones.
    correction : {"HC0", "HC1", "HC3"} or None
        Which, if so.
    n_clusters : int or None
        Their number, if the errors are clustered.
    penalised, firth : bool
        Whether the model has an L1 or L2 penalty, or Firth's.
    counts : dict
        The observations of each class, the reference first.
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
    model: Any = None
    limits: np.ndarray | None = None
    intervals: str = "wald"
    covariance: np.ndarray | None = None
    correction: str | None = None
    n_clusters: int | None = None
    penalised: bool = False
    firth: bool = False
    counts: dict | None = None

    def _labels(self) -> dict[str, list]:
        return ({"class": self.outcomes} if self.outcomes else {}) | {"feature": self.names}

    def to_frame(self) -> Any:
        """Return `table` as a pandas DataFrame, indexed by feature, or by class and feature."""
        return as_frame(self._labels(), self.table)

    def _counts_line(self) -> list[str]:
        if not self.counts:
            return []
        counts = [(label, f"{count:,.10g}") for label, count in self.counts.items()]
        total = f"{sum(self.counts.values()):,.10g}"
        if len(counts) > 2:
            return [
                "Outcomes: " + "; ".join(f"{label} in {count}" for label, count in counts) + f" of {total}."
            ]
        return [f"Event: {counts[-1][0]}, in {counts[-1][1]} of {total}."]

    def _method_line(self) -> str:
        errors = f"Robust ({self.correction or 'HC0'})" if self.robust else "Model-based"
        clusters = f" in {self.n_clusters:,} clusters" if self.n_clusters else ""
        profile = self.intervals == "profile"
        limits = f"{100 * self.confidence:g}% {'profile ' * profile}confidence limits"
        line = f"{errors} standard errors{clusters}; {limits}."
        return line + " z and p_value are from penalised likelihood-ratio tests." * (self.firth and profile)

    def _shown(self) -> dict[str, np.ndarray]:
        """Under separation, a coefficient that is not determined says only where the fit stopped."""
        blank = self.undetermined & bool(self.separating)
        return {name: np.where(blank, np.nan, values) for name, values in self.table.items()}

    def _parts(self) -> tuple[str, dict[str, Any], int, list[str]]:
        measures = {
            "log-likelihood": self.log_likelihood,
            "deviance": self.deviance,
            "AIC": self.aic,
            "BIC": self.bic,
        }
        fit = [f"{name} {value:z.2f}" for name, value in measures.items() if value is not None]
        footer = [*self._counts_line(), "; ".join([f"{self.n_rows:,} rows", *fit]) + "."]
        if self.mcfadden_r2 is not None:
            footer.append(f"McFadden's R squared: {self.mcfadden_r2:z.4f}.")
        if self.pearson_chi2 is not None:
            footer.append(f"Pearson's statistic: chi-squared({self.df_residual}) = {self.pearson_chi2:.2f}.")
        if self.lr_statistic is not None:
            test = chi_squared_text(self.lr_df, self.lr_statistic, self.lr_p_value)
            footer.append(f"{'Penalised l' if self.firth else 'L'}ikelihood-ratio test: {test}.")
        if self.weights is not None:
            footer.append(_WEIGHTS[self.weights])
        if "std_err" in self.table:
            footer.append(self._method_line())
        return self.title, self._labels() | self._shown(), len(self._labels()), footer + self.notes
