# Nothing here is for Python: the interface is dual.pxd.
