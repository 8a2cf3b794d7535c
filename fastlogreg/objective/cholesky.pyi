# Nothing here is for Python: the interface is cholesky.pxd.
