# Choose the design class for a matrix.


cpdef Design as_design(X, n_jobs=None):
    """Wrap a float32 or float64 array, CSR matrix or CSC matrix. Its values are not checked."""
    return dense_design(X, n_jobs) if isinstance(X, ndarray) else sparse_design(X, n_jobs)
