"""The rows behind a summary, as chunks of Dask collections."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from fastlogreg.dask.chunks import Recipe, read_weights
from fastlogreg.dask.loading import load_together
from fastlogreg.dask.outcomes import ChunkedTraining, distinct_labels
from fastlogreg.dask.problem import ChunkedProblem
from fastlogreg.dask.projection import narrowed
from fastlogreg.dask.source import Source
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.single_score import SingleScoreModel
from fastlogreg.inference.errors import read_cluster_labels, read_clusters
from fastlogreg.inference.fitted import (
    Fitted,
    check_offset,
    coefficient_names,
    read_fitted,
    restate,
    without_weightless_rows,
)
from fastlogreg.matrix import ChunkedDesign, as_design
from fastlogreg.objective import BinaryLoss, ChunkedObjective, Objective
from fastlogreg.runtime.memory import require_memory

ClusterSums = tuple[np.ndarray, np.ndarray]  # distinct labels, and a row of sums for each


def summarises_in_chunks(model: Any) -> bool:
    """The steps of a Pipeline, and Firth's penalty, need all the rows at once."""
    return isinstance(model, LogisticRegression | SingleScoreModel)


def read_chunked(model: Any, X: Any, y: Any, sample_weight: Any, offset: Any, cluster: Any) -> Fitted:
    """As `read_fitted`."""
    check_is_fitted(model, "coef_")
    check_offset(model, offset)
    data, labels = (X, y, sample_weight, offset), {} if cluster is None else {"cluster": cluster}
    if isinstance(model, LogisticRegression):
        problem = ChunkedProblem(model, *data, None, **labels)
        source, recipe, features = problem.source, problem.recipe(0), problem.features
        fitted = restate(model, problem, features, coefficient_names(features))
    else:
        chunked = ChunkedTraining(model, *data, None, **labels)
        source, recipe, features = chunked.source, chunked.recipe, chunked.features
        fitted = restate(model, chunked.training, features, coefficient_names(features))
    fitted.chunks = Chunks(source, recipe, fitted, (copy(model), data))
    return fitted


