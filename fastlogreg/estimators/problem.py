"""An estimator's parameters and training data, restated as convex problems for the solvers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlogreg.estimators.footprint import Footprint
from fastlogreg.inputs import parameters, validation
from fastlogreg.inputs.columns import read_bounds, read_groups, read_penalty_factor
from fastlogreg.inputs.containers import FLOAT32, FLOAT64
from fastlogreg.inputs.expansion import store_columns
from fastlogreg.inputs.features import Features, read_training_features
from fastlogreg.inputs.parameters import MIRRORED, ONE_VS_REST, SOFTMAX
from fastlogreg.inputs.weights import one_vs_rest_weights, row_weights
from fastlogreg.matrix import Design, as_design
from fastlogreg.objective import BinaryLoss, Objective, SoftmaxLoss
from fastlogreg.path import Model, Monitor, Options, fit_point, with_fewer_columns
from fastlogreg.runtime.memory import require_memory
from fastlogreg.solvers import Solution

_FEW_NUMBERS = 1e6  # per row or feature, and class; a fit with fewer is not asked whether it fits in memory


@dataclass(slots=True)
class Part:
    """The targets of one convex problem. A one-vs-rest model has a part per class; any other has one."""

    labels: np.ndarray
    n_classes: int
    weights: np.ndarray | None
    offset: np.ndarray | None

    def objective(self, design: Design, fit_intercept: bool) -> Objective:
        if self.n_classes == 2:
            return Objective(
                design, BinaryLoss(self.labels.astype(FLOAT64), self.weights), self.offset, fit_intercept
            )
        return Objective(
            design, SoftmaxLoss(self.labels, self.n_classes, self.weights), self.offset, fit_intercept
        )

    def take(self, rows: slice | np.ndarray) -> "Part":
        weights, offset = (None if values is None else values[rows] for values in (self.weights, self.offset))
        return Part(self.labels[rows], self.n_classes, weights, offset)

    def restricted_to(self, rows: np.ndarray) -> "Part":
        """The same part with every other row at weight zero. A row listed twice counts twice."""
        weights = np.bincount(rows, None if self.weights is None else self.weights[rows], len(self.labels))
        if not weights.any():
            raise ValueError("cv gave a training set in which every row has a weight of zero.")
        if self.weights is None and (weights == 1).all():
            return self
        return replace(self, weights=weights.astype(FLOAT64, copy=False))


def read_feature_options(estimator: Any, options: Options, features: Features) -> None:
    """Add the estimator's factors, bounds and groups to `options`, with one entry for each coefficient."""
    if estimator.penalty_factor is not None:
        options.factor = features.spread(read_penalty_factor(estimator.penalty_factor, features.labels))
    if estimator.lower_bounds is not None or estimator.upper_bounds is not None:
        bounds = read_bounds(estimator.lower_bounds, estimator.upper_bounds, features.labels)
        options.lower, options.upper = map(features.spread, bounds)
    if estimator.standardize:
        options.standardized = features.numeric
    if estimator.groups is not None:
        if options.lower is not None or estimator.solver == "liblinear":
            raise ValueError('groups cannot be combined with bounds, or with solver="liblinear".')
        numbers = features.spread(read_groups(estimator.groups, features.labels))
        options.groups = np.unique(numbers, return_inverse=True)[1]


