"""Choose a method, run it, and report the result."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, log
from numpy cimport ndarray

from fastlogreg.objective.arrays cimport copy_of, data, length, zeros
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty
from fastlogreg.solvers.descent cimport LEAN, Descent, Method
from fastlogreg.solvers.dual cimport dual_start
from fastlogreg.solvers.newton cimport NewtonCG, NewtonCholesky, SmoothMethod
from fastlogreg.solvers.outliers cimport escaped
from fastlogreg.solvers.preconditioners cimport Preconditioner
from fastlogreg.solvers.proximal cimport ProximalNewton
from fastlogreg.solvers.quasi_newton cimport QuasiNewton
from fastlogreg.solvers.rotation cimport rotated, rotation_cost
from fastlogreg.solvers.starts cimport coarse_descent, coarse_preconditioner, null_point, start_near
from fastlogreg.solvers.stochastic cimport Stochastic
from fastlogreg.solvers.working_sets cimport WorkingSets

import numpy as np

cdef double TINY = 10_000  # entries of X, below which a default fit is polished
cdef int MOST_ESCAPES = 5  # from outliers of different sizes
cdef double WIDE_PASSES = 60  # that a wide fit tends to need


cdef class Solution:
    """`gap` estimates (F - F*) / F*. `status` is "converged", "max_iter", "stalled" (by rounding error),
    "separable" (there is no minimum), "stopped" (by the monitor) or, for the monitor alone, "running".
    """

    cdef readonly ndarray coef, intercept
    cdef readonly Py_ssize_t n_iter
    cdef readonly str solver, status
    cdef readonly double gap

    def widened(self, features, Py_ssize_t n_features):
        """The same solution, with its coefficients given to `features` and zeros to the rest."""
        cdef Solution wide = Solution.__new__(Solution)
        wide.coef, wide.intercept = np.zeros((length(self.coef), n_features), self.coef.dtype), self.intercept
        wide.coef[:, features] = self.coef
        wide.n_iter, wide.solver, wide.status, wide.gap = self.n_iter, self.solver, self.status, self.gap
        return wide


def solve(Objective objective not None, Penalty penalty not None, str solver="auto", double tol=1e-4,
          max_iter=100, start=None, seed=0, monitor=None, bint single_precision=False):
    """Minimise objective + penalty to a relative gap of tol^2.

    `start` is (coef, intercept). `monitor` sees the solution after each iteration, and ends the fit by returning
    True. With `single_precision` the result is float32, unless rounding it would break the promise. Raises
    FloatingPointError if X is not finite or its squares overflow.
    """
    if length(penalty.l2) != objective.size:
        raise ValueError("The penalty was made for another objective.")
    cdef bint polish = tol <= 1e-8 or (tol <= 1e-4 and objective.design.n_entries < TINY)
    cdef Descent descent = Descent(objective, penalty, tol * tol, 0 if polish else tol * tol)
    cdef ndarray guess = None if start is None else feasible(descent, objective.flatten(start[0], start[1]))
    cdef Py_ssize_t n_iter = 0, limit = min(max_iter, 2**31 - 1)
    if limit == 0 or has_one_class(descent):
        descent.start_at(null_point(descent) if limit else feasible(descent, guess))
        descent.status, descent.gap = ("converged", 0) if limit else ("max_iter", INFINITY)
        return report(descent, "lbfgs" if solver == "auto" else solver, 0, single_precision)
    cdef Method method = begin(descent, solver, guess, seed)
    cdef list progress = []
    while descent.status == "running":
        if solver not in ("auto", "lbfgs") and falls_short(descent, progress, limit):
            method.synchronise()
            solver, method = "auto", method_for(descent, "auto", seed)
        method = reconsider(method)
        method.step()
        progress.append(method.progress())
        n_iter += 1
        PyErr_CheckSignals()
        if monitor is not None:
            method.synchronise()
            if monitor(report(descent, method.name, n_iter, single_precision)) and descent.status == "running":
                descent.status = "stopped"
        if n_iter == limit and descent.status == "running":
            method.synchronise()
            descent.status = "converged" if descent.gap <= descent.promise else "max_iter"
    if descent.status == "converged" and descent.doubtful:
        descent = second_look(descent)
    if descent.status in ("max_iter", "stalled") and descent.value < 0:
        raise ValueError("The fit diverges: with these negative sample weights the objective has no minimum.")
    return report(descent, method.name, max(n_iter, 1), single_precision)


cdef Method begin(Descent descent, str solver, ndarray guess, seed):
    """Place the descent at its start, and return the method to run from there."""
    cdef WorkingSets resumed
    if guess is not None and solver == "auto" and not descent.penalty.smooth:
        resumed = WorkingSets(descent, solver)
        if resumed.resume(guess):
            return resumed
    cdef Descent coarse = coarse_descent(descent) if guess is None and solver not in ("sag", "saga") else None
    cdef Preconditioner inherited = None
    if guess is None and coarse is None and solver in ("auto", "lbfgs"):
        descent.lean = LEAN
    if coarse is not None:
        begin(coarse, "auto", None, seed).run(30)
        guess = coarse.point
    if guess is None:
        guess = null_point(descent)
        if not (solver == "auto" and dual_start(descent, guess)):
            descent.start_at(guess)
    elif not start_near(descent, guess):
        coarse = None
    cdef Method method = method_for(descent, solver, seed)
    if coarse is not None and type(method) is QuasiNewton:
        inherited = coarse_preconditioner(coarse)
        if inherited is not None:
            (<QuasiNewton> method).inherit(inherited)
    return method


cdef Method method_for(Descent descent, str solver, seed):
    if solver in ("sag", "saga") and descent.objective.n_intercepts == descent.objective.n_outputs:
        if descent.penalty.smooth:
            return Stochastic(descent, solver, QuasiNewton(descent), seed)
        return Stochastic(descent, "saga", ProximalNewton(descent, "auto"), seed)
    if solver in ("newton-cd", "newton-cd-gram"):
        descent.penalty = descent.penalty.with_kinks()
        return WorkingSets(descent, solver)
    if not descent.penalty.smooth:
        return WorkingSets(descent, "auto")
    if solver == "newton-cholesky":
        return NewtonCholesky(descent)
    return NewtonCG(descent) if solver == "newton-cg" else QuasiNewton(descent)


cdef Descent second_look(Descent descent):
    """Fit on from beyond any outliers' hold, for as long as that lowers the objective."""
    cdef Descent trial
    for _ in range(MOST_ESCAPES):
        trial = escaped(descent) if descent.doubtful else None
        if trial is None:
            break
        method_for(trial, "auto", 0).run(100)
        if not trial.value < descent.value - descent.target():
            break
        trial.settle()
        descent = trial
    descent.move_to(descent.point)
    return descent