class Chunks:
    """Each chunk becomes a `Fitted` of its own, without its weightless rows, for inference to work on."""

    def __init__(self, source: Source, recipe: Recipe, fitted: Fitted, given: tuple[Any, tuple]) -> None:
        self.source, self.has_offset, self._recipe, self._given = source, source.has_offset, recipe, given
        self._template = replace(fitted, objective=None, expansion=None, names=[])  # type: ignore[arg-type]
        self._known: dict[Callable, Any] = {}
        self._n_clusters = 0

    def objective(self) -> Objective:
        return self.source.objective(self._recipe)

    def _round(
        self, function: Callable, combine: Callable, subject: Any = None, clustered: bool = False
    ) -> Any:
        """Combine `function` of each chunk's `Fitted` or, if `subject` is `Equations`, of those."""
        equations = None
        if hasattr(subject, "fitted"):
            equations = copy(subject)
            equations.fitted = equations.objective = None
        task = partial(_apply, function, self._recipe, self._template, equations)
        more = [self.source.others["cluster"]] if clustered else []
        return self.source.total(task, partial(_combine_present, combine), more)

    def reduce(self, function: Callable, combine: Callable, subject: Any, arguments: tuple) -> Any:
        """For `over_rows`. What depends on the data alone is found only once."""
        if arguments or not isinstance(subject, Fitted):
            return self._round(partial(_call, function, arguments), partial(_reduce, combine), subject)
        if function not in self._known:
            self._known[function] = self._round(function, partial(_reduce, combine))
        return self._known[function]

    def _summed(self, make: Callable, design: Any, loss: Any, fit_intercept: bool) -> Objective:
        def total(question: Callable, combine: Callable) -> Any:
            return self._round(partial(_ask, make, fit_intercept, question), combine)

        return ChunkedObjective(total, design, loss, fit_intercept)

    def without_features(self, make: Callable, fit_intercept: bool) -> Objective:
        """The sum of `make(chunk, fit_intercept)`, which has the fit's loss and one column of zeros."""
        loss, n_rows = self._recipe.loss, self.source.whole.n_rows
        design = ChunkedDesign(n_rows, n_rows, len(self.source.lengths), np.zeros(1))
        return self._summed(make, design, loss.with_rows(loss.targets, loss.weights), fit_intercept)

    def gram(self, make: Callable, fit_intercept: bool) -> Objective:
        """The sum of `make(chunk, fit_intercept)`, which is a `gram_objective` with weights of one."""
        loss = BinaryLoss(np.zeros(2), 4.0 * np.array([1, self.source.whole.n_rows - 1]))
        objective = self._summed(make, self.source.whole, loss, fit_intercept)
        objective.evaluate(np.zeros(objective.size))
        return objective

    def clusters(self) -> np.ndarray:
        """A number for each cluster that has any weight."""
        self._n_clusters = len(self._round(partial(_cluster_sums, None, ()), _merge_clusters, None, True)[0])
        return read_clusters(np.arange(self._n_clusters), self._n_clusters, None)

    def by_cluster(
        self, function: Callable, equations: Any, directions: np.ndarray, *others: Any
    ) -> np.ndarray:
        """(clusters, directions): the sums of a function that gives a value for each row and direction."""
        require_memory(
            32 * self._n_clusters * len(directions),
            f"Clustered errors need the gradient of each of {self._n_clusters:,} clusters at once.",
        )
        task = partial(_cluster_sums, function, (directions, *others))
        return self._round(task, _merge_clusters, equations, True)[1]

    def gathered(self, fitted: Fitted) -> Fitted:
        """The same fit with its rows in memory, after a warning."""
        model, data = self._given
        loaded = without_weightless_rows(read_fitted(model, *load_together(*data)))
        return replace(loaded, model=fitted.model, options=fitted.options)

    @staticmethod
    def declaration(y: Any) -> Any:
        """Something that declares the levels that y does. Dask may not know them until it reads a chunk."""
        if not hasattr(y, "divisions"):
            return y
        return (
            narrowed(y)[0].head(0) if y.ndim == 1 and y.dtype == "category" and not y.cat.known else y._meta
        )


def _apply(
    function: Callable, recipe: Recipe, template: Fitted, equations: Any, X: Any, *columns: Any
) -> Any:
    """None for a chunk without weight. `columns` are the labels, weights, offset and perhaps clusters."""
    labels, weights, offset, *clusters = columns
    weights = None if weights is None else read_weights(weights, len(labels))
    objective = recipe.objective(as_design(X, 1), labels, weights, offset)
    fitted = replace(template, objective=objective, X=X, sample_weight=weights)
    if clusters:
        clusters = [read_cluster_labels(clusters[0])]
    if not fitted.weights.any():
        return None
    subject = fitted = without_weightless_rows(fitted)
    if equations is not None:
        subject = copy(equations)
        subject.fitted, subject.objective = fitted, fitted.objective
    return function(subject, *(own if fitted.kept is None else own[fitted.kept] for own in clusters))


def _call(function: Callable, arguments: tuple, subject: Any) -> Any:
    return function(subject, *arguments)


def _ask(make: Callable, fit_intercept: bool, question: Callable, fitted: Fitted) -> Any:
    return question(make(fitted, fit_intercept))


def _combine_present(combine: Callable, *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return combine(*present) if present else None


def _reduce(combine: Callable, *results: Any) -> Any:
    return reduce(combine, results)


def _cluster_sums(
    function: Callable | None, arguments: tuple, subject: Any, labels: np.ndarray
) -> ClusterSums:
    return _merge_clusters(
        (labels, function(subject, *arguments) if function else np.empty((len(labels), 0)))
    )


def _merge_clusters(*pieces: ClusterSums) -> ClusterSums:
    labels, values = map(np.concatenate, zip(*pieces, strict=True))
    distinct, codes = distinct_labels(labels)
    members = sparse.csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
    return np.fromiter(distinct, labels.dtype), members @ values
