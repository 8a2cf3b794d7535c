"""Every model as a few equations, each a margin that is linear in (1, x).

A binary or fractional model has one. A multinomial model has one per class but the reference, and an
ordinal model one per threshold, all with the same coefficients. A sum over rows of outer products in the
parameters is then a weighted Gram matrix of (1, x) per pair of equations, which the kernels compute.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import expit

from fastlogreg.inference.fitted import MULTINOMIAL, ORDINAL, Fitted
from fastlogreg.objective import BinaryLoss, Design, Objective, predict
from fastlogreg.path import Model


def _symmetric(upper: np.ndarray) -> np.ndarray:
    return np.triu(upper) + np.triu(upper, 1).T


def gram_objective(design: Design, weights: np.ndarray) -> Objective:
    """An objective whose Hessian is the weighted Gram matrix of X and the constant.

    At zero margins a binary loss has a quarter of its weights as curvature.
    """
    objective = Objective(design, BinaryLoss(np.zeros(len(weights)), 4.0 * weights))
    objective.evaluate(np.zeros(objective.size))
    return objective


def gram_matrix(design: Design, weights: np.ndarray, shift: np.ndarray | None) -> np.ndarray:
    """The weighted Gram matrix of (1, X - shift)."""
    features = np.arange(design.n_columns, dtype=np.intp)
    return _symmetric(gram_objective(design, weights).output_gram(0, features, np.inf, shift))


class Equations:
    """The free parameters are ordered as the objective's, and refer to X - shift.

    `order` lists a multinomial model's classes as the summary does, with the reference first.
    """

    def __init__(self, fitted: Fitted, model: Model, order: list[int]) -> None:
        self.fitted, self.model, self.objective = fitted, model, fitted.objective
        objective = self.objective
        self.outputs = (
            np.array(order[1:]) if fitted.kind == MULTINOMIAL else np.arange(objective.n_intercepts)
        )
        self.shift = objective.shift() if objective.fit_intercept else None
        # The objective's index of each equation's intercept and coefficients.
        slopes = np.arange(objective.n_features) * objective.n_outputs
        slopes = slopes + self.outputs[:, None] * (fitted.kind == MULTINOMIAL)
        indices = np.column_stack([objective.n_coefs + self.outputs, slopes])
        indices = indices[:, 0 if objective.fit_intercept else 1 :]
        self.indices = np.unique(indices).astype(np.intp)
        self.places = np.searchsorted(self.indices, indices)

    def table_places(self) -> np.ndarray:
        """The parameter in each row of the summary."""
        if self.fitted.kind == ORDINAL:
            return np.concatenate([self.places[:, 0], self.places[0, 1:]])
        return self.places.ravel()

    def table_contrasts(self) -> np.ndarray:
        """The matrix that gives the summary's rows, up to sign, from the parameters."""
        contrasts = np.eye(len(self.indices))
        if self.shift is not None:
            contrasts[self.places[:, :1], self.places[:, 1:]] = -self.shift
        return contrasts[self.table_places()]

    def hessian(self) -> np.ndarray:
        self.objective.evaluate(self.objective.flatten(*self.model))
        return _symmetric(self.objective.hessian(self.indices, np.inf, self.shift))

    def _gram(self, weights: np.ndarray) -> np.ndarray:
        gram = gram_matrix(self.objective.design, weights, self.shift)
        return gram if self.objective.fit_intercept else gram[1:, 1:]

    def _sum_of_products(self, weights_of: Callable[[int, int], np.ndarray]) -> np.ndarray:
        total = np.zeros((len(self.indices),) * 2)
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

    def score_products(self, weights: np.ndarray) -> np.ndarray:
        """The weighted sum of the outer products of the rows' gradients."""
        residuals = self.residuals()
        if self.fitted.kind == ORDINAL:  # add the gradient of -log(1 - exp(-width of the row's category))
            slopes = 1 / np.expm1(np.concatenate([[np.inf], -np.diff(self.model[1]), [np.inf]]))
            pulls = self._is_class() * slopes
            residuals = residuals + pulls[:, :-1] - pulls[:, 1:]
        return self._sum_of_products(lambda j, k: weights * residuals[:, j] * residuals[:, k])

    def expected_score_products(self, weights: np.ndarray) -> np.ndarray:
        """`score_products` for outcomes drawn from the model: a gradient's variance is the curvature."""
        curvatures, coupled = self.curvatures(), self.fitted.kind == MULTINOMIAL
        return self._sum_of_products(
            lambda j, k: weights * curvatures[:, j] * ((j == k) - coupled * curvatures[:, k])
        )

    def score_variances(self, directions: np.ndarray, curvatures: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(rows, directions): the variance under the model of a row's gradient along each direction."""
        design, means, squares = self.objective.design, 0.0, 0.0
        for output, places in zip(self.outputs, self.places, strict=True):
            slopes, constants = directions[:, places[-design.n_columns :]], np.zeros(len(directions))
            if self.shift is not None:
                constants = directions[:, places[0]] - slopes @ self.shift
            changes = predict(design, slopes, constants).reshape(design.n_rows, -1)[rows]  # of the margin
            weighted = curvatures[rows, output, None] * changes
            means, squares = means + weighted, squares + weighted * changes
        return np.asarray(squares - means**2 if self.fitted.kind == MULTINOMIAL else squares)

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
        doubts[self.fitted.weights == 0] = np.nan
        return doubts

    def support(self, chosen: np.ndarray) -> np.ndarray:
        """A matrix whose null space holds the directions that change none of the chosen comparisons."""
        chosen = chosen.astype(np.float64)
        if self.fitted.kind != MULTINOMIAL:
            return self._sum_of_products(lambda j, k: chosen[:, j] * (j == k))
        is_class, counts = self._is_class(), chosen.sum(axis=1)

        def weights_of(j: int, k: int) -> np.ndarray:  # in the sum of (e_y - e_m)(e_y - e_m)' over chosen m
            if j == k:
                return chosen[:, j] + is_class[:, j] * counts
            return -(chosen[:, j] * is_class[:, k] + chosen[:, k] * is_class[:, j])

        return self._sum_of_products(weights_of)