cdef Method reconsider(Method method):
    """Rotate a wide problem once that costs no more than the passes that the fit is expected to need."""
    cdef Descent descent = method.descent
    if type(method) not in (QuasiNewton, NewtonCG):
        return method
    cdef double expected = WIDE_PASSES * descent.objective.pass_cost() + descent.spent
    if rotation_cost(descent) <= min(expected, (<SmoothMethod> method).remaining_cost):
        return rotated(descent, type(method)) or method
    return method


cdef bint falls_short(Descent descent, list progress, Py_ssize_t limit) except -1:
    """Whether, after 20 iterations or more, the pace of their later half would not reach the promise in time."""
    cdef Py_ssize_t done = len(progress), half = done // 2
    if done < 20 or descent.gap <= descent.promise:
        return False
    if limit - done <= 8:
        return True
    cdef double earlier = min(progress[half - 3:half]), latest = min(progress[done - 3:])
    # The time is cut short, so that there are iterations left to hand over if the pace slackens.
    return not 0.8 * (limit - done - 8) * log(earlier / latest) / (done - half) > log(descent.gap / descent.promise)


cdef bint has_one_class(Descent descent) except -1:
    """With all the weight on one class, a free intercept drives the loss to zero by itself."""
    cdef ndarray totals = descent.objective.loss.class_totals()
    cdef Py_ssize_t k, present = 0
    for k in range(length(totals)):
        if data(totals)[k] < 0 and descent.penalty.free_intercept:
            raise ValueError("The fit diverges: negative sample weights give a class a negative total weight.")
        present += data(totals)[k] != 0
    return present < 2 and descent.penalty.free_intercept


cdef ndarray feasible(Descent descent, ndarray point):
    """The nearest point that the fit could return; None stands for zero."""
    cdef Objective objective = descent.objective
    if point is None:
        point = zeros(objective.size)
    if not objective.fit_intercept:
        point[objective.n_coefs:] = 0
    descent.penalty.clip(point)
    return descent.balanced(point)


cdef Solution report(Descent descent, str solver, Py_ssize_t n_iter, bint single_precision):
    cdef Solution solution = Solution.__new__(Solution)
    cdef ndarray point = descent.balanced(copy_of(descent.point))
    solution.n_iter, solution.solver, solution.status, solution.gap = n_iter, solver, descent.status, descent.gap
    solution.coef, solution.intercept = descent.objective.unflatten(point)
    if single_precision and (descent.status != "converged" or survives_rounding(descent, point)):
        solution.coef, solution.intercept = solution.coef.astype(np.float32), solution.intercept.astype(np.float32)
    return solution


cdef bint survives_rounding(Descent descent, ndarray point) except -1:
    with np.errstate(over="ignore"):
        rounded = point.astype(np.float32).astype(np.float64)
    clipped = copy_of(rounded)
    descent.penalty.clip(clipped)
    if not np.array_equal(rounded, clipped):
        return False
    cdef double room = max(descent.promise - descent.gap, descent.promise / 10, 1e-12) * fabs(descent.value)
    return descent.rise_bound(point, rounded) <= room or (
        descent.objective.evaluate(rounded) + descent.penalty.value(rounded) - descent.value <= room
    )
