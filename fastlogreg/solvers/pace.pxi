# How fast a method is converging.


cdef class Pace:
    """Records a measure that should fall to zero. Only its least value so far counts, as few methods are monotone."""

    cdef vector[double] least  # after each step
    cdef double latest

    cdef void record(self, double measure, Py_ssize_t steps=1) noexcept:
        """Add the measure after that many more steps."""
        self.latest = measure
        if not self.least.empty():
            self.least.resize(self.least.size() + steps - 1, self.least.back())
            measure = min(measure, self.least.back())
        self.least.push_back(measure)

    cdef Py_ssize_t steps(self) noexcept:
        return <Py_ssize_t> self.least.size() - 1

    cdef double best(self) noexcept:
        return self.least.back()

    cdef double gain(self) noexcept:
        """The fall in the measure's logarithm per step, over the later half of the steps."""
        cdef Py_ssize_t half = self.steps() // 2
        return log(self.least[half] / self.best()) / (self.steps() - half) if self.steps() > 0 else 0

    cdef double steps_to_gain(self, double factor) noexcept:
        """The further steps that would make the measure `factor` times smaller."""
        return log(factor) / self.gain() if self.gain() > 0 else INFINITY
