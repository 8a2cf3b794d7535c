"""What the sample weights stand for. That leaves the fit as it is, but decides its standard errors."""

from typing import Any, NamedTuple

import numpy as np

from fastlogreg.inference.fitted import FRACTIONAL, Fitted

FREQUENCY, SAMPLING, TRIALS = "frequency", "sampling", "trials"


class Weighting(NamedTuple):
    meaning: str | None  # None if nothing tells
    counts: np.ndarray  # how many independent observations each row stands for
    is_likelihood: bool  # whether the weighted loss is minus a log-likelihood, up to a constant


def check_choice(choice: Any) -> None:
    if choice is not None and not (isinstance(choice, str) and choice in (FREQUENCY, SAMPLING)):
        got = repr(choice) if isinstance(choice, str) else f"a value of type {type(choice).__name__}"
        raise ValueError(
            f'weights must be "frequency", "sampling" or None; got {got}. '
            "The weights themselves go in sample_weight."
        )


def read_weighting(fitted: Fitted, choice: str | None, robust: bool) -> Weighting:
    ones = np.ones(len(fitted.weights))
    weights = ones if fitted.sample_weight is None else fitted.sample_weight
    whole, meaning = _are_whole(weights), choice
    if choice is None and whole and weights.max() <= 1:
        meaning = FREQUENCY
    elif choice is None and (robust or not whole):
        meaning = SAMPLING
    if meaning != SAMPLING and has_binomial_counts(fitted):
        return Weighting(TRIALS, ones, True)  # a row is one draw from a binomial distribution
    if meaning != FREQUENCY:
        return Weighting(meaning, ones, False)
    without_class_weights = np.allclose(fitted.weights, weights, rtol=1e-12, atol=0)
    return Weighting(FREQUENCY, weights, fitted.kind != FRACTIONAL and without_class_weights)


def _are_whole(weights: np.ndarray) -> bool:
    return bool((weights == weights.round()).all())


def has_binomial_counts(fitted: Fitted) -> bool:
    """Whether a fractional model's weights and successes are all whole numbers.

    Shares other than 0 and 1 may have been rounded to float32, or to six decimals.
    """
    trials = fitted.weights
    if fitted.kind != FRACTIONAL or not _are_whole(trials):
        return False
    successes = trials * fitted.objective.loss.targets
    nearest = successes.round()
    slack = np.minimum(1e-6 * trials, 0.01) * ((nearest > 0) & (nearest < trials))
    return bool((np.abs(successes - nearest) <= slack).all())


def ambiguity_error(fitted: Fitted) -> ValueError:
    trials = " They are not binomial trials, since share * weight is not a whole number in every row."
    return ValueError(
        "The sample weights are whole numbers, which can mean two things with very different standard "
        'errors. Pass weights="frequency" if each counts identical rows, or weights="sampling" if they are '
        "survey or importance weights." + trials * (fitted.kind == FRACTIONAL)
    )
