# Nothing here is for Python: the interface is selection.pxd.
