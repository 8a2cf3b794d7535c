# Nothing here is for Python: the interface is plans.pxd.
