# Nothing here is for Python: the interface is newton.pxd.
