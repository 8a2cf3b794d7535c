"""The best fits with some coefficients held: likelihood-ratio statistics and profile limits.

Positions are in whitened coordinates about the optimum, in which the summary's rows are coef + F u and the
Hessian is the identity. A restricted fit starts at the optimum of that quadratic, and takes a few passes.

A profile limit is where r(t) = sqrt(2 (least loss at t - least loss)) reaches the normal quantile, with t the
coefficient's distance from its estimate in standard errors (Venzon and Moolgavkar 1988, "A method for
computing profile-likelihood-based confidence intervals"). r is nearly t, so Newton's method finds that
quickly.

Far from its optimum, Firth's objective can have several valleys. Where r(t) is not nearly t, or the data
are few, a limit or a statistic is therefore checked from other starts. A limit moves outwards if one of them
leads lower.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg import null_space

from fastlogreg.inference.estimates import Estimates
from fastlogreg.inference.wald import critical_value
from fastlogreg.likelihood.jeffreys import Jeffreys
from fastlogreg.likelihood.secant import Point, minimise, point_at
from fastlogreg.likelihood.valleys import Valleys, affordable_starts, invites_search
from fastlogreg.objective import Objective

_TOL = 3e-4  # on a whitened gradient, which leaves an error of about its square in a statistic
_LAST_STEP = 5e-4  # of Newton's method for a limit, relative to t; the error after it is about its square
_NEARLY_QUADRATIC = 0.1  # the most by which t and r(t) differ, relatively, if one start is to serve
_MOST_ROUNDS = 60


class Surface:
    """The loss above its minimum at `centre`, under Firth's penalty if `firth`. `root` is as in `Span`."""

    def __init__(
        self, objective: Objective, centre: np.ndarray, root: np.ndarray, estimates: Estimates, firth: bool
    ) -> None:
        self.objective, self.centre, self.root, self.estimates = objective, centre, root, estimates
        self.penalised = Jeffreys(objective) if firth else None
        self.least = self._evaluate(centre)[0]
        self.doubtful_limits: set[int] = set()  # rows of the summary for which a lower valley may exist

    def _evaluate(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        if self.penalised:
            return self.penalised(parameters)
        value = self.objective.evaluate(parameters)
        return value if np.isfinite(value) else np.inf, self.objective.gradient

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self._evaluate(self.centre + position @ self.root)
        return value, self.root @ gradient

    @cached_property
    def _empty_model(self) -> Point:
        """Every coefficient at zero, where Firth's penalty is least."""
        return point_at(self, np.linalg.lstsq(self.root.T, -self.centre, rcond=1e-15)[0])

    @cached_property
    def _invites_search(self) -> bool:
        return invites_search(self.objective, self.root)

    def _may_have_valleys(self, t: float, r: float) -> bool:
        return bool(self.penalised) and (abs(t - r) > _NEARLY_QUADRATIC * r or self._invites_search)

    def statistic(self, rows: np.ndarray) -> float:
        """Twice the rise in the loss when these determined rows of the summary are zero; NaN on failure."""
        fixed, triangle = np.linalg.qr(self.estimates.factor[rows].T)
        return self._statistic_at(fixed, np.linalg.solve(triangle.T, -self.estimates.coef[rows]))

    def statistic_within(self, position: np.ndarray, directions: np.ndarray) -> float:
        """The same for the fits that differ from `position` along these independent rows."""
        fixed = np.linalg.qr(directions.T, mode="complete")[0][:, len(directions) :]
        return self._statistic_at(fixed, position @ fixed)

    def _statistic_at(self, fixed: np.ndarray, held: np.ndarray) -> float:
        """The same for the positions with the coordinates `held` along the orthonormal columns `fixed`."""
        start = point_at(self, fixed @ held)
        if self.penalised and not start.value < self._empty_model.value:
            position = self._empty_model.position
            start = point_at(self, position + fixed @ (held - fixed.T @ position))
        # A small statistic needs more digits, since its p-value follows its square root.
        found = minimise(self, start, _TOL * np.clip(np.linalg.norm(held), 0.03, 1), fixed=fixed)
        if not found.converged:
            return np.nan
        point, r = found.point, np.sqrt(2 * max(found.point.value - self.least, 0.0))
        if self._may_have_valleys(float(np.linalg.norm(held)), r):
            point = self._search(point, fixed)[0]
        return 2 * max(point.value - self.least, 0.0)

    def _lower_of(self, point: Point, start: np.ndarray, fixed: np.ndarray) -> Point:
        """The point, or the end of a descent from `start` if that is in a lower valley."""
        found = minimise(self, point_at(self, start), _TOL, max_iter=60, fixed=fixed)
        return found.point if found.converged and found.point.value < point.value - 1e-4 else point

    def _search(self, point: Point, fixed: np.ndarray) -> tuple[Point, bool]:
        """The lowest point that many starts find with `fixed` held, and whether the search was thorough."""
        if fixed.shape[1] == len(fixed):
            return point, True
        if not affordable_starts(self.objective.design.n_rows, len(self.root)):
            return point, False
        valley = Valleys(self.objective, self.centre, self.root).lowest(point.position, null_space(fixed.T))
        return self._lower_of(point, valley.position, fixed), valley.often_reached

    def limits(
        self, row: int, confidence: float, holds: Callable[[np.ndarray], bool] | None = None
    ) -> np.ndarray:
        """The limits of a determined row of the summary, or NaN. `holds` judges the parameters at each."""
        std_err, limits = np.linalg.norm(self.estimates.factor[row]), np.full(2, np.nan)
        for side, sign in enumerate((-1, 1)):
            t, position = self._reach(row, sign, critical_value(confidence))
            if holds is None or holds(self.centre + position @ self.root):
                limits[side] = self.estimates.coef[row] + sign * t * std_err
        return limits

    def _lower_valley(self, row: int, axis: np.ndarray, point: Point) -> np.ndarray | None:
        """A position as far along the axis that is lower, if other starts lead to any."""
        best, thorough = self._search(point, axis[:, None])
        if thorough:
            return None if best is point else best.position
        t, empty = point.position @ axis, self._empty_model.position
        alone = np.linalg.lstsq(self.estimates.factor, np.eye(len(self.estimates.coef))[row], rcond=1e-15)[0]
        # Move every coefficient as the quadratic would; or move one, from the estimate or from nothing;
        # or scale them all.
        lines = [(0 * axis, axis), (0 * axis, alone), (empty, alone), (0 * axis, empty)]
        for origin, heading in lines:
            if abs(heading @ axis) > 1e-3 * np.linalg.norm(heading):
                start = origin + heading * (t - origin @ axis) / (heading @ axis)
                best = self._lower_of(best, start, axis[:, None])
        if best is point:
            self.doubtful_limits.add(row)
        return None if best is point else best.position

    def _reach(self, row: int, sign: int, target: float) -> tuple[float, np.ndarray]:
        """The t at which r(t) is the target, and the position there. `inside` and `outside` bracket t."""
        axis = sign * self.estimates.factor[row] / np.linalg.norm(self.estimates.factor[row])
        inside, outside, t, heading = 0.0, np.inf, min(target, 4.0), axis
        rugged = False  # whether several valleys have been met, so that every fit needs a search
        for _ in range(_MOST_ROUNDS):
            found = minimise(self, point_at(self, t * heading), _TOL * min(target, 1), fixed=axis[:, None])
            if not found.converged:  # as where thresholds cross; come closer by way of nearer fits
                t = (inside + t) / 2
                continue
            point = self._search(found.point, axis[:, None])[0] if rugged else found.point
            heading, slope = point.position / t, point.gradient @ axis
            r = np.sqrt(2 * max(point.value - self.least, 0.0))
            step = (target - r) * r / slope if slope > 0 and r > 0 else np.inf
            if abs(step) <= _LAST_STEP * t:
                doubtful = self._may_have_valleys(t, target)
                if not doubtful or (lower := self._lower_valley(row, axis, point)) is None:
                    return t + step, point.position
                inside, outside, heading, rugged = t, np.inf, lower / t, True
                continue
            inside, outside = (t, outside) if r < target else (inside, t)
            if self.penalised and outside - inside < _LAST_STEP * t:  # r jumps: the ends are in two valleys
                inside, outside, rugged = inside * (r < target), np.inf, True
            t = t + step if inside < t + step < min(outside, 4 * t) else min((inside + outside) / 2, 4 * t)
        return np.nan, 0 * axis
