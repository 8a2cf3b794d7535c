"""Plots of fitted models. Each takes an Axes, or makes one, and returns it. They need matplotlib."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot, ticker
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from fastlogreg.estimators.cross_validation import LogisticRegressionCV
from fastlogreg.estimators.functions import LogisticPath
from fastlogreg.inference import Summary, wald
from fastlogreg.inference.coefficients import read_units
from fastlogreg.inputs.parameters import read_scoring

__all__ = ["coefficient_path", "cross_validation_curve", "odds_ratios"]

_MOST_NAMED = 10  # the colours in matplotlib's cycle
_GUIDE: dict[str, Any] = {"color": "0.4", "linestyle": "--", "linewidth": 1}


def _axes(ax: Axes | None, height: float = 4.8) -> Axes:
    return ax or pyplot.subplots(figsize=(7, height), layout="constrained")[1]


def _legend(ax: Axes, handles: list, labels: list[str], **options: Any) -> None:
    """Labels are set afterwards, so that an underscore cannot hide one nor dollar signs make it a formula."""
    legend = ax.legend(handles, ["text"] * len(labels), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)


def _strength_axis(ax: Axes, alphas: np.ndarray) -> None:
    """Logarithmic, with room for zero if there is one, and the strongest penalty on the left."""
    if alphas.all():
        ax.set_xscale("log")
    else:
        ax.set_xscale("symlog", linthresh=alphas[alphas > 0].min() if alphas.any() else 1)
    ax.xaxis.set_inverted(True)
    ax.set_xlabel("Penalty strength, alpha")


def odds_ratios(
    summary: Summary, ax: Axes | None = None, *, units: Mapping[str, float] | None = None
) -> Axes:
    """Draw each feature's odds ratio, with its confidence interval where there is one.

    `summary` is what `fastlogreg.summary` or `logit` returned. Intercepts and thresholds are left out, and a
    coefficient that the data do not determine is marked as such. `units` replaces the summary's own.
    """
    rows, table = np.flatnonzero(summary.columns >= 0), summary.table
    if not len(rows):
        raise ValueError("The model has only intercepts, so there are no odds ratios to draw.")
    own = table.get("unit", np.ones(len(summary.names)))
    rises = own if units is None else read_units(units, summary.names, summary.columns)
    labels = [summary.names[row] + f" (per {rises[row]:,.10g})" * bool(rises[row] != 1) for row in rows]
    if summary.outcomes:
        labels = [f"{summary.outcomes[row]}: {label}" for row, label in zip(rows, labels, strict=True)]
    if units is not None:
        table = table | wald.odds_ratios(table["coef"], summary.limits, rises)
    ax, places = _axes(ax, min(1.2 + 0.28 * len(rows), 40)), np.arange(len(rows))
    ratios, title = table["odds_ratio"][rows], "Odds ratio"
    if summary.penalised:
        title += " of a penalised model: shrunk towards 1, with no interval"
    elif summary.firth:
        title += " under Firth's penalty"
    if "std_err" in table:
        ratios[summary.undetermined[rows]] = np.nan
        ax.hlines(places, table["odds_ratio_lower"][rows], table["odds_ratio_upper"][rows])
        kind = "profile" if summary.intervals == "profile" else "confidence"
        title += f", with its {100 * summary.confidence:g}% {kind} interval"
    ax.plot(ratios, places, "o", markersize=4)
    for place in places[np.isnan(ratios)]:
        ax.text(0.01, place, "not determined", va="center", color="0.4", transform=ax.get_yaxis_transform())
    ax.axvline(1, **_GUIDE)
    ax.set(xscale="log", xlabel=title, ylim=(len(rows) - 0.5, -0.5))
    low, high = ax.get_xlim()
    if high < 3 * low:
        ax.xaxis.set_major_locator(ticker.AutoLocator())
    elif high < 1000 * low:
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set(major_formatter=ticker.StrMethodFormatter("{x:g}"), minor_formatter=ticker.NullFormatter())
    ax.set_yticks(places, labels, parse_math=False)
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    return ax


def coefficient_path(
    path: LogisticPath, ax: Axes | None = None, *, feature_names: Sequence[str] | None = None, row: int = 0
) -> Axes:
    """Draw the coefficients against the penalty, naming the first ten features to enter the model.

    `path` is what `logistic_path` returned. With three or more classes, `row` picks the class.
    """
    order = np.argsort(-path.alphas)
    alphas, coefs = path.alphas[order], path.coefs[order, row]
    feature_names = path.coef_names if feature_names is None else feature_names
    if feature_names is not None and len(feature_names) != coefs.shape[1]:
        raise ValueError(f"There are {len(feature_names)} feature_names for {coefs.shape[1]} features.")
    used = np.flatnonzero(coefs.any(axis=0))
    used = used[np.lexsort((-np.abs(coefs[:, used]).max(axis=0), (coefs[:, used] != 0).argmax(axis=0)))]
    named, ax = used[:_MOST_NAMED], _axes(ax)
    ax.plot(alphas, coefs[:, used[_MOST_NAMED:]], color="0.8", linewidth=0.6)
    lines = ax.plot(alphas, coefs[:, named])
    if lines:
        names = None if feature_names is None else list(feature_names)
        labels = [f"x{column}" if names is None else str(names[column]) for column in named]
        _legend(ax, lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.axhline(0, **_GUIDE)
    ax.set_ylabel("Coefficient")
    _strength_axis(ax, alphas)
    return ax


def cross_validation_curve(search: LogisticRegressionCV, ax: Axes | None = None) -> Axes:
    """Draw a fitted search's mean held-out score against the penalty, with one standard error over folds.

    There is a curve per L1 ratio, and a line at the chosen strength. One-vs-rest classes are averaged.
    """
    check_is_fitted(search, "scores_")
    scores, order = search.scores_, np.argsort(search.alphas_)
    if isinstance(scores, dict):
        scores = np.atleast_3d(np.mean(list(scores.values()), axis=0)).swapaxes(1, 2)
    means = scores.mean(axis=0)
    errors = scores.std(axis=0) / np.sqrt(max(len(scores) - 1, 1))
    ax = _axes(ax)
    for ratio, mean, error in zip(search.l1_ratios_, means[:, order], errors[:, order], strict=True):
        ax.errorbar(
            search.alphas_[order], mean, error, marker="o", markersize=4, label=f"l1_ratio = {ratio:g}"
        )
    for alpha in np.unique(search.alpha_):
        ax.axvline(alpha, label=f"chosen alpha = {alpha:.3g}", **_GUIDE)
    scoring = read_scoring(search, "neg_log_loss")
    ax.set_ylabel(f"Held-out {scoring if isinstance(scoring, str) else 'score'}")
    _strength_axis(ax, search.alphas_)
    ax.legend()
    return ax
