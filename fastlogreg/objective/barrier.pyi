# Nothing here is for Python: the interface is barrier.pxd.
