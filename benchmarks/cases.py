"""The kinds of contest. A case builds nothing until asked for `ours()` or for a `rival(name)`."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold

import fastlogreg

from . import data
from .measure import Entrant
from .problem import Problem, emptying_alpha, log_probabilities, loss_and_residuals
from .rivals import MANY, PATHS

ACCURACY = 1e-6
OUR_TOLERANCE = (1e-3,)  # promises ACCURACY
LADDER = tuple(10.0**-exponent for exponent in range(1, 15))
PENALTIES = {"L2": 0.0, "elastic net": 0.5, "L1": 1.0}


@dataclass
class Case:
    dataset: str
    variant: str = ""
    rivals = ("scikit-learn",)
    limit = 10.0  # seconds for one run of a rival

    def __str__(self):
        return f"{self.variant}: {self.dataset}" if self.variant else self.dataset

    @property
    def arrays(self):
        return data.load(self.dataset)


class Kernel(Case):
    """The loss and its gradient, beside the bare product of X and the coefficients."""

    rivals = ("X @ coef",)

    @cached_property
    def coef(self):
        X, y = self.arrays
        shape = X.shape[1] if y.max() == 1 else (y.max() + 1, X.shape[1])
        return np.random.default_rng(0).normal(0, 0.1, shape).astype(X.dtype)

    def _error(self, answer):
        X, y = self.arrays
        loss, residuals = loss_and_residuals(X, y, self.coef, 0.0)
        expected = (loss, (X.T @ residuals).T, residuals.sum(axis=0))
        return max(np.abs(a - b).max() / np.abs(b).max() for a, b in zip(answer, expected, strict=True))

    def ours(self):
        X, y = self.arrays
        intercept = np.zeros(self.coef.shape[:-1])
        return Entrant(lambda _: fastlogreg.loss_and_gradient(X, y, self.coef, intercept), self._error, 1e-6)

    def rival(self, name):
        X, _ = self.arrays
        return Entrant(lambda _: X @ self.coef.T, lambda _: 0.0)


@dataclass
class Fit(Case):
    """Time to within ACCURACY of the optimum. The variant names the penalty, and the rivals are solvers."""

    rivals: tuple = ()
    alpha: float = 1.0
    limit = 2.0

    @cached_property
    def problem(self):
        return Problem(*self.arrays, self.alpha, PENALTIES[self.variant])

    def _fit(self, library, tol, **options):
        model = library.LogisticRegression(
            alpha=self.alpha, l1_ratio=self.problem.l1_ratio, tol=tol, **options
        )
        return model.fit(self.problem.X, self.problem.y)

    def _distance(self, model):
        return self.problem.distance(model.coef_, model.intercept_)

    def ours(self):
        return Entrant(partial(self._fit, fastlogreg), self._distance, ACCURACY, OUR_TOLERANCE)

    def rival(self, name):
        # A large constant column leaves liblinear's intercept all but unpenalised.
        options = {"intercept_scaling": 1000} if name == "liblinear" else {}
        run = partial(self._fit, linear_model, solver=name, max_iter=MANY, random_state=0, **options)
        return Entrant(run, self._distance, ACCURACY, LADDER)


class Heavy(Fit):
    """The same, on problems that keep a user waiting."""

    limit = 20.0


class Sag(Fit):
    """The same, with fastlogreg held to the one rival's solver from start to end."""

    limit = 5.0

    def __str__(self):
        return f"{self.rivals[0]}, {super().__str__()}"

    def _fit_named(self, library, max_iter, tol):
        (solver,) = self.rivals
        model = self._fit(library, tol, solver=solver, max_iter=max_iter, random_state=0)
        if model.solver_ != solver:
            raise AssertionError(f"{solver} handed over to {model.solver_}")
        return model

    def ours(self):
        return Entrant(partial(self._fit_named, fastlogreg, MANY), self._distance, ACCURACY, OUR_TOLERANCE)


