"""The further questions that a summary answers, and when each does not hold."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastlogreg.inference import term_tests
from fastlogreg.inference.analysis import Analysis
from fastlogreg.inference.contrasts import read_contrasts
from fastlogreg.inference.effects import marginal_effects
from fastlogreg.inference.estimates import Estimates, explain_gaps
from fastlogreg.inference.fitted import ORDINAL
from fastlogreg.inference.influence import influence_table
from fastlogreg.inference.link import Link
from fastlogreg.inference.predictions import NewRows, predict_rows
from fastlogreg.inference.proportional_odds import UnequalSlopes
from fastlogreg.inference.tables import as_frame, row_labels
from fastlogreg.inference.terms import Term, droppable
from fastlogreg.inference.wald import odds_ratios, wald_limits, z_test
from fastlogreg.inputs.caller import warn

_FIRTH = "FirthLogisticRegression, or logit(..., firth=True), gives finite estimates."


class Questions:
    """Each answer is a pandas DataFrame. One that does not hold raises ValueError, which says why."""

    names: list[str]
    outcomes: list | None
    columns: np.ndarray
    undetermined: np.ndarray
    table: dict[str, np.ndarray]
    confidence: float
    collinear: list[str]
    separating: list[str]
    notes: list[str]
    firth: bool
    _link: Link
    _read_rows: Callable[[Any, Any], NewRows]
    _estimates: Estimates | None = None
    _analysis: Analysis | None = None
    _not_likelihood = ""  # why the weighted loss is not the data's likelihood
    _not_independent = ""  # why likelihood-ratio tests do not hold, even if it is

    def _need_estimates(self, what: str) -> Estimates:
        if self._estimates is None:
            why = " ".join(self.notes) or "An earlier release made it. Make it again."
            raise ValueError(f"This summary has no {what}. {why}")
        return self._estimates

    def _need_rows(self, what: str, *obstacles: str | None) -> tuple[Analysis, Estimates]:
        estimates = self._need_estimates(what)
        if self._analysis is None:
            raise ValueError(f"A summary that was pickled has no rows, so it has no {what}. Make it again.")
        if obstacle := next(filter(None, obstacles), None):
            raise ValueError(f"This summary has no {what}. {obstacle}")
        return self._analysis, estimates

    @property
    def _separation(self) -> str:
        return f"The classes are separated by {', '.join(self.separating)}. {_FIRTH}" * bool(self.separating)

    @property
    def _collinearity(self) -> str:
        return f"These columns are collinear: {', '.join(self.collinear)}." * bool(self.collinear)

    def _rows_of(self, terms: list[Term]) -> list[np.ndarray]:
        return [np.flatnonzero(np.isin(self.columns, term.columns)) for term in terms]

    def _wald_columns(self, values: np.ndarray, errors: np.ndarray) -> dict[str, np.ndarray]:
        lower, upper = wald_limits(values, errors, self.confidence).T
        with np.errstate(invalid="ignore"):  # a variable that moves nothing has no test
            return {"std_err": errors, **z_test(values / errors), "lower": lower, "upper": upper}

    def contrast(self, combination: Any) -> Any:
        """Estimate a linear combination of the coefficients, and give the Wald test that it is zero.

        Parameters
        ----------
        combination : dict, array-like, or a list of either
            Weights by name, such as ``{"race[T.3]": 1, "race[T.2]": -1}``, or one for each row of the table.
            A multinomial model's names are pairs (class, feature).

        Returns
        -------
        contrasts : DataFrame
            For each combination, `estimate`, `std_err`, `z`, `p_value`, `lower` and `upper`, and the odds
            ratio with its limits.
        """
        estimates = self._need_estimates("contrasts")
        keys: list = list(zip(self.outcomes, self.names, strict=True)) if self.outcomes else self.names
        matrix, labels = read_contrasts(combination, keys)
        matrix = matrix @ np.eye(len(estimates.coef))[self._places]
        errors, arbitrary = estimates.errors(matrix.__matmul__)
        explain_gaps(errors, arbitrary, "contrasts")
        values = np.where(arbitrary, np.nan, matrix @ estimates.coef)
        ratios = odds_ratios(values, wald_limits(values, errors, self.confidence))
        return as_frame(
            {"contrast": labels}, {"estimate": values, **self._wald_columns(values, errors), **ratios}
        )

    _places: np.ndarray | slice = slice(None)  # of the table's rows among the estimates

    def term_tests(self, test: Literal["lr", "wald"] = "lr") -> Any:
        """Test each term that can be dropped, given all the others.

        A categorical column or a spline is one term. A term that an interaction contains cannot be dropped.

        Parameters
        ----------
        test : {"lr", "wald"}, default="lr"
            The likelihood-ratio test, which is penalised for a Firth model; or the Wald test, which uses
            `covariance` and so also holds with clusters and sampling weights.

        Returns
        -------
        tests : DataFrame
            For each term, `df`, `lr_statistic` or `wald_statistic`, and `p_value`.
        """
        if test not in ("lr", "wald"):
            raise ValueError(f'test must be "lr" or "wald"; got {test!r}.')
        obstacle = test == "lr" and (self._not_likelihood or self._not_independent)
        advice = f'{obstacle} Use term_tests("wald").' if obstacle else None
        analysis, estimates = self._need_rows("tests of terms", advice, self._collinearity * self.firth)
        terms = droppable(analysis.model.terms)
        rows = self._rows_of(terms)
        if test == "lr":
            tests = term_tests.likelihood_ratio_tests(
                analysis, estimates, terms, rows, not self.undetermined.any()
            )
            why = "other columns can stand in for it, or the fit without it failed"
        else:
            tests = term_tests.wald_tests(estimates, rows, np.isnan(self.table["std_err"]))
            why = "one of its coefficients has no error, or there are too few clusters"
        return _test_frame([term.name for term in terms], f"{test}_statistic", tests, why)

    def marginal_effects(self) -> Any:
        """Average each variable's effect on the probability over the fitted rows, by their weights.

        A numeric variable has a slope, and each level of a categorical one has a change from the first level.
        With a formula, every term that holds the variable moves with it.

        Returns
        -------
        effects : DataFrame
            `effect`, `std_err`, `z`, `p_value`, `lower`, `upper`, and `kind`, which is "slope" or "change".
            A multinomial or ordinal model has the effects on each class.
        """
        analysis, estimates = self._need_rows("marginal effects", self._separation)
        labels, effects, errors = marginal_effects(analysis.in_place(), self._link, estimates, analysis.model)
        classes = self._link.classes
        index = {"class": [classes[position] for position, _, _ in labels]} if classes else {}
        columns = {
            "effect": effects,
            **self._wald_columns(effects, errors),
            "kind": [row[2] for row in labels],
        }
        return as_frame(index | {"variable": [row[1] for row in labels]}, columns)

    def predict(self, rows: Any, offset: ArrayLike | str | None = None) -> Any:
        """Give the event's probability for new rows, with its error and confidence limits.

        Parameters
        ----------
        rows : table or array-like
            As the model takes them or, with a formula, a table of its variables.
        offset : array-like or str, default=None
            Needed if the model has one, unless `logit` took it from a column that `rows` has too.

        Returns
        -------
        predictions : DataFrame
            `probability`, `std_err`, `lower` and `upper`. A multinomial or ordinal model has them for each
            row and class. With a formula, a row that lacks a value gets NaN.
        """
        estimates = self._need_estimates("errors for predictions")
        columns = predict_rows(estimates, self._link, self._read_rows(rows, offset), self.confidence)
        labels = row_labels(rows, len(columns["probability"]))
        columns = {name: values.ravel() for name, values in columns.items()}
        if not (classes := self._link.classes):
            return as_frame(labels, columns)
        return as_frame(
            {"row": labels.repeat(len(classes)).to_flat_index(), "class": classes * len(labels)}, columns
        )

    def influence(self) -> Any:
        """Show how much each fitted row bears on a binary or binomial model, with all its trials or copies.

        Returns
        -------
        influence : DataFrame
            `leverage`, `cooks_distance`, `deviance_residual` and `pearson_residual`. They are zero for a row
            without weight. A row that alone decides a coefficient has no Cook's distance.
        """
        self._need_estimates("influence measures")
        analysis, _ = self._need_rows(
            "influence measures",
            f"They are defined for two classes, but this model is {self._link.kind}."
            * bool(self._link.classes),
            "They are defined for the likelihood without Firth's penalty." * self.firth,
            self._not_likelihood,
            self._separation,
        )
        fitted = analysis.checked()
        columns = influence_table(fitted, analysis.root, -1 if self._link.order[:1] == [1] else 1)
        kept = np.ones(len(fitted.weights), bool) if fitted.kept is None else fitted.kept
        frame = as_frame(np.flatnonzero(kept), columns).reindex(range(len(kept)), fill_value=0.0)
        return frame if analysis.index is None else frame.set_axis(analysis.index)

    def vif(self) -> Any:
        """Give the factor by which correlation with the other terms inflates each term's variance.

        Returns
        -------
        factors : DataFrame
            For each term, `vif`, which is the generalised factor if it has several coefficients; their
            number, `df`; and `std_err_factor`, which is ``vif ** (1 / (2 * df))`` and compares across terms.
        """
        analysis, estimates = self._need_rows(
            "variance inflation factors", self._separation, self._collinearity
        )
        rows = self._rows_of(terms := analysis.model.terms)
        factors, degrees = (
            term_tests.inflation_factors(estimates.factor, rows),
            np.array(list(map(len, rows))),
        )
        columns = {"vif": factors, "df": degrees, "std_err_factor": factors ** (0.5 / degrees)}
        return as_frame({"term": [term.name for term in terms]}, columns)

    def proportional_odds_test(self) -> Any:
        """Test whether an ordinal model's coefficients are the same at every threshold.

        Returns
        -------
        tests : DataFrame
            The likelihood-ratio test, as `df`, `lr_statistic` and `p_value`, against a model that frees each
            term's coefficients, and last against one that frees them all. A small p-value says that they
            differ.
        """
        what = "test of proportional odds"
        self._need_estimates(what)
        analysis, _ = self._need_rows(
            what,
            "It needs an ordinal model of three or more categories."
            * (self._link.kind != ORDINAL or self._link.n_equations < 2),
            self._not_likelihood or self._not_independent,
            self._separation or self._collinearity,
            "The model has no terms." * bool((self.columns < 0).all()),
        )
        wider, terms = UnequalSlopes(analysis.checked()), analysis.model.terms
        freed = [*(term.columns for term in terms), np.arange(self._link.n_features)]
        why = "with its coefficients free, the thresholds cross or are not determined. Merge rare categories"
        names = [*(term.name for term in terms), "all terms"]
        return _test_frame(names, "lr_statistic", list(map(wider.test, freed)), why)


def _test_frame(names: list[str], statistic: str, tests: list[tuple[int, float]], why: str) -> Any:
    if missing := [name for name, test in zip(names, tests, strict=True) if np.isnan(test[1])]:
        warn(f"No test for {', '.join(missing)}: {why}.")
    return as_frame({"term": names}, term_tests.chi_squared_table(statistic, tests))
