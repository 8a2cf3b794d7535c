"""Tables beside one-hot encoding followed by fastlogreg's own fit, and int8 X beside its float32 copy."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from fastlogreg import LogisticRegression

from .cases import ACCURACY, LADDER, OUR_TOLERANCE, Case
from .measure import Entrant

GLUM = ("glum",) if find_spec("glum") else ()

# Rows, the levels of each categorical column, whether they are text, and the number of numeric columns.
TABLES = {
    "customers": (41_000, [12, 4, 8, 3, 3, 3, 2, 10, 5, 3], True, 9),
    "access requests": (33_000, [7500, 4200, 130, 180, 450, 340, 2400, 70, 340], False, 0),
    "clicks": (1_000_000, [4, 7, 24, 30, 100, 300, 1000, 3000, 10_000, 100_000] * 2, False, 0),
}


@cache
def table(name):
    """Levels have Zipf-like counts, and a hidden trait ties the columns together. Numbers are off centre."""
    n_rows, sizes, as_text, n_numeric = TABLES[name]
    rng = np.random.default_rng(0)
    trait, margins, columns = rng.random(n_rows), np.full(n_rows, -1.5), {}
    for index, size in enumerate(sizes):
        ranks = np.where(rng.random(n_rows) < 0.3, trait, rng.random(n_rows))
        codes = ((size + 1) ** ranks).astype(int) - 1
        margins += rng.normal(0, 0.35, size)[codes]
        columns[f"field {index}"] = (
            np.char.add("level ", codes.astype(str)) if as_text else pd.Categorical(codes)
        )
    for index in range(n_numeric):
        values = rng.standard_normal(n_rows) + trait
        margins += rng.normal(0, 0.3) * values
        columns[f"number {index}"] = (values + 5) * 10.0 ** (index % 4 - 1)
    return pd.DataFrame(columns), rng.random(n_rows) < expit(margins)


def one_hot_pipeline(X, **options):
    fields = [name for name in X if name.startswith("field")]
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), fields), remainder="passthrough"
    )
    return make_pipeline(encoder, LogisticRegression(**options))


class RidgeCase(Case):
    """Judged by the objective under a unit ridge, against `self.least`."""

    limit = 60.0

    def _objective(self, probabilities, coef):
        coef = np.asarray(coef, float)
        return (
            log_loss(self.arrays[1], np.asarray(probabilities, float), normalize=False) + (coef**2).sum() / 2
        )


@dataclass
class TableFit(RidgeCase):
    """Time from the frame to within ACCURACY of the optimum."""

    rivals: tuple = ("one-hot",)

    @property
    def arrays(self):
        return table(self.dataset)

    def _value(self, model):
        X, _ = self.arrays
        if hasattr(model, "steps"):
            return self._objective(model.predict_proba(X), model[-1].coef_)
        is_ours = isinstance(model, LogisticRegression)
        return self._objective(
            model.predict_proba(X) if is_ours else model.predict(_categories(X)), model.coef_
        )

    def _one_hot(self, tol):
        return one_hot_pipeline(self.arrays[0], tol=tol).fit(*self.arrays)

    def _glum(self, tol):
        from glum import GeneralizedLinearRegressor

        X, y = self.arrays
        model = GeneralizedLinearRegressor(family="binomial", alpha=1 / len(y), l1_ratio=0, gradient_tol=tol)
        return model.fit(_categories(X), y.astype(float))

    @cached_property
    def least(self):
        return self._value(self._one_hot(1e-5))

    def _error(self, model):
        return abs(self._value(model) / self.least - 1)

    def ours(self):
        return Entrant(
            lambda tol: LogisticRegression(tol=tol).fit(*self.arrays), self._error, ACCURACY, OUR_TOLERANCE
        )

    def rival(self, name):
        run, tolerances = (self._glum, LADDER) if name == "glum" else (self._one_hot, OUR_TOLERANCE)
        return Entrant(run, self._error, ACCURACY, tolerances)


def _categories(X):
    return X.astype({name: "category" for name in X if name.startswith("field")})


class TableRow(Case):
    """predict_proba for one row of the frame."""

    rivals = ("one-hot",)

    @cached_property
    def arrays(self):
        X, y = table(self.dataset)
        return X[:50_000], y[:50_000]

    @cached_property
    def pipeline(self):
        return one_hot_pipeline(self.arrays[0], tol=1e-6).fit(*self.arrays)

    def _entrant(self, model):
        row = self.arrays[0][:1]
        expected = self.pipeline.predict_proba(row)
        return Entrant(lambda _: model.predict_proba(row), lambda found: np.abs(found - expected).max(), 1e-4)

    def ours(self):
        return self._entrant(LogisticRegression(tol=1e-6).fit(*self.arrays))

    def rival(self, name):
        return self._entrant(self.pipeline)


class NarrowFit(RidgeCase):
    """A fit and a prediction of 400,000 rows of 500 counts. The rival's copy is made beforehand."""

    rivals = ("float32 copy",)

    @cached_property
    def arrays(self):
        rng = np.random.default_rng(0)
        X = rng.integers(0, 3, (400_000, 500), np.int8)
        y = rng.random(len(X)) < expit((X[:, :20] - 1) @ rng.normal(0, 0.4, 20))
        return np.asfortranarray(X) if "Fortran" in self.dataset else X, y

    def _run(self, X, tol):
        model = LogisticRegression(tol=tol).fit(X, self.arrays[1])
        return model.predict_proba(X)[:, 1], model.coef_

    @cached_property
    def least(self):
        return self._objective(*self._run(self.arrays[0].astype(np.float32), 1e-5))

    def _entrant(self, X):
        return Entrant(
            lambda tol: self._run(X, tol),
            lambda answer: abs(self._objective(*answer) / self.least - 1),
            ACCURACY,
            OUR_TOLERANCE,
        )

    def ours(self):
        return self._entrant(self.arrays[0])

    def rival(self, name):
        return self._entrant(self.arrays[0].astype(np.float32))
