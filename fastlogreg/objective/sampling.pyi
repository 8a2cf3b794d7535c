# Nothing here is for Python: the interface is sampling.pxd.
