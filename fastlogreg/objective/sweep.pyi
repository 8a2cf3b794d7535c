# Nothing here is for Python: the interface is sweep.pxd.
