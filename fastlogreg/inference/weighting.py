"""What the sample weights stand for. That leaves the fit as it is, but decides its standard errors."""

from typing import Any, NamedTuple

import numpy as np

from fastlogreg.inference.fitted import FRACTIONAL, Fitted
from fastlogreg.inference.reduction import over_rows

FREQUENCY, SAMPLING, TRIALS = "frequency", "sampling", "trials"


class Weighting(NamedTuple):
    meaning: str | None  # None if nothing tells
    n_observations: float
    is_likelihood: bool  # whether the weighted loss is minus a log-likelihood, up to a constant

    def counts(self, fitted: Fitted) -> np.ndarray:
        """How many independent observations each row stands for."""
        return _sample_weights(fitted) if self.meaning == FREQUENCY else np.ones(len(fitted.weights))


class Census(NamedTuple):
    """Sums over the rows. Those from `n_fractions` on count rows of some kind."""

    n_rows: float
    sample_weight: float
    n_fractions: float  # among the sample weights
    n_above_one: float
    n_class_weighted: float
    n_not_binomial: float  # in a fractional model
    n_shares: float  # strictly between 0 and 1


def check_choice(choice: Any) -> None:
    if choice is not None and not (isinstance(choice, str) and choice in (FREQUENCY, SAMPLING)):
        got = repr(choice) if isinstance(choice, str) else f"a value of type {type(choice).__name__}"
        raise ValueError(
            f'weights must be "frequency", "sampling" or None; got {got}. '
            "The weights themselves go in sample_weight."
        )


def read_weighting(fitted: Fitted, choice: str | None, robust: bool) -> Weighting:
    found, meaning = census(fitted), choice
    if choice is None and not (found.n_fractions or found.n_above_one):
        meaning = FREQUENCY
    elif choice is None and (robust or found.n_fractions):
        meaning = SAMPLING
    if meaning != SAMPLING and fitted.kind == FRACTIONAL and not found.n_not_binomial:
        return Weighting(TRIALS, found.n_rows, True)  # a row is one draw from a binomial distribution
    if meaning != FREQUENCY:
        return Weighting(meaning, found.n_rows, False)
    return Weighting(FREQUENCY, found.sample_weight, fitted.kind != FRACTIONAL and not found.n_class_weighted)


def _sample_weights(fitted: Fitted) -> np.ndarray:
    return np.ones(len(fitted.weights)) if fitted.sample_weight is None else fitted.sample_weight


def census(fitted: Fitted) -> Census:
    return Census(*_census(fitted).tolist())


@over_rows()
def _census(fitted: Fitted) -> np.ndarray:
    weights, kinds = _sample_weights(fitted), np.zeros(5)
    if fitted.sample_weight is not None:
        kinds[:2] = np.count_nonzero(weights != weights.round()), np.count_nonzero(weights > 1)
    if fitted.objective.loss.weights is not None:
        kinds[2] = np.count_nonzero(~np.isclose(fitted.weights, weights, rtol=1e-12, atol=0))
    if fitted.kind == FRACTIONAL:
        shares = fitted.objective.loss.targets
        kinds[3:] = np.count_nonzero(~_are_binomial(fitted.weights, shares)), np.count_nonzero(shares % 1)
    return np.r_[len(weights), weights.sum(), kinds]


def _are_binomial(trials: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Whether a row's trials and successes are whole numbers.

    Shares other than 0 and 1 may have been rounded to float32, or to six decimals.
    """
    successes = trials * shares
    nearest = successes.round()
    slack = np.minimum(1e-6 * trials, 0.01) * ((nearest > 0) & (nearest < trials))
    return np.asarray((trials == trials.round()) & (np.abs(successes - nearest) <= slack))


def ambiguity_error(fitted: Fitted) -> ValueError:
    trials = " They are not binomial trials, since share * weight is not a whole number in every row."
    return ValueError(
        "The sample weights are whole numbers, which can mean two things with very different standard "
        'errors. Pass weights="frequency" if each counts identical rows, or weights="sampling" if they are '
        "survey or importance weights." + trials * (fitted.kind == FRACTIONAL)
    )
