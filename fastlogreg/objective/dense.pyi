# Nothing here is for Python: the interface is dense.pxd.