class Problem:
    """Validated training data, and the model that an estimator's parameters ask for.

    A mirrored model is a softmax over the rows (-w, w). With v = 2w that is the binary model of v under
    the penalty alpha * (r |v|_1 + (1 - r)/4 |v|^2), so it is solved as that, with its offset and bounds
    doubled. Solutions are in those terms; `store` converts them.

    X may be `Features` that were read already. `penalised` is false if every strength will be zero, and
    each categorical column then has a reference level.
    """

    __slots__ = (
        "X", "classes", "design", "estimator", "features", "fit_intercept", "footprint", "labels",
        "n_outputs", "n_parts", "offset", "options", "sample_weight", "scheme",
    )  # fmt: skip

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        penalised: bool = True,
    ) -> None:
        X, y, sample_weight, offset = validation.in_memory(X, y, sample_weight, offset)
        self.features = (
            X if type(X) is Features else read_training_features(X, estimator, sample_weight, penalised)
        )
        X = self.features.matrix
        self.estimator, self.X, self.fit_intercept = estimator, X, bool(estimator.fit_intercept)
        self.design = as_design(X, estimator.n_jobs)
        self.classes, self.labels = validation.read_labels(y, X, estimator)
        n_classes = len(self.classes)
        self.scheme = parameters.read_scheme(estimator, n_classes)
        self.n_outputs = 1 if n_classes == 2 else n_classes
        self.n_parts = n_classes if self.scheme == ONE_VS_REST else 1
        self.footprint = self.check_footprint(*X.shape)
        self.sample_weight = None if sample_weight is None else validation.read_weights(sample_weight, X)
        self.offset = None if offset is None else validation.read_offset(offset, X.shape[0], self.n_outputs)
        self.options = options = parameters.read_options(estimator, X.dtype == FLOAT32)
        read_feature_options(estimator, options, self.features)
        if self.scheme == MIRRORED:
            self.offset, options.lower, options.upper = (
                None if values is None else 2 * values
                for values in (self.offset, options.lower, options.upper)
            )

    def check_footprint(self, n_rows: int, n_features: int) -> Footprint | None:
        """Refuse a model that no penalty would let fit in memory. A small one needs no footprint."""
        if (n_rows + n_features) * self.n_outputs < _FEW_NUMBERS:
            return None
        itemsize = 4 if self.X.dtype == FLOAT32 else 8
        footprint = Footprint(n_rows, n_features, self.n_outputs, self.n_parts, itemsize)
        self.require_room(footprint, n_features if type(self.X) is np.ndarray else 0)
        return footprint

    def require_room(self, footprint: Footprint, n_solved: int) -> None:
        require_memory(footprint.least_bytes(n_solved), footprint.cause())

    def part(self, index: int) -> Part:
        class_weight, weights = self.estimator.class_weight, self.sample_weight
        if self.n_parts == 1:
            if class_weight is not None:
                weights = row_weights(class_weight, (self.classes, self.labels), weights)
            return Part(self.labels, len(self.classes), weights, self.offset)
        if class_weight is not None:
            positive_only = parameters.weights_positive_side_only(self.estimator)
            weights = one_vs_rest_weights(
                class_weight, (self.classes, self.labels), weights, index, positive_only
            )
        offset = None if self.offset is None else np.ascontiguousarray(self.offset[:, index])
        return Part((self.labels == index).view(np.int8), 2, weights, offset)

    def objective(self, index: int) -> Objective:
        return self.part(index).objective(self.design, self.fit_intercept)

    @property
    def scale(self) -> int:
        """The solver's coefficients over the estimator's."""
        return 2 if self.scheme == MIRRORED else 1

    def strength(self, alpha: Any, l1_ratio: float) -> tuple[Any, float]:
        """The solver's alpha, or array of them, and L1 ratio."""
        if self.scheme == MIRRORED:
            return alpha * ((1 + l1_ratio) / 2), 2 * l1_ratio / (1 + l1_ratio)
        return alpha, l1_ratio

    def current_models(self) -> list[Model]:
        """Each part's share of the estimator's `coef_` and `intercept_`, for a warm start."""
        shape = self.n_outputs, self.X.shape[1]
        coef, intercept = validation.read_start(self.estimator, shape, self.features.expansion)
        coef, intercept = (self.scale * array.astype(FLOAT64, order="C") for array in (coef, intercept))
        if self.scheme == SOFTMAX:
            return [(coef, intercept)]
        return list(zip(coef[:, None], intercept[:, None], strict=True))

    def solve(
        self, index: int, alpha: float, l1_ratio: float, start: Model | None, monitor: Monitor | None = None
    ) -> Solution:
        """Fit one part."""
        alpha, l1_ratio = self.strength(alpha, l1_ratio)
        try:
            objective = self.objective(index)
            if self.footprint and not index:  # the penalty decides how many sparse columns can be left out
                smaller = with_fewer_columns(objective, self.options, alpha, l1_ratio)
                self.require_room(self.footprint, (smaller.objective if smaller else objective).n_features)
            start = start or self.own_start(index, objective, alpha, l1_ratio)
            return fit_point(objective, self.options, alpha, l1_ratio, start, monitor)
        except FloatingPointError:
            raise self.non_finite_error() from None
        except MemoryError as error:
            if self.footprint and type(error) is not MemoryError:  # NumPy's own, which names no cause
                raise MemoryError(f"{error}. {self.footprint.cause()}") from None
            raise

    def own_start(self, index: int, objective: Objective, alpha: float, l1_ratio: float) -> Model | None:
        """A start that the solvers could not find for themselves."""
        return None

    def non_finite_error(self) -> ValueError:
        return validation.non_finite_error(self.X, self.features.coef_names)

    def store(self, target: Any, models: Sequence[Model]) -> None:
        """Give `target` the attributes that prediction needs, from each part's model."""
        coef, intercept = models[0] if self.n_parts == 1 else map(np.concatenate, zip(*models, strict=True))
        if self.scheme == MIRRORED:
            coef, intercept = coef / 2, intercept / 2
        target.coef_, target.intercept_, target.classes_ = coef, intercept, self.classes
        target._scheme, target._needs_offset = self.scheme, self.offset is not None
        store_columns(target, self.features.names, coef.shape[1], self.features.expansion)
