# Nothing here is for Python: the interface is quasi_newton.pxd.
