"""`logit`."""

import sys
from collections import ChainMap
from typing import Any

from numpy.typing import ArrayLike

from fastlogreg.inference.report import Summary


def logit(
    formula: str,
    data: Any,
    *,
    trials: ArrayLike | str | None = None,
    sample_weight: ArrayLike | str | None = None,
    offset: ArrayLike | str | None = None,
    firth: bool = False,
    **summary_options: Any,
) -> Summary:
    """Fit the model that a formula describes, without a penalty, and return its summary.

    An outcome of two values gives a binary model. More give an ordinal model if they are an ordered
    categorical or a polars Enum, and otherwise a multinomial one. Shares between 0 and 1 give a fractional
    model. Rows that lack a value that the model uses are dropped, and a note counts them. This needs the
    extra ``formula``.

    Parameters
    ----------
    formula : str
        In formulaic's grammar, such as ``"low ~ age * smoke + C(race) + bs(weight, df=4)"``. It is Python
        code that can use the caller's names, so never take one from someone you do not trust. The table's
        names and values are never evaluated.
    data : table
        A pandas, polars or Arrow table, or a dict of columns.
    trials : str or array-like, default=None
        Each row's number of trials. The outcome then counts the successes.
    sample_weight, offset : str or array-like, default=None
        As in `summary`. Here every option that goes by row may name a column.
    firth : bool, default=False
        Fit `FirthLogisticRegression`.
    **summary_options
        `weights`, `robust`, `cluster`, `intervals`, `confidence`, `reference` and `units`, as in `summary`.

    Returns
    -------
    summary : Summary
        Its `model` is the estimator, which takes the formula's columns. Its `predict` takes a table.

    Examples
    --------
    >>> from fastlogreg import logit
    >>> table = {"drug": ["old", "new"], "cured": [10, 30], "patients": [40, 40]}
    >>> result = logit("cured ~ C(drug, contr.treatment('old'))", table, trials="patients")
    >>> result.table["odds_ratio"].round(3)
    array([0.333, 9.   ])
    """
    try:
        from fastlogreg.inference.formula.model import summarise_formula
    except ModuleNotFoundError as error:
        raise ImportError(f'logit needs {error.name}: pip install "fastlogreg[formula]".') from error
    caller = sys._getframe(1)
    by_row = {"trials": trials, "sample_weight": sample_weight, "offset": offset}
    by_row["cluster"] = summary_options.pop("cluster", None)
    scope = ChainMap(dict(caller.f_locals), caller.f_globals)
    return summarise_formula(formula, data, scope, by_row, bool(firth), summary_options)
