# Nothing here is for Python: the interface is quadratic.pxd.
