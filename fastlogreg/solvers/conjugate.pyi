# Nothing here is for Python: the interface is conjugate.pxd.
