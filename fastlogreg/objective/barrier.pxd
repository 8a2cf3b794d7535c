from fastlogreg.objective.losses cimport Loss


cdef Loss barrier_on(Loss loss, double strength)
