"""Seeded problems with codes for missing values, times, constant and nearly equal columns, and their fits.

Each family rewrites some columns of X, whose first values are standard normal and drive y.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from judge import Problem
from numpy.random import Generator
from scipy import sparse
from scipy.special import expit, ndtr

import fastlogreg

Family = Callable[[Generator, np.ndarray, np.ndarray], str]
CODES = (-999, 99999, 99999999, 2147483647, 1e20, 3.4e38, 9.97e36)
CLOCKS = {"s": 1, "ms": 1e3, "ns": 1e9}
SPANS = {"10min": 600, "day": 86400, "month": 2.6e6, "decade": 3e8}


def pick(rng: Generator, options: Any) -> Any:
    return list(options)[rng.integers(len(options))]


def some_rows(rng: Generator, n_rows: int) -> np.ndarray:
    return rng.choice(n_rows, int(n_rows * pick(rng, (0, 0.01, 0.1, 0.4))) + 2, replace=False)


def plain(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    return ""


def units(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    X[:] = (X + rng.uniform(0, 10, X.shape[1])) * 10 ** rng.uniform(-6, 9, X.shape[1])
    return ""


def code_once(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    X[rng.integers(len(X)), 0] = code = pick(rng, CODES)
    return f"{code:.3g}"


def code_column(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    X[some_rows(rng, len(X)), 0] = code = pick(rng, CODES)
    return f"{code:.3g}"


def code_class(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    """Missing only in one class, as where the outcome prevents the measurement."""
    X[(y == pick(rng, y)) & (rng.random(len(y)) < pick(rng, (0.05, 0.5, 0.9))), 0] = code = pick(rng, CODES)
    return f"{code:.3g}"


def code_ends(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    """Missing in the first and last rows, as a centred difference is."""
    X[[0, -1], 0] = code = pick(rng, CODES)
    return f"{code:.3g}"


def code_rows(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    """Several columns missing together, as after a join."""
    X[some_rows(rng, len(X)), : rng.integers(2, 5)] = code = pick(rng, CODES)
    return f"{code:.3g}"


def code_cells(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    X[:, :10][rng.random(X[:, :10].shape) < pick(rng, (2 / len(X), 0.02, 0.2))] = code = pick(rng, CODES)
    return f"{code:.3g}"


def constant(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    """The date of an extract, or a column that is missing throughout."""
    X[:, -1] = value = pick(rng, (1, 20240131, 1.7e9, 1.7e12, 1.7e15, 1.7e18, 1e20))
    return f"{value:.3g}"


def ids(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    first = pick(rng, (1, 1e6, 2024e6, 4e12))
    X[:, -1] = first + np.arange(len(X)) * pick(rng, (1, 37))
    return f"from {first:g}"


def times(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    clock, span = pick(rng, CLOCKS), pick(rng, SPANS)
    X[:, 0] = np.round(CLOCKS[clock] * (1.7e9 + SPANS[span] * ndtr(X[:, 0])))
    return f"{clock} over {span}"


def time_pair(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    """A start and an end, of which the difference matters."""
    clock, span, length = pick(rng, CLOCKS), pick(rng, SPANS), pick(rng, (2, 60, 3600))
    X[:, 0] = 1.7e9 + SPANS[span] * ndtr(X[:, 0])
    X[:, 1] = X[:, 0] + 2 * length * ndtr(X[:, 1])
    X[:, :2] = np.round(CLOCKS[clock] * X[:, :2])
    return f"{clock} over {span}, {length}s apart"


def time_missing(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    """Missing times as zero, or as the integer that pandas makes of NaT."""
    note = times(rng, X, y)
    X[some_rows(rng, len(X)), 0] = code = pick(rng, (0, -(2.0**63)))
    return f"{note}, missing {code:.2g}"


def heavy(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    sigma = pick(rng, (0, 2, 4, 6))
    X[:] = np.exp(sigma * X) if sigma else X / np.abs(rng.standard_normal(X.shape))
    return f"lognormal {sigma}" if sigma else "Cauchy"


def polynomial(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    (low, high), degree = pick(rng, ((18, 90), (1990, 2025), (0, 1e5))), min(rng.integers(2, 7), X.shape[1])
    X[:, :degree] = np.round(low + (high - low) * ndtr(X[:, :1])) ** np.arange(1, degree + 1)
    return f"{low}..{high:g} to degree {degree}"


def near_duplicate(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    X[:, :2] = (X[:, :2] + 3) * pick(rng, (1, 1e4, 1e8))
    copies = {
        "exact": X[:, 0],
        "float32": X[:, 0].astype(np.float32),
        "converted": np.round(X[:, 0] * 0.9137, 2),
        "total": X[:, 0] + X[:, 1],
    }
    how = pick(rng, copies)
    X[:, 2] = copies[how]
    return how


def rare_dummies(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    """All levels of a category, the rarest of which hold one class only."""
    count = X.shape[1] - 1
    levels = np.minimum(rng.zipf(1.7, len(X)), count) - 1
    levels[levels == count - 1] = 0
    levels[np.flatnonzero(y == y[0])[:3]] = count - 1
    X[:, 1:] = levels[:, None] == np.arange(count)
    return ""


def counts(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    X[:] = rng.poisson(np.exp(X + rng.standard_normal((len(X), 1))) / np.arange(1, X.shape[1] + 1))
    return ""


def periodic(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    """Panel data, in which every 17th row is unlike the rest."""
    first = np.arange(len(X)) % pick(rng, (17, 34)) == 0
    X[:, -1], X[first, 0], X[first, 1] = first, -X[first, 0], X[first, 1] * pick(rng, (0, 1e-3, 1e3))
    return ""


def rare_class(rng: Generator, X: np.ndarray, y: np.ndarray) -> str:
    rows, kept = np.flatnonzero(y == y.max()), rng.integers(2, 6)
    y[rows[kept:]] = y.min()
    return f"{kept} rows"


FAMILIES: tuple[Family, ...] = (
    plain, units, code_once, code_column, code_class, code_ends, code_rows, code_cells, constant, ids, times,
    time_pair, time_missing, heavy, polynomial, near_duplicate, rare_dummies, counts, periodic, rare_class,
)  # fmt: skip
MODELS = ("binary", "binary", "binary", "multinomial", "multinomial", "ovr", "ordinal", "fractional")
SHAPES = {  # and their frequencies; fastlogreg polishes below 10,000 entries and samples the rows of tall X
    (60, 4): 140, (400, 8): 230, (3000, 5): 310, (700, 20): 200, (40, 105): 40, (2000, 50): 25, (60, 420): 10,
    (20_000, 6): 40, (220_000, 5): 5,
}  # fmt: skip
LAYOUTS: dict[str, Callable[[np.ndarray], Any]] = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "csr": sparse.csr_array,
    "csc": sparse.csc_array,
}


@dataclass(frozen=True)
class Case:
    """What is handed to fastlogreg. `call` is "fit", "path" or "cv"."""

    family: str
    note: str
    model: str
    call: str
    layout: str
    X: np.ndarray
    y: np.ndarray
    alpha: float
    l1_ratio: float
    settings: dict[str, Any]  # for the constructor
    extras: dict[str, Any]  # for fit

    def __str__(self) -> str:
        words = [
            self.family,
            self.note and f"({self.note})",
            self.model,
            self.call,
            "{}x{}".format(*self.X.shape),
        ]
        words += [
            self.layout,
            f"alpha={self.alpha:g}",
            f"l1_ratio={self.l1_ratio:g}",
            *self.settings,
            *self.extras,
        ]
        return " ".join(filter(None, words))


def draw_outcome(rng: Generator, X: np.ndarray, model: str) -> np.ndarray:
    n_classes = 2 if model in ("binary", "fractional") else rng.integers(3, 5)
    scores = X[:, :8] @ rng.normal(0, pick(rng, (0.2, 0.6, 2)), (X[:, :8].shape[1], n_classes))
    scores += rng.standard_normal(n_classes)
    if model == "fractional":
        return rng.binomial(5, expit(scores[:, 0])) / 5
    if model == "ordinal":
        latent = scores[:, 0] + rng.logistic(size=len(X))
        y = np.searchsorted(np.quantile(latent, np.sort(rng.random(n_classes - 1))), latent)
    else:
        y = np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)
    y[rng.choice(len(y), 2 * n_classes, replace=False)] = np.arange(2 * n_classes) // 2
    return y


def draw(seed: int) -> Case:
    rng, family = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    model, layout = pick(rng, MODELS), pick(rng, LAYOUTS)
    frequencies = np.array(list(SHAPES.values()))
    n_rows, n_columns = list(SHAPES)[rng.choice(len(SHAPES), p=frequencies / frequencies.sum())]
    X, shared = rng.standard_normal((n_rows, n_columns)), pick(rng, (0, 0, 0.5, 0.95))
    X = np.sqrt(1 - shared) * X + np.sqrt(shared) * rng.standard_normal((n_rows, 1))
    y = draw_outcome(rng, X, model)
    note = family(rng, X, y)
    if rng.random() < 0.2:
        order = np.argsort(y if rng.random() < 0.5 else X[:, 0], kind="stable")
        X, y, note = X[order], y[order], f"{note} sorted".strip()
    if layout == "float32":
        X = X.astype(np.float32).astype(float)
    alpha = pick(rng, (1, 1, 1, 1, 0, 0, 1e-8, 1e-4, 0.01, 30, 1e6))
    alpha = alpha if n_rows > n_columns else max(alpha, 1e-4)
    l1_ratio = pick(rng, (0, 0, 0, 1, 0.5)) if alpha else 0
    settings = {
        "penalty_factor": rng.choice([0, 0.1, 1, 1, 10], n_columns),
        "lower_bounds": rng.choice([-np.inf, 0, -0.1], n_columns),
        "upper_bounds": 0.5,
    } | ({} if model == "ordinal" else {"fit_intercept": False})
    extras = {
        "sample_weight": rng.lognormal(0, pick(rng, (0.5, 3)), n_rows) * pick(rng, (1e-3, 1, 1e4)),
        "offset": rng.normal(
            pick(rng, (0, -5)), 1, (n_rows, y.max() + 1) if model in ("multinomial", "ovr") else n_rows
        ),
    }
    settings = {name: value for name, value in settings.items() if rng.random() < 0.06}
    extras = {name: value for name, value in extras.items() if rng.random() < 0.12}
    sequence = model in ("binary", "multinomial") and alpha and X.size < 20_000 and rng.random() < 0.1
    call = pick(rng, ("path", "cv")) if sequence else "fit"
    return Case(family.__name__, note, model, call, layout, X, y, alpha, l1_ratio, settings, extras)


def restate(case: Case) -> Problem:
    n_rows, n_columns = case.X.shape
    outputs = case.y.max() + 1 if case.model in ("multinomial", "ovr") else 1
    factor, lower, upper = (
        np.broadcast_to(case.settings.get(name, default), n_columns)
        for name, default in (("penalty_factor", 1.0), ("lower_bounds", -np.inf), ("upper_bounds", np.inf))
    )
    return Problem(
        {"multinomial": "softmax", "ordinal": "ordinal"}.get(case.model, "sigmoid"), case.X, case.y,
        case.extras.get("sample_weight", np.ones(n_rows)),
        case.extras.get("offset", np.zeros((n_rows, outputs))).reshape(n_rows, -1),
        case.alpha, case.l1_ratio, factor, lower, upper, case.settings.get("fit_intercept", True),
    )  # fmt: skip


def flat(coef: Any, intercept: Any) -> np.ndarray:
    return np.r_[np.ravel(coef), np.ravel(intercept)].astype(float)


def answers(case: Case) -> Iterator[tuple[Problem, np.ndarray, float]]:
    """Every convex problem that the case's call solves, with fastlogreg's answer and any bound on its gap."""
    X, y, problem = LAYOUTS[case.layout](case.X), case.y, restate(case)
    if case.call == "path":
        path = fastlogreg.logistic_path(
            X, y, l1_ratio=case.l1_ratio, alphas=6, eps=0.1, **case.settings, **case.extras
        )
        for alpha, coef, intercept in zip(*path, strict=True):
            yield replace(problem, alpha=alpha), flat(coef, intercept), np.inf
    elif case.call == "cv":
        order, alphas = np.argsort(y, kind="stable"), case.alpha * np.array([10, 1])
        folds = [(order[0::2], order[1::2]), (order[1::2], order[0::2])]
        search = fastlogreg.LogisticRegressionCV(
            alphas=alphas, l1_ratios=[case.l1_ratio], cv=folds, use_legacy_attributes=False, **case.settings
        ).fit(X, y, **case.extras)
        for (rows, _), models in zip(folds, search.coefs_paths_[:, 0], strict=True):
            fold = replace(
                problem, X=case.X[rows], y=y[rows], weights=problem.weights[rows], offset=problem.offset[rows]
            )
            for alpha, model in zip(alphas, models, strict=True):
                intercept = model[:, -1] if problem.fit_intercept else np.zeros(len(model))
                yield replace(fold, alpha=alpha), flat(model[:, : X.shape[1]], intercept), np.inf
        yield replace(problem, alpha=search.alpha_), flat(search.coef_, search.intercept_), search.gap_
    else:
        settings: dict[str, Any] = case.settings | {"alpha": case.alpha, "l1_ratio": case.l1_ratio}
        if case.model == "ordinal":
            ordinal = fastlogreg.OrdinalLogisticRegression(**settings).fit(X, y, **case.extras)
            yield problem, flat(ordinal.coef_, ordinal.thresholds_), ordinal.gap_
        elif case.model == "ovr":
            ovr = fastlogreg.LogisticRegression(multi_class="ovr", **settings).fit(X, y, **case.extras)
            for k, coef in enumerate(ovr.coef_):
                yield (
                    replace(problem, y=1.0 * (y == k), offset=problem.offset[:, [k]]),
                    flat(coef, ovr.intercept_[k]),
                    ovr.gap_,
                )
        else:
            kind = (
                fastlogreg.FractionalLogisticRegression
                if case.model == "fractional"
                else fastlogreg.LogisticRegression
            )
            fitted = kind(**settings).fit(X, y, **case.extras)
            yield problem, flat(fitted.coef_, fitted.intercept_), fitted.gap_
