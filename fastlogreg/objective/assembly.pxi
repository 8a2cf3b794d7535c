# Build the Hessian in chosen parameters from one Gram matrix per term of the loss.

cdef extern from "<algorithm>" nogil:
    Py_ssize_t* set_union "std::set_union"(Py_ssize_t*, Py_ssize_t*, Py_ssize_t*, Py_ssize_t*, Py_ssize_t*)


cdef class Assembly:
    """Parameter indices[a] has place a in the matrix. The coefficients among them ascend."""

    cdef ndarray matrix
    cdef vector[vector[Py_ssize_t]] features, places
    cdef vector[Py_ssize_t] intercept_places

    def __cinit__(self, ndarray indices, Py_ssize_t n_features, Py_ssize_t n_outputs, Py_ssize_t n_intercepts):
        cdef Py_ssize_t place, index
        self.matrix = new_matrix(length(indices), length(indices))
        self.features.resize(n_outputs)
        self.places.resize(n_outputs)
        self.intercept_places.assign(n_intercepts, -1)
        for place in range(length(indices)):
            index = index_data(indices)[place]
            if index < n_features * n_outputs:
                self.features[index % n_outputs].push_back(index // n_outputs)
                self.places[index % n_outputs].push_back(place)
            else:
                self.intercept_places[index - n_features * n_outputs] = place

    cdef ndarray features_of(self, Term term):
        """The features with a chosen coefficient in either of the term's outputs."""
        cdef vector[Py_ssize_t]* first = &self.features[term.outputs[0]]
        cdef vector[Py_ssize_t]* second = &self.features[term.outputs[term.n_sides - 1]]
        cdef ndarray features = empty_indices(first.size() + second.size())
        cdef Py_ssize_t* end = set_union(first.data(), first.data() + first.size(), second.data(),
                                         second.data() + second.size(), index_data(features))
        return features[:end - index_data(features)]

    cdef int add(self, ndarray gram, Term term, ndarray features) except -1:
        # The parameters that this term touches, in the order of their rows in the Gram matrix.
        cdef vector[Py_ssize_t] rows, places
        cdef vector[double] signs
        cdef size_t[2] found = [0, 0]
        cdef Py_ssize_t row, place, output
        cdef int side
        for row in range(length(features) + 1):
            for side in range(term.n_sides):
                output, place = term.outputs[side], -1
                if row == 0:
                    place = self.intercept_places[term.intercepts[side]]
                elif (found[side] < self.features[output].size()
                      and self.features[output][found[side]] == index_data(features)[row - 1]):
                    place = self.places[output][found[side]]
                    found[side] += 1
                if place >= 0:
                    rows.push_back(row)
                    places.push_back(place)
                    signs.push_back(1 - 2 * side)
        cdef double* matrix = data(self.matrix)
        cdef const double* entries
        cdef Py_ssize_t stride = row_stride(self.matrix)
        cdef size_t a, b
        for a in range(rows.size()):
            entries, place = data(gram) + rows[a] * row_stride(gram), places[a]
            for b in range(a, rows.size()):
                matrix[min(place, places[b]) * stride + max(place, places[b])] += (
                    signs[a] * signs[b] * entries[rows[b]]
                )
        return 0

    cdef void add_couplings(self, const double* couplings) noexcept:
        """Add the order barrier's Hessian. Where there is one, all the intercepts are chosen, or none."""
        cdef double* matrix = data(self.matrix)
        cdef Py_ssize_t stride = row_stride(self.matrix), first, second
        cdef size_t k
        for k in range(self.intercept_places.size() - 1):
            first, second = self.intercept_places[k], self.intercept_places[k + 1]
            if couplings[k] and first >= 0:
                matrix[first * stride + first] += couplings[k]
                matrix[second * stride + second] += couplings[k]
                matrix[min(first, second) * stride + max(first, second)] -= couplings[k]
