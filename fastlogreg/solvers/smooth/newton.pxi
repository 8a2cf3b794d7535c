# Newton's method for smooth penalties, with the step from a Cholesky factor or from conjugate gradients.


cdef class SmoothMethod(Method):
    """Holds a preconditioner P, built `age` steps ago, and P^-1 gradient as `scaled_gradient`."""

    cdef Preconditioner preconditioner
    cdef ndarray scaled_gradient
    cdef double decrease, share
    cdef int age

    def __cinit__(self, Descent descent):
        self.descent = descent

    cdef int rebuild(self, Plan plan) except -1:
        cdef Objective objective = self.descent.objective
        self.preconditioner = None  # its memory is needed
        self.preconditioner = new_preconditioner(objective, self.descent.penalty, plan)
        self.age, self.descent.centres = 0, self.preconditioner.centres
        self.scaled_gradient = self.preconditioner.apply(self.descent.gradient)
        self.descent.spent += plan.cost
        self.descent.take_route(self.preconditioner.route())
        return 0

    cdef int advance(self, ndarray step) except -1:
        """Search along -step. Return whether the point moved."""
        self.share = self.descent.search(moved(self.descent.point, -1, step))
        if not self.share:
            return False
        self.scaled_gradient = self.preconditioner.apply(self.descent.gradient)
        self.descent.spent += self.preconditioner.apply_cost
        self.age += 1
        return True

    cdef bint judge(self, double decrease) except -1:
        """Judge the point by the decrease that the method's quadratic model predicts."""
        self.decrease = decrease
        return self.descent.judge(max(decrease, dot(self.descent.gradient, self.scaled_gradient) / 2))


cdef class NewtonCholesky(SmoothMethod):
    def __cinit__(self, Descent descent):
        self.name = "newton-cholesky"
        require_hessian_memory(self.name, descent.objective.size)

    cdef int step(self) except -1:
        self.rebuild(whole_plan(self.descent.objective, INFINITY))
        if self.judge(dot(self.descent.gradient, self.scaled_gradient) / 2):
            return 0
        if self.advance(self.scaled_gradient):
            self.judge(dot(self.descent.gradient, self.scaled_gradient) / 2)
        else:
            self.descent.settle()
        return 0


cdef class NewtonCG(SmoothMethod):
    """Truncated Newton: Nocedal and Wright (2006), "Numerical Optimization", algorithm 7.1."""

    cdef double last_cost

    def __cinit__(self, Descent descent):
        self.name = "newton-cg"

    cdef int step(self) except -1:
        cdef Descent descent = self.descent
        self.rebuild(choose_plan(descent.objective, 200e3 + 3 * descent.objective.pass_cost() + self.last_cost, 20))
        cdef double spent = descent.spent
        if self.judge(dot(descent.gradient, self.scaled_gradient) / 2):
            return 0
        cdef ndarray step = self.conjugate_gradients()
        self.decrease, self.last_cost = dot(descent.gradient, step) / 2, descent.spent - spent
        if self.advance(step):
            self.judge(dot(descent.gradient, self.scaled_gradient) / 2)
        else:
            descent.settle()
        return 0

    cdef ndarray conjugate_gradients(self):
        cdef Descent descent = self.descent
        cdef ConjugateGradients solver = ConjugateGradients(zeros(descent.objective.size), copy_of(descent.gradient))
        solver.aim(self.scaled_gradient)
        cdef double size = solver.size, curvature
        cdef double enough = size * min(max(sqrt(descent.target() / size) / 10, sqrt(size / fabs(descent.value))), 0.03)
        cdef ndarray product
        for iteration in range(1000):
            product = descent.penalty.add_ridge(descent.objective.hessian_product(solver.direction), solver.direction)
            descent.spent += descent.objective.pass_cost() + self.preconditioner.apply_cost
            curvature = dot(solver.direction, product)
            if not curvature > 0:
                return solver.step if iteration else solver.direction
            solver.move(product, curvature)
            solver.aim(self.preconditioner.apply(solver.residual))
            if solver.size <= enough:
                break
        return solver.step
