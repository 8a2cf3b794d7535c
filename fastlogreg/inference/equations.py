"""Every model as a few equations, each a margin that is linear in (1, x).

A binary or fractional model has one. A multinomial model has one per class but the reference, and an
ordinal model one per threshold, all with the same coefficients. A sum over rows of outer products in the
parameters is then a weighted Gram matrix of (1, x) per pair of equations, which the kernels compute.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse
from scipy.special import expit

from fastlogreg.inference.fitted import MULTINOMIAL, ORDINAL, Fitted
from fastlogreg.inference.reduction import over_rows
from fastlogreg.likelihood.rows import gram_matrix
from fastlogreg.matrix import Design
from fastlogreg.objective import predict
from fastlogreg.path import Model


class Equations:
    """The free parameters are the equations' own, ordered as the objective's, and refer to X - shift.

    `order` lists a multinomial model's classes as the summary does, with the reference first.
    """

    def __init__(self, fitted: Fitted, model: Model, order: list[int]) -> None:
        self.fitted, self.model, self.objective = fitted, model, fitted.objective
        objective = self.objective
        self.reference = order[0] if fitted.kind == MULTINOMIAL else None
        self.outputs = np.arange(objective.n_intercepts) if self.reference is None else np.array(order[1:])
        # A copy, since the objective may choose another shift later.
        self.shift = objective.shift().copy() if objective.fit_intercept else None
        # The place of each equation's intercept and coefficients among the free parameters.
        indices = self._indices(self.outputs)
        self.free = np.unique(indices)
        self.places = np.searchsorted(self.free, indices)

    def _indices(self, outputs: np.ndarray) -> np.ndarray:
        """The objective's index of each output's intercept, if it has one, and coefficients."""
        objective = self.objective
        slopes = np.arange(objective.n_features) * objective.n_outputs
        slopes = slopes + outputs[:, None] * (self.fitted.kind == MULTINOMIAL)
        return np.column_stack([objective.n_coefs + outputs, slopes])[
            :, 0 if objective.fit_intercept else 1 :
        ]

    def _table_places(self) -> np.ndarray:
        """The free parameter in each row of the summary."""
        if self.fitted.kind == ORDINAL:
            return np.concatenate([self.places[:, 0], self.places[0, 1:]])
        return self.places.ravel()

    @cached_property
    def table_contrasts(self) -> sparse.csr_array:
        """The matrix that gives the summary's rows, up to sign, from the objective's parameters."""
        indices = self.free[self._table_places(), None]
        if self.reference is not None:
            references = self._indices(np.full(len(self.outputs), self.reference))
            indices = np.column_stack([indices, references.ravel()])
        rows, width = indices.shape
        entries = np.tile([1.0, -1.0][:width], rows), indices.ravel(), width * np.arange(rows + 1)
        return sparse.csr_array(entries, shape=(rows, self.objective.size))

    def free_directions(self, changes: np.ndarray) -> np.ndarray:
        """The directions in the free parameters, for X - shift, that change the summary's rows by so much."""
        directions = changes[:, np.argsort(self._table_places())]
        if self.shift is not None:
            for places in self.places:
                directions[:, places[0]] += directions[:, places[1:]] @ self.shift
        return directions

    def _gram(self, weights: np.ndarray) -> np.ndarray:
        gram = gram_matrix(self.objective.design, weights, self.shift)
        return gram if self.objective.fit_intercept else gram[1:, 1:]

    def _sum_of_products(self, weights_of: Callable[[int, int], np.ndarray]) -> np.ndarray:
        total = np.zeros((len(self.free),) * 2)
        for first, second in combinations_with_replacement(range(len(self.outputs)), 2):
            weights = weights_of(int(self.outputs[first]), int(self.outputs[second]))
            for sign in (1.0, -1.0):
                if (part := np.maximum(sign * weights, 0)).any():
                    gram = sign * self._gram(part)
                    total[np.ix_(self.places[first], self.places[second])] += gram
                    if first != second:
                        total[np.ix_(self.places[second], self.places[first])] += gram
        return total

    def _probabilities(self) -> np.ndarray:
        design, offset = self.objective.design, self.objective.offset
        return predict(design, *self.model, offset, "probability")

    def _margins(self) -> np.ndarray:
        coef, intercept = self.model
        return predict(self.objective.design, coef, np.zeros(1), self.objective.offset)[:, None] + intercept

    def residuals(self) -> np.ndarray:
        """(rows, intercepts): the derivative of each row's loss in each margin, less any ordinal barrier."""
        if self.fitted.kind == MULTINOMIAL:
            return self._probabilities() - self._is_class()
        margins = self._margins()
        if self.fitted.kind == ORDINAL:
            is_class = self._is_class()
            return expit(margins) * is_class[:, :-1] - expit(-margins) * is_class[:, 1:]
        return expit(margins) - self.objective.loss.targets[:, None]

    def curvatures(self) -> np.ndarray:
        """(rows, intercepts): c, where diag(c) is the second derivative of a row's loss in its margins.

        For a multinomial row it is diag(c) - c c'. An ordinal row's barrier is left out.
        """
        if self.fitted.kind == MULTINOMIAL:
            return self._probabilities()
        margins = self._margins()
        curvatures = expit(margins) * expit(-margins)
        if self.fitted.kind == ORDINAL:
            is_class = self._is_class()
            curvatures *= is_class[:, :-1] | is_class[:, 1:]
        return curvatures

    def _is_class(self) -> np.ndarray:
        return self.objective.loss.targets[:, None] == np.arange(len(self.fitted.classes))

    def scores(self) -> np.ndarray:
        """`residuals` with the barrier, which is -log(1 - exp(-width of the row's category))."""
        if self.fitted.kind != ORDINAL:
            return self.residuals()
        slopes = 1 / np.expm1(np.concatenate([[np.inf], -np.diff(self.model[1]), [np.inf]]))
        pulls = self._is_class() * slopes
        return np.asarray(self.residuals() + pulls[:, :-1] - pulls[:, 1:])

    def score_products(self, weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The weighted sum of the outer products of the rows' gradients."""
        return self._sum_of_products(lambda j, k: weights * scores[:, j] * scores[:, k])

    def expected_score_products(self, weights: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
        """`score_products` for outcomes drawn from the model: a gradient's variance is the curvature."""
        coupled = self.fitted.kind == MULTINOMIAL
        return self._sum_of_products(
            lambda j, k: weights * curvatures[:, j] * ((j == k) - coupled * curvatures[:, k])
        )

    def margin_changes(
        self, directions: np.ndarray, block: Design | None = None
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each equation's output, and how its margins change: (rows, directions), in all rows or a block."""
        design = block or self.objective.design
        for output, places in zip(self.outputs, self.places, strict=True):
            slopes, constants = directions[:, places[-design.n_columns :]], np.zeros(len(directions))
            if self.shift is not None:
                constants = directions[:, places[0]] - slopes @ self.shift
            yield int(output), predict(design, slopes, constants).reshape(design.n_rows, -1)

    def gradients(self, directions: np.ndarray, scores: np.ndarray, block: Design) -> np.ndarray:
        """(rows, directions): the gradients of a block of rows, which have these scores."""
        return np.asarray(
            sum(scores[:, [k]] * changes for k, changes in self.margin_changes(directions, block))
        )

    def score_variances(self, directions: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
        """The mean square of `gradients` for outcomes drawn from the model."""
        means = squares = np.zeros(1)
        for output, changes in self.margin_changes(directions):
            weighted = curvatures[:, output, None] * changes
            means, squares = means + weighted, squares + weighted * changes
        return squares - means**2 if self.fitted.kind == MULTINOMIAL else squares

    @over_rows(min)
    def least_probability(self) -> float:
        """A lower bound on `doubts` that is quicker to compute."""
        if self.fitted.kind == MULTINOMIAL:
            return float(self._probabilities().min())
        return float(expit(-np.abs(self._margins()).max()))

    def doubts(self) -> np.ndarray:
        """The probability on the wrong side of each comparison that a row takes part in, or else NaN.

        A multinomial row compares its class with each other one, and an ordinal row with its neighbours.
        A share strictly between 0 and 1 pulls from both sides, so it is never beyond doubt.
        """
        residuals = self.residuals()
        if self.fitted.kind == MULTINOMIAL:
            doubts = np.where(self._is_class(), np.nan, residuals)
        elif self.fitted.kind == ORDINAL:
            is_class = self._is_class()
            doubts = np.where(is_class[:, :-1] | is_class[:, 1:], np.abs(residuals), np.nan)
        else:
            targets = self.objective.loss.targets[:, None]
            doubts = np.where((targets > 0) & (targets < 1), 1.0, np.abs(residuals))
        return doubts
