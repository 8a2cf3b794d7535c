# Which parameters are worth working on, judged by how far they violate optimality.


cdef inline double eagerness(PenaltyTerm term, double w, double slope) noexcept:
    """For a parameter at zero, its slope over the L1 threshold. Otherwise 0 if a bound holds it, or else infinite."""
    if w == 0 and term.l1:
        return max(-slope if term.upper > 0 else 0, slope if term.lower < 0 else 0) / term.l1
    return INFINITY if is_smooth_at(term, w) or violation(term, w, slope) else 0


cdef tuple working_set(Descent descent, double growth, Py_ssize_t least, bint lasting):
    """The free parameters, and up to max(growth * their number, least) of those most eager to move.

    A `lasting` set also takes all that are not zero, and fills any room with near misses. Returns the indices, and
    whether they cover every violation of optimality.
    """
    cdef Objective objective = descent.objective
    cdef Penalty penalty = descent.penalty
    cdef Py_ssize_t count = objective.n_coefs + (objective.fit_intercept and not penalty.free_intercept), i, free = 0
    cdef const double* point = data(descent.point)
    cdef const double* gradient = data(descent.gradient)
    cdef PenaltyTable table = table_of(penalty)
    cdef double cut = 0.5 if lasting else 1 + 1e-12, score
    cdef vector[double] scores, ranked
    cdef vector[Py_ssize_t] candidates
    for i in range(count):
        if (point[i] == 0) & (fabs(gradient[i]) < cut * table.l1[i]):
            continue
        score = eagerness(term_at(table, i), point[i], gradient[i])
        if lasting and point[i]:
            score = INFINITY
        if score > cut:
            candidates.push_back(i)
            scores.push_back(score)
            free += score == INFINITY
    cdef Py_ssize_t room = free + max(<Py_ssize_t> (growth * free), least), chosen = 0
    if <Py_ssize_t> scores.size() > room:
        ranked = scores
        nth_element(ranked.begin(), ranked.end() - room, ranked.end())
        cut = ranked[ranked.size() - room]
    cdef ndarray indices = empty_indices(scores.size())
    for i in range(<Py_ssize_t> scores.size()):
        index_data(indices)[chosen] = candidates[i]
        chosen += scores[i] >= cut
    return indices[:chosen], cut <= 1 + 1e-12 or chosen == <Py_ssize_t> scores.size()


cdef bint contains(ndarray ascending, ndarray wanted) noexcept:
    """Whether one ascending array of indices holds all of another."""
    cdef Py_ssize_t found = 0, a
    for a in range(length(ascending)):
        found += found < length(wanted) and index_data(ascending)[a] == index_data(wanted)[found]
    return found == length(wanted)