class TenEpochs(Sag):
    """Exactly ten epochs, after which fastlogreg's objective may be at most 1% above scikit-learn's."""

    def _ten_epochs(self, library, _):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = self._fit_named(library, max_iter=10, tol=0)
        if model.n_iter_[0] != 10:
            raise AssertionError(f"The fit stopped after {model.n_iter_[0]} epochs")
        return model

    def ours(self):
        theirs = self._distance(self._ten_epochs(linear_model, None))
        return Entrant(partial(self._ten_epochs, fastlogreg), self._distance, 1.01 * (1 + theirs) - 1)

    def rival(self, name):
        return Entrant(partial(self._ten_epochs, linear_model), self._distance)


def _worst_distance(problems, coefs, intercepts):
    """Infinite for a path that was cut short."""
    if len(coefs) < len(problems):
        return np.inf
    return np.max([problem.distance(*fit) for problem, *fit in zip(problems, coefs, intercepts, strict=True)])


class CrossValidation(Case):
    """The same default search in both libraries, judged by the worst fit along the first fold's path."""

    limit = 30.0
    folds = StratifiedKFold(5)
    alphas = np.geomspace(1e4, 1e-4, 10)

    @cached_property
    def problems(self):
        X, y = self.arrays
        rows, _ = next(self.folds.split(X, y))
        return [Problem(X[rows], y[rows], alpha, PENALTIES[self.variant]) for alpha in self.alphas]

    def _search(self, library, _):
        options = {"l1_ratios": (PENALTIES[self.variant],), "scoring": "neg_log_loss", "random_state": 0}
        return library.LogisticRegressionCV(alphas=self.alphas, cv=self.folds, **options).fit(*self.arrays)

    def _distance(self, search):
        path = search.coefs_paths_[0, 0]
        return _worst_distance(self.problems, path[..., :-1], path[..., -1])

    def ours(self):
        return Entrant(partial(self._search, fastlogreg), self._distance, ACCURACY)

    def rival(self, name):
        return Entrant(partial(self._search, linear_model), self._distance)


class Path(Case):
    """100 L1 fits, from the empty model down to a hundredth of its penalty, all within ACCURACY."""

    rivals = tuple(PATHS)
    limit = 20.0

    @cached_property
    def alphas(self):
        return emptying_alpha(*self.arrays) * np.geomspace(1, 0.01, 100)

    @cached_property
    def problems(self):
        return [Problem(*self.arrays, alpha, l1_ratio=1.0) for alpha in self.alphas]

    def _distance(self, path):
        return _worst_distance(self.problems, *path)

    def _our_path(self, tol):
        path = fastlogreg.logistic_path(*self.arrays, alphas=self.alphas, l1_ratio=1.0, tol=tol)
        return path.coefs, path.intercepts

    def ours(self):
        return Entrant(self._our_path, self._distance, ACCURACY, OUR_TOLERANCE)

    def rival(self, name):
        # These libraries' tolerances are on squared changes, so anything looser is far off.
        return Entrant(partial(PATHS[name], *self.arrays, self.alphas), self._distance, ACCURACY, LADDER[5:])


class Prediction(Case):
    """predict_proba. The variant is "array row", "DataFrame row" or "batch"."""

    def _entrant(self, library):
        X, y = self.arrays
        table = pd.DataFrame(X).add_prefix("x") if self.variant == "DataFrame row" else X
        model = library.LogisticRegression(alpha=100.0).fit(table[:1000], y[:1000])
        rows = slice(None if self.variant == "batch" else 1)
        query, expected = table[rows], np.exp(log_probabilities(X[rows], model.coef_, model.intercept_))
        return Entrant(
            lambda _: model.predict_proba(query), lambda found: np.abs(found - expected).max(), 1e-6
        )

    def ours(self):
        return self._entrant(fastlogreg)

    def rival(self, name):
        return self._entrant(linear_model)
