"""What stays the same along a path, and the penalty that it gives one objective."""

from dataclasses import dataclass, replace

import numpy as np

from fastlogreg.objective import GroupPenalty, Objective, Penalty

_OFF_CENTRE = 1e4  # a squared mean over its variance, beyond which the variance has lost too many digits


@dataclass(slots=True)
class Options:
    """Named as in `Penalty` and `solve`. `standardized` marks features, and `groups` numbers them from 0."""

    solver: str
    tol: float
    max_iter: int
    seed: int = 0
    intercept_scaling: float | None = None
    single_precision: bool = False
    factor: np.ndarray | None = None
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    standardized: np.ndarray | None = None
    groups: np.ndarray | None = None
    l1_factor: np.ndarray | None = None

    def resolved(self, objective: Objective) -> "Options":
        """With the columns' spreads and the groups' sizes taken into `factor` and `l1_factor`."""
        if self.l1_factor is not None or (self.standardized is None and self.groups is None):
            return self
        factor = l1_factor = np.ones(objective.n_features) if self.factor is None else self.factor
        if self.standardized is not None:
            spreads = np.where(self.standardized, _spreads(objective), 1.0)
            factor, l1_factor = factor * spreads * spreads, factor * spreads
        groups = self.groups
        if groups is not None:
            sizes = np.bincount(groups) * objective.n_outputs
            l1_factor, groups = l1_factor * np.sqrt(sizes)[groups], groups if sizes.max() > 1 else None
        return replace(self, factor=factor, l1_factor=l1_factor, groups=groups)

    def of_features(self, features: np.ndarray) -> "Options":
        """Resolved options, for these features alone."""
        chosen = {name: getattr(self, name) for name in ("factor", "l1_factor", "lower", "upper", "groups")}
        chosen = {name: None if row is None else row[features] for name, row in chosen.items()}
        if self.groups is not None:
            chosen["groups"] = np.unique(chosen["groups"], return_inverse=True)[1]
        return replace(self, **chosen)

    def lasso_factor(self) -> np.ndarray | None:
        return self.factor if self.l1_factor is None else self.l1_factor

    def penalty(self, objective: Objective, alpha: float, l1_ratio: float) -> Penalty:
        """For resolved options."""
        if (
            self.groups is not None
            and alpha * l1_ratio > 0
            and self.l1_factor is not None
            and self.l1_factor.any()
        ):
            return GroupPenalty(objective, alpha, l1_ratio, self.factor, self.l1_factor, self.groups)
        per_feature = self.factor, self.lower, self.upper
        return Penalty(objective, alpha, l1_ratio, *per_feature, self.intercept_scaling, self.l1_factor)


def _spreads(objective: Objective) -> np.ndarray:
    """Each column's weighted standard deviation, without Bessel's correction, or 1 if it is constant."""
    if "spreads" not in objective.cache:
        shift = objective.shift()
        for _ in range(3):
            firsts, seconds, total = objective.weighted_moments(shift)
            with np.errstate(all="ignore"):
                means = firsts / total
                variances = seconds / total - means * means
            if not np.isfinite(variances).all():
                raise FloatingPointError("The variance of a column is not finite.")
            off_centre = means * means > _OFF_CENTRE * variances
            if not off_centre.any():
                break
            shift = shift + means * off_centre
        spreads = np.sqrt(variances.clip(0))
        objective.cache["spreads"] = np.where(spreads > 1e-15 * np.abs(shift), spreads, 1.0)
    return objective.cache["spreads"]
