"""Each row's pull on a binary or binomial fit (Pregibon 1981, "Logistic regression diagnostics").

With weight w, share y and probability p, a row has the leverage h = w p (1 - p) x' H^-1 x, the Pearson
residual r = sqrt(w) (y - p) / sqrt(p (1 - p)), and Cook's distance r^2 h / ((1 - h)^2 rank).
"""

import numpy as np
from scipy.special import entr, expit, log_expit

from fastlogreg.inference.fitted import Fitted
from fastlogreg.likelihood.rows import squared_norms
from fastlogreg.objective import predict
from fastlogreg.path import Model

FULL_LEVERAGE = 1 - 1e-8  # beyond which a row decides a coefficient alone, and its residual is rounding error


def _margins(fitted: Fitted, model: Model) -> np.ndarray:
    return predict(fitted.objective.design, *model, fitted.objective.offset)


def leverages(fitted: Fitted, model: Model, root: np.ndarray) -> np.ndarray:
    margins = _margins(fitted, model)
    return fitted.weights * expit(margins) * expit(-margins) * squared_norms(fitted.objective.design, root)


def influence_table(fitted: Fitted, root: np.ndarray, sign: int) -> dict[str, np.ndarray]:
    """`sign` is -1 if the event is the loss's class 0."""
    margins, shares, weights = _margins(fitted, fitted.model), fitted.objective.loss.targets, fitted.weights
    leverage, half = leverages(fitted, fitted.model, root), margins.clip(-1400, 1400) / 2
    pearson = sign * np.sqrt(weights) * (shares * np.exp(-half) - (1 - shares) * np.exp(half))
    loss = -shares * log_expit(margins) - (1 - shares) * log_expit(-margins)
    deviance = 2 * weights * (loss - entr(shares) - entr(1 - shares))
    room = np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)
    return {
        "leverage": leverage,
        "cooks_distance": (pearson / room) ** 2 * leverage / len(root),
        "deviance_residual": np.copysign(np.sqrt(deviance.clip(0)), pearson),
        "pearson_residual": pearson,
    }
