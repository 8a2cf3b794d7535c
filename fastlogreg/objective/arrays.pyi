# Nothing here is for Python: the interface is arrays.pxd.
