"""Choose a method, run it, and report the result."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, log
from libc.string cimport memcmp
from numpy cimport ndarray

from fastlogreg.objective.arrays cimport copy_of, data, empty_indices, full, length, zeros
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty
from fastlogreg.solvers.careful cimport CarefulNewton
from fastlogreg.solvers.descent cimport LEAN, ROUNDING, Descent, Method
from fastlogreg.solvers.dual cimport dual_ascent
from fastlogreg.solvers.newton cimport NewtonCG, NewtonCholesky, SmoothMethod
from fastlogreg.solvers.preconditioners cimport Preconditioner
from fastlogreg.solvers.proofs cimport Prover, face_of, system_cost
from fastlogreg.solvers.proximal cimport ProximalNewton
from fastlogreg.solvers.quasi_newton cimport QuasiNewton
from fastlogreg.solvers.rotation cimport rotated, rotation_cost
from fastlogreg.solvers.separation cimport is_separable
from fastlogreg.solvers.starts cimport coarse_descent, coarse_preconditioner, null_point, start_near
from fastlogreg.solvers.stochastic cimport Stochastic
from fastlogreg.solvers.working_sets cimport WorkingSets

import numpy as np

cdef double TINY = 10_000  # entries of X, below which a default fit is polished
cdef double WIDE_PASSES = 60  # that a wide fit tends to need
cdef int MOST_FAILURES = 2  # of proofs, before a quick method gives way to the careful one
cdef Py_ssize_t MOST_QUICK = 80  # iterations of the quick methods that `auto` chooses, likewise


cdef class Solution:
    """`gap` is a proven bound on (F - F*) / F*, and `estimate` the method's own guess. `status` is one of:

    "converged"   `gap` is within tol^2
    "stationary"  a large pure L1 model meets its optimality conditions to a relative `tol`
    "unproved"    the method is done, but negative weights or a lone class leave nothing to prove
    "separable"   there is no minimum, because of the features `blamed`
    "stalled"     rounding error in the features `blamed` prevents a proof
    "max_iter", "stopped" (by the monitor) or, for the monitor alone, "running"
    """

    cdef readonly ndarray coef, intercept, blamed
    cdef readonly Py_ssize_t n_iter
    cdef readonly str solver, status
    cdef readonly double gap, estimate

    def widened(self, features, Py_ssize_t n_features):
        """The same solution, with its coefficients given to `features` and zeros to the rest."""
        cdef Solution wide = Solution.__new__(Solution)
        wide.coef, wide.intercept = np.zeros((length(self.coef), n_features), self.coef.dtype), self.intercept
        wide.coef[:, features] = self.coef
        wide.n_iter, wide.solver, wide.status, wide.gap = self.n_iter, self.solver, self.status, self.gap
        wide.estimate, wide.blamed = self.estimate, features[self.blamed]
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
    cdef bint provable = objective.loss.lightest_weight() > 0
    cdef double promise = tol * tol * (0.9 if single_precision else 1)  # the rest is for rounding the result
    cdef Descent descent = Descent(objective, penalty, promise, 0 if polish else promise / (2.5 if provable else 100))
    cdef Prover prover = Prover(descent)
    cdef ndarray guess = None if start is None else feasible(descent, objective.flatten(start[0], start[1]))
    cdef Py_ssize_t n_iter = 0, limit = min(max_iter, 2**31 - 1)
    if limit == 0 or has_one_class(descent):
        descent.start_at(null_point(descent) if limit else feasible(descent, guess))
        descent.status = "unproved" if limit else "max_iter"
        return conclusion(prover, "lbfgs" if solver == "auto" else solver, 0, single_precision, False)
    cdef Method method = begin(descent, solver, guess, seed)
    cdef list progress = [], decreases = []
    while descent.status == "running":
        if type(method) is not CarefulNewton:
            if method.given_up or solver not in ("auto", "lbfgs") and falls_short(descent, progress, limit):
                method.synchronise()
                solver, method = "auto", method_for(descent, "auto", seed)
                decreases.clear()
            elif provable and solver in ("auto", "lbfgs") and stagnates(decreases, descent.value):
                method.synchronise()
                method = CarefulNewton(descent, solve_quickly)
        method = reconsider(method)
        while descent.status == "running":  # steps that a proof asks for belong to the same iteration
            method.step()
            PyErr_CheckSignals()
            if descent.status not in ("reached", "stalled"):
                break
            method = review(method, prover, provable)
        n_iter += 1
        progress.append(method.progress())
        decreases.append(descent.estimate * fabs(descent.value))
        if monitor is not None:
            method.synchronise()
            solution = report(descent, descent.balanced(copy_of(descent.point)), method.name, n_iter, single_precision)
            if monitor(solution) and descent.status == "running":
                descent.status = "stopped"
        if n_iter == limit and descent.status == "running":
            method.synchronise()
            descent.status = "max_iter"
    if descent.status in ("max_iter", "stalled") and descent.value < 0:
        raise ValueError("The fit diverges: with these negative sample weights the objective has no minimum.")
    return conclusion(prover, method.name, n_iter, single_precision, provable)


cdef Method review(Method method, Prover prover, bint provable):
    """A method has stopped: end the fit on a proof, or return the method to go on with."""
    cdef Descent descent = method.descent
    cdef bint stalled = descent.status == "stalled", careful = type(method) is CarefulNewton
    method.synchronise()
    if not provable:
        descent.status = "unproved" if descent.estimate <= descent.promise else "stalled"
        return method
    if careful and stalled:
        return method
    descent.drop_lean()
    descent.status = prover.examine(method.subject(), not (stalled or careful))
    if descent.status == "converged" and prover.certificate.system is not None and prover.certificate.system.delicate:
        is_separable(descent, 0)  # rounding error may have hidden the last of a separated row's slope
    if descent.status == "running" and not careful and (stalled or prover.failures >= MOST_FAILURES):
        return CarefulNewton(descent, solve_quickly)
    return method


def solve_quickly(Descent descent):
    method_for(descent, "auto", 0).run(10)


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
        ascent = dual_ascent(descent, guess) if solver == "auto" else None
        if ascent is not None:
            return ascent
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


cdef Method reconsider(Method method):
    """Rotate a wide problem once that costs no more than the passes that the fit is expected to need."""
    cdef Descent descent = method.descent
    if type(method) not in (QuasiNewton, NewtonCG):
        return method
    cdef double expected = WIDE_PASSES * descent.objective.pass_cost() + descent.spent
    if rotation_cost(descent) <= min(expected, (<SmoothMethod> method).remaining_cost):
        return rotated(descent, type(method)) or method
    return method


cdef bint stagnates(list progress, double value) except -1:
    """Whether the last eight iterations have not cut a small expected decrease to a quarter, or there are very many."""
    cdef Py_ssize_t done = len(progress)
    if done < 12:
        return False
    cdef double latest = min(progress[done - 8:])
    return done >= MOST_QUICK or min(progress[:done - 8]) / 4 <= latest < 1e-3 * value


cdef bint falls_short(Descent descent, list progress, Py_ssize_t limit) except -1:
    """Whether, after 20 iterations or more, the pace of their later half would not reach the promise in time."""
    cdef Py_ssize_t done = len(progress), half = done // 2
    if done < 20 or descent.estimate <= descent.promise:
        return False
    if limit - done <= 8:
        return True
    cdef double earlier = min(progress[half - 3:half]), latest = min(progress[done - 3:])
    # The time is cut short, so that there are iterations left to hand over if the pace slackens.
    cdef double reach = 0.8 * (limit - done - 8) * log(earlier / latest) / (done - half)
    return not reach > log(descent.estimate / descent.promise)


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


cdef Solution report(Descent descent, ndarray point, str solver, Py_ssize_t n_iter, bint single_precision):
    cdef Solution solution = Solution.__new__(Solution)
    solution.n_iter, solution.solver, solution.status = n_iter, solver, descent.status
    solution.gap, solution.estimate = INFINITY, descent.estimate
    solution.blamed = empty_indices(0) if descent.blamed is None else descent.blamed
    solution.coef, solution.intercept = descent.objective.unflatten(point)
    if single_precision:
        solution.coef, solution.intercept = solution.coef.astype(np.float32), solution.intercept.astype(np.float32)
    return solution


cdef Solution conclusion(Prover prover, str solver, Py_ssize_t n_iter, bint single_precision, bint provable):
    """The result as it will be stored: balanced and rounded, as far as that keeps the promise, and with its bound."""
    cdef Descent descent = prover.descent
    if provable and descent.status not in ("converged", "stationary"):
        if not (descent.status in ("max_iter", "stopped") and look_ahead(prover)):
            descent.drop_lean()
            prover.last_word()
        if prover.gap <= descent.promise and descent.status == "max_iter":
            descent.status = "converged"
        if descent.status in ("separable", "stalled") and (descent.blamed is None or not length(descent.blamed)):
            descent.blamed = prover.blamed()
    cdef double gap = INFINITY if descent.status == "separable" else prover.gap, rise = 0
    cdef double room = descent.promise / 9 if single_precision else descent.promise - gap
    cdef ndarray point = descent.balanced(copy_of(descent.point)), rounded
    if single_precision:
        with np.errstate(over="ignore"):
            rounded = point.astype(np.float32).astype(np.float64)
        rise = relative_rise(descent, rounded)
        single_precision = fabs(rise) <= max(room, 1e-12)
    if not single_precision:
        rise = relative_rise(descent, point)
        if not fabs(rise) <= (room if descent.status == "converged" else descent.promise):
            point, rise = descent.point, 0
    cdef Solution solution = report(descent, point, solver, n_iter, single_precision)
    solution.gap = gap + max(rise, 0) * (1 + gap) if gap < INFINITY else gap
    return solution


cdef bint look_ahead(Prover prover) except -1:
    """If it is cheap, bound an unfinished fit's gap by proving a better point. Far from the optimum that is tighter."""
    cdef Descent descent = prover.descent, ahead = Descent(descent.objective, descent.penalty, 1e-8, 1e-9)
    if not 5 * system_cost(descent, face_of(descent, full(descent.objective.n_features, 1))) < 1e6 + descent.spent:
        return False
    ahead.start_at(descent.point)
    CarefulNewton(ahead, solve_quickly).step()
    cdef double gap = Prover(ahead).last_word()
    prover.gap = gap + (1 + gap) * max(descent.value / ahead.value - 1, 0) * 1.001 + ROUNDING  # F is rounded too
    return gap < INFINITY


cdef double relative_rise(Descent descent, ndarray point) except? -1:
    """How far F at `point` is above the descent's, as a share of it; infinite outside the bounds."""
    cdef size_t n_bytes = length(point) * sizeof(double)
    if not memcmp(data(point), data(descent.point), n_bytes):
        return 0
    cdef ndarray clipped = copy_of(point)
    descent.penalty.clip(clipped)
    if not np.array_equal(point, clipped):
        return INFINITY
    return (descent.objective.evaluate(point) + descent.penalty.value(point) - descent.value) / fabs(descent.value)
