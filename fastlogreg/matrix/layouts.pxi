# Choose the design class for a matrix.


cpdef Design as_design(X, n_jobs=None):
    """Wrap a float or narrow array, a float CSR or CSC matrix, or a `Table`. Its values are not checked."""
    if isinstance(X, ndarray):
        return dense_design(X, n_jobs)
    return table_design(X, n_jobs) if type(X) is Table else sparse_design(X, n_jobs)
